"""The spider behind every silkline crawl."""

from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any, Self

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.settings import BaseSettings
from twisted.python.failure import Failure

from silkline.crawl.assembly import CrawlParts
from silkline.crawl.egg_files import on_disk
from silkline.crawl.project_settings import configure_crawler
from silkline.crawl.scrapy_settings import install_components
from silkline.errors import UsageError
from silkline.fetching.component import build_or_exit, capacity_of
from silkline.fetching.request_meta import LEASE, header_lists, lease_of
from silkline.middlewares.rendering.installation import require_browser
from silkline.model.fetches import Fetch, Lease, Outcome
from silkline.rules.crawl_file import CrawlFile


class FocusedSpider(Spider):
    """`scrapy crawl focused -a config=FILE`. It yields one item for each fetch, and never a request."""

    name = "focused"

    def __init__(self, parts: CrawlParts, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.parts = parts

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **arguments: Any) -> Self:
        config = arguments.get("config") or crawler.settings["SILKLINE_CONFIG"]
        parts = arguments.pop("parts", None) or build_or_exit(
            lambda: cls.build_parts(crawler, config, watch=_is_yes(arguments.get("watch", "no")))
        )
        configure_crawler(crawler, parts.crawl_file)
        parts.attach(crawler)
        return super().from_crawler(crawler, parts, **arguments)

    @classmethod
    def build_parts(cls, crawler: Crawler, config: str | None, *, watch: bool) -> CrawlParts:
        if config is None:
            raise UsageError("Name a crawl file: scrapy crawl focused -a config=FILE")
        with on_disk(Path(config)) as path:
            require_browser(crawl_file := CrawlFile(path))
            configure_crawler(crawler, crawl_file)
            return CrawlParts(crawl_file, capacity_of(crawler), watch=watch)

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        install_components(settings)
        super().update_settings(settings)

    async def start(self) -> AsyncIterator[Request]:
        """Yield nothing: the seeds are rows of the link store, like every other link."""
        return
        yield

    def request_for(self, lease: Lease) -> Request:
        meta = {LEASE: lease, "verbatim_url": True}
        return Request(lease.url.href, self.parse, errback=self.handle_failure, meta=meta, dont_filter=True)

    async def parse(self, response: Response, **_: Any) -> Fetch:
        assert response.request
        lease = lease_of(response.request)
        try:
            return Fetch(lease, await self.parts.reader.read(lease, header_lists(response), response.body))
        except Exception as error:
            return Fetch(lease, Outcome.of_error(error, lease))

    def handle_failure(self, failure: Failure) -> Fetch:
        lease = lease_of(failure.request)  # type: ignore[attr-defined]
        assert failure.value
        return Fetch(lease, Outcome.of_error(failure.value, lease))

    def closed(self, reason: str) -> None:
        self.parts.reader.close()


def _is_yes(argument: object) -> bool:
    if (word := str(argument).lower()) not in ("yes", "true", "1", "no", "false", "0"):
        raise UsageError(f'watch is "yes" or "no", not "{argument}".')
    return word in ("yes", "true", "1")
