"""Serializes Scrapy requests as JSON. Nothing is pickled, so a store can never make a worker run code."""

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

from silkline.fetching.request_meta import LEASE, PARENT, ROBOTS_CHECKED

_TAG = "__silkline__"
_TRANSIENT_META_KEYS = (LEASE, PARENT, "download_latency")
_COLLECTIONS: dict[str, type] = {each.__name__: each for each in (tuple, set, frozenset)}
_TEXT_CODECS: dict[type, tuple[Callable[[Any], str], Callable[[str], Any]]] = {
    bytes: (lambda value: b64encode(value).decode(), b64decode),
    date: (date.isoformat, date.fromisoformat),
    datetime: (datetime.isoformat, datetime.fromisoformat),
    Decimal: (str, Decimal),
}
_TEXT_DECODERS = {kind.__name__: read for kind, (_, read) in _TEXT_CODECS.items()}


def to_json(request: Request, spider: Spider) -> str:
    """Serialize a request. Raise ValueError, naming the value, if part of it has no JSON form."""
    parts = request.to_dict(spider=spider)
    parts["meta"] = {key: value for key, value in request.meta.items() if key not in _TRANSIENT_META_KEYS}
    if parts["meta"].get("dont_obey_robotstxt") == ROBOTS_CHECKED:
        del parts["meta"]["dont_obey_robotstxt"]
    try:
        return json.dumps(_encode(parts))
    except RecursionError:
        raise ValueError("a value holds itself") from None


def from_json(text: str, spider: Spider) -> Request:
    parts = json.loads(text, object_hook=_decode)
    if "_class" in parts and not issubclass(load_object(parts["_class"]), Request):
        raise ValueError(f"{parts['_class']} is not a request class")
    return request_from_dict(parts, spider=spider)


def _encode(value: Any) -> Any:
    kind = type(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if kind is list:
        return [_encode(each) for each in value]
    if kind is dict and _TAG not in value and all(isinstance(key, str) for key in value):
        return {key: _encode(each) for key, each in value.items()}
    if kind is dict:
        return {_TAG: "dict", "value": [[_encode(key), _encode(each)] for key, each in value.items()]}
    if kind in _COLLECTIONS.values():
        return {_TAG: kind.__name__, "value": [_encode(each) for each in value]}
    if kind in _TEXT_CODECS:
        return {_TAG: kind.__name__, "value": _TEXT_CODECS[kind][0](value)}
    if ItemAdapter.is_item(value) and not isinstance(value, dict) and "." not in kind.__qualname__:
        return {_TAG: "item", "class": global_object_name(kind), "value": _encode(dict(ItemAdapter(value).items()))}
    raise ValueError(f"a {kind.__name__} has no JSON form")


def _decode(encoded: dict[str, Any]) -> Any:
    tag, value = encoded.get(_TAG), encoded.get("value")
    if tag is None:
        return encoded
    if tag == "item":
        item_class = load_object(encoded["class"])
        if not ItemAdapter.is_item_class(item_class):
            raise ValueError(f"{encoded['class']} is not an item class")
        return item_class(**encoded["value"])
    restore: dict[str, Callable[[Any], Any]] = {"dict": dict, **_COLLECTIONS, **_TEXT_DECODERS}
    return restore[tag](value)
