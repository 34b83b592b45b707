"""The base of silkline's item pipelines, and the two that surround the user's."""

import json
from typing import Any

from itemadapter import ItemAdapter
from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.utils.conf import build_component_list
from scrapy.utils.misc import load_object
from scrapy.utils.python import global_object_name
from scrapy.utils.serialize import ScrapyJSONEncoder

from silkline.errors import describe
from silkline.fetching.component import Component
from silkline.fetching.component_errors import UnstorablePage, culprit
from silkline.fetching.page_items import PageItems
from silkline.model.fetches import Handling, Outcome
from silkline.model.page_edits import apply_edits
from silkline.text import one_line, printable


class PagePipeline(Component):
    """Base class of the pipelines that act on the crawl's pages. The user's own items pass unchanged."""

    def __init__(self, page_items: PageItems) -> None:
        self._page_items = page_items

    async def process_item(self, item: Any) -> Any:
        if handling := self._page_items.current():
            await self.process_page(handling, item)
        return item

    async def process_page(self, handling: Handling, item: Any) -> None:
        """Act on the page in `handling.outcome`. `item` is what the user's pipelines have made of it."""
        raise NotImplementedError


class EntryPipeline(Component):
    """The first pipeline. It notes whether an item is a page, and the reason if a later pipeline drops that page."""

    def __init__(self, crawler: Crawler, page_items: PageItems) -> None:
        self._page_items = page_items
        crawler.signals.connect(self._on_item_dropped, signals.item_dropped)

    def process_item(self, item: Any) -> Any:
        self._page_items.enter(item)
        return item

    def _on_item_dropped(self, exception: Exception) -> None:
        if (handling := self._page_items.current()) and handling.dropped:
            handling.dropped = f"{culprit(exception) or 'a pipeline'} dropped it: {describe(exception)}"


class EditPipeline(PagePipeline):
    """Stores what the user's pipelines have left in `title`, `text` and `fields`. A missing key is no edit."""

    def __init__(self, crawler: Crawler, page_items: PageItems) -> None:
        super().__init__(page_items)
        self._settings = crawler.settings

    async def process_page(self, handling: Handling, item: Any) -> None:
        assert handling.outcome
        try:
            _apply(item, handling.outcome)
        except TypeError as error:
            raise UnstorablePage(f"{self._suspects()} {error}") from None

    def _suspects(self) -> str:
        pipelines = map(load_object, build_component_list(self._settings["ITEM_PIPELINES"]))
        names = ", ".join(map(global_object_name, pipelines))
        return f"{'one of the pipelines' if ',' in names else 'the pipeline'} {names}" if names else "the spider"


def _apply(item: Any, outcome: Outcome) -> None:
    page = outcome.page
    assert page
    if not ItemAdapter.is_item(item):
        raise TypeError(f"returned {type(item).__name__}: process_item must return the item")
    values = ItemAdapter(item)
    title, text, fields = (values.get(name, getattr(page, name)) for name in ("title", "text", "fields"))
    if (title, text, fields) == (page.title, page.text, page.fields):
        return
    title, text = one_line(_as_text("title", title)), printable(_as_text("text", text))
    apply_edits(page, outcome.reading, title=title, text=text, fields=_as_json(fields))
    outcome.fingerprint = None  # a reader process made it from the page as it was
    if "text_hash" in values:
        values["text_hash"] = page.text_hash


def _as_text(key: str, value: object) -> str:
    if not isinstance(value, str | None):
        raise TypeError(f"left a {type(value).__name__} in `{key}`, which must be text")
    return (value or "").replace("\r\n", "\n").replace("\r", "\n")


def _as_json(fields: object) -> dict[str, Any]:
    """Return `fields` as the values that a JSON feed would give: dates and decimals as text, and sets as lists."""
    if fields is not None and not ItemAdapter.is_item(fields):
        raise TypeError(f"left a {type(fields).__name__} in `fields`, which must be a dict")
    converted = {}
    for name, value in ItemAdapter(fields or {}).items():
        try:
            converted[printable(str(name))] = _storable(json.loads(ScrapyJSONEncoder(allow_nan=False).encode(value)))
        except (TypeError, ValueError, RecursionError) as error:
            raise TypeError(f"left a value that is not JSON in fields[{name!r}]: {error}") from None
    return converted


def _storable(value: Any) -> Any:
    if isinstance(value, dict):
        return {printable(key): _storable(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_storable, value))
    return printable(value) if isinstance(value, str) else value
