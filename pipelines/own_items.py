"""Duplicate detection for the items of a Scrapy project's own spiders."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from itemadapter import ItemAdapter
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem, NotConfigured

from silkline.errors import UsageError
from silkline.fetching.component import build_or_exit, parts_of
from silkline.model.fingerprints import Kind
from silkline.text import printable
from silkline.threads import ThreadPool

logger = logging.getLogger(__name__)


class DuplicateItemPipeline:
    """Drops an item that is a duplicate of a kind in SILKLINE_DROP, and labels the other items."""

    def __init__(self, crawler: Crawler) -> None:
        from silkline.deduplicator import Deduplicator

        settings = crawler.settings
        self._crawler = crawler
        self._text_field = settings.get("SILKLINE_TEXT_FIELD") or "text"
        self._id_field = settings.get("SILKLINE_ID_FIELD") or "url"
        self._title_field = settings.get("SILKLINE_TITLE_FIELD") or "title"
        self._dropped_kinds = {kind.strip() for kind in settings.getlist("SILKLINE_DROP", [Kind.EXACT, Kind.NEAR])} - {
            ""
        }
        if unknown := self._dropped_kinds.difference(Kind):
            raise UsageError(f'SILKLINE_DROP: "{min(unknown)}" is not a kind. Use {", ".join(Kind)}.')
        assert crawler.spider
        name = settings["SILKLINE_NAME"] or crawler.spider.name
        store = settings["SILKLINE_LINKS"] or Path("silkline-data", name, "duplicates.db")
        self._deduplicator = Deduplicator(store, name=name)
        self._thread = ThreadPool("duplicates")
        self._has_warned = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if parts_of(crawler):  # the focused spider has its own dedup
            raise NotConfigured
        return build_or_exit(lambda: cls(crawler))

    async def process_item(self, item: Any) -> Any:
        fields = ItemAdapter(item)
        id, text, title = (_as_text(fields.get(name)) for name in (self._id_field, self._text_field, self._title_field))
        if not (id and text):
            self._count_unchecked(self._text_field if id else self._id_field)
            return item
        duplicate = await self._thread.run(lambda: self._deduplicator.add(id, text, title=title))
        if duplicate:
            self._crawler.stats.inc_value(f"silkline/duplicates/{duplicate.kind}")
            if duplicate.kind in self._dropped_kinds:
                raise DropItem(f"{id} is a duplicate ({duplicate.kind}) of {duplicate.original}", log_level="DEBUG")
        # Set on every item, since a CSV feed takes its columns from the first.
        labels = {
            "duplicate_of": duplicate and duplicate.original,
            "duplicate_kind": duplicate and duplicate.kind.value,
        }
        for name, value in labels.items():
            with suppress(KeyError):  # an item class that does not declare the field
                fields[name] = value
        return item

    async def close_spider(self) -> None:
        await self._thread.run(self._deduplicator.close)
        self._thread.close()

    def _count_unchecked(self, missing: str) -> None:
        self._crawler.stats.inc_value("silkline/duplicates/unchecked")
        if not self._has_warned:
            self._has_warned = True
            logger.warning(
                'An item has no "%s", and passes unchecked. SILKLINE_TEXT_FIELD and SILKLINE_ID_FIELD name the fields.',
                missing,
            )


def _as_text(value: object) -> str:
    """Convert a field's value to text. Lists, which item loaders produce, are joined with newlines."""
    if isinstance(value, list | tuple):
        return "\n".join(map(_as_text, value))
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return "" if value is None else printable(str(value).replace("\r\n", "\n").replace("\r", "\n"))
