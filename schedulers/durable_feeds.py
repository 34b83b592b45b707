"""Makes sure that a request counts as done only if its items are in Scrapy's feeds."""

from collections.abc import Callable
from typing import Any

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.extensions.feedexport import FeedExporter
from scrapy.http import Response
from twisted.python.failure import Failure

from silkline.fetching.request_meta import lease_of
from silkline.model.fetches import Lease


class DurableFeeds:
    """Passes each item to the feeds in Scrapy's place, since Scrapy only logs a feed's errors and flushes nothing.

    Each item is written out at once, so that a kill tears no line.
    """

    def __init__(self, crawler: Crawler, on_error: Callable[[Lease, Exception], None]) -> None:
        self._on_error = on_error
        if feeds := crawler.get_extension(FeedExporter):
            self._feeds = feeds
            crawler.signals.disconnect(feeds.item_scraped, signals.item_scraped)
            crawler.signals.connect(self.export_item, signals.item_scraped)

    def export_item(self, item: Any, response: Response | Failure | None, spider: Spider) -> None:
        try:
            self._feeds.item_scraped(item, spider)
            for slot in self._feeds.slots:
                if slot.file and not slot.file.closed:
                    slot.file.flush()
        except Exception as error:
            if (request := getattr(response, "request", None)) and (lease := lease_of(request)):
                self._on_error(lease, error)
            raise
