"""A Scrapy request as JSON, and back. Nothing is pickled, so a store can never make a worker run code."""

import json
from base64 import b64decode, b64encode
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from itemadapter import ItemAdapter
from scrapy import Request, Spider
from scrapy.utils.misc import load_object
from scrapy.utils.python import global_object_name
from scrapy.utils.request import request_from_dict

from silkline.fetching.request_meta import LEASE, ROBOTS_CHECKED

_TAG = "__silkline__"
_OF_ONE_DOWNLOAD = (LEASE, "download_latency")
_COLLECTIONS: dict[str, type] = {each.__name__: each for each in (tuple, set, frozenset)}
_AS_TEXT: dict[type, tuple[Callable[[Any], str], Callable[[str], Any]]] = {
    bytes: (lambda value: b64encode(value).decode(), b64decode),
    date: (date.isoformat, date.fromisoformat),
    datetime: (datetime.isoformat, datetime.fromisoformat),
    Decimal: (str, Decimal),
}
_FROM_TEXT = {kind.__name__: read for kind, (_, read) in _AS_TEXT.items()}


def to_json(request: Request, spider: Spider) -> str:
    """Raises ValueError, naming what has no JSON form."""
    parts = request.to_dict(spider=spider)
    parts["meta"] = {key: value for key, value in request.meta.items() if key not in _OF_ONE_DOWNLOAD}
    if parts["meta"].get("dont_obey_robotstxt") == ROBOTS_CHECKED:
        del parts["meta"]["dont_obey_robotstxt"]
    try:
        return json.dumps(_plain(parts))
    except RecursionError:
        raise ValueError("a value holds itself") from None


def from_json(text: str, spider: Spider) -> Request:
    parts = json.loads(text, object_hook=_restored)
    if "_class" in parts and not issubclass(load_object(parts["_class"]), Request):
        raise ValueError(f"{parts['_class']} is not a request class")
    return request_from_dict(parts, spider=spider)


def _plain(value: Any) -> Any:
    kind = type(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if kind is list:
        return [_plain(each) for each in value]
    if kind is dict and _TAG not in value and all(isinstance(key, str) for key in value):
        return {key: _plain(each) for key, each in value.items()}
    if kind is dict:
        return {_TAG: "dict", "value": [[_plain(key), _plain(each)] for key, each in value.items()]}
    if kind in _COLLECTIONS.values():
        return {_TAG: kind.__name__, "value": [_plain(each) for each in value]}
    if kind in _AS_TEXT:
        return {_TAG: kind.__name__, "value": _AS_TEXT[kind][0](value)}
    if ItemAdapter.is_item(value) and not isinstance(value, dict) and "." not in kind.__qualname__:
        return {_TAG: "item", "class": global_object_name(kind), "value": _plain(dict(ItemAdapter(value).items()))}
    raise ValueError(f"a {kind.__name__} has no JSON form")


def _restored(found: dict[str, Any]) -> Any:
    tag, value = found.get(_TAG), found.get("value")
    if tag is None:
        return found
    if tag == "item":
        item_class = load_object(found["class"])
        if not ItemAdapter.is_item_class(item_class):
            raise ValueError(f"{found['class']} is not an item class")
        return item_class(**found["value"])
    restore: dict[str, Callable[[Any], Any]] = {"dict": dict, **_COLLECTIONS, **_FROM_TEXT}
    return restore[tag](value)
