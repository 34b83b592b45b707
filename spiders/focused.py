"""The spider behind every silkline crawl."""

import logging
from collections.abc import AsyncIterator, Callable
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.settings import BaseSettings
from twisted.python.failure import Failure

from silkline.crawl.scrapy_settings import assemble
from silkline.errors import UsageError, describe
from silkline.fetching.component import LEASE, build_or_exit, capacity_of, header_lists, lease_of
from silkline.fetching.subrequests import SubRequests
from silkline.middlewares.rendering.installation import require_browser
from silkline.middlewares.rendering.middleware import Rendering
from silkline.middlewares.rendering.snapshots import ServedDocument
from silkline.model.fetches import Fetch, Lease, NoPage, NotRead, Outcome
from silkline.model.links import Edge, Link, Relation, Retry, State
from silkline.model.urls import parse
from silkline.rules.crawl_file import CrawlFile
from silkline.schedulers.worker import Worker
from silkline.spiders.reading.frame_fetcher import FrameFetcher
from silkline.spiders.reading.html_pages import AssembledPage, PageReader
from silkline.spiders.reading.responses import OtherTypes
from silkline.threads import ThreadPool

logger = logging.getLogger(__name__)


class FocusedSpider(Spider):
    """`scrapy crawl focused -a config=FILE`. It yields one item for each fetch, and never a request."""

    name = "focused"

    def __init__(self, worker: Worker, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.worker = worker
        self._reader = PageReader(self.worker.crawl_file)
        self._reading_threads = ThreadPool("reader", 4)  # so that one slow page does not hold up the rest
        self._other_types = OtherTypes(worker)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **arguments: Any) -> Self:
        worker = arguments.pop("worker", None) or build_or_exit(
            lambda: cls.worker_for(crawler, arguments.get("config"), watch=_is_yes(arguments.get("watch", "no")))
        )
        return super().from_crawler(crawler, worker, **arguments)

    @classmethod
    def worker_for(cls, crawler: Crawler, config: str | None, *, watch: bool) -> Worker:
        if config is None:
            raise UsageError("Name a crawl file: scrapy crawl focused -a config=FILE")
        require_browser(crawl_file := CrawlFile(Path(config)))
        return Worker(crawl_file, capacity_of(crawler), watch=watch)

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        assemble(settings)
        super().update_settings(settings)

    async def start(self) -> AsyncIterator[Request]:
        """The seeds are rows of the link store, like every other link."""
        return
        yield

    def request_for(self, lease: Lease) -> Request:
        meta = {LEASE: lease, "verbatim_url": True}
        return Request(lease.url.href, self.parse, errback=self.without_page, meta=meta, dont_filter=True)

    async def parse(self, response: Response, **_: Any) -> Fetch:
        assert response.request
        lease = lease_of(response.request)
        try:
            outcome = await self._read(lease, response)
        except Exception as error:
            outcome = _outcome_of(error, lease)
        return Fetch(lease, outcome)

    def without_page(self, failure: Failure) -> Fetch:
        lease = lease_of(failure.request)  # type: ignore[attr-defined]
        assert failure.value
        return Fetch(lease, _outcome_of(failure.value, lease))

    async def closed(self, reason: str) -> None:
        await self._rendering.close()
        self._reading_threads.close()
        self._other_types.close()

    async def _read(self, lease: Lease, response: Response) -> Outcome:
        if lease.link is None:
            return Outcome.robots_read(response.body)
        link, headers = lease.link, header_lists(response)

        async def read_assembled(assembled: AssembledPage) -> Outcome:
            return await self._in_thread(lambda: self._reader.read_assembled(link, headers, assembled))

        try:
            if self._reader.is_quick(response.body):
                plain = self._reader.read(link, headers, response.body)
            else:
                plain = await self._in_thread(lambda: self._reader.read(link, headers, response.body))
        except NotRead:
            plain = await self._other_types.read(lease, headers, response.body)
        stitched = None if self._rendering.is_certain(link) else await self._with_frames(lease, plain)
        outcome = await read_assembled(stitched) if stitched else plain
        if not outcome.listing:
            served = ServedDocument(link.url, headers, response.body)
            outcome = await self._rendering.finish(lease, served, outcome, read_assembled)
            outcome.edges += _sitemap_edges(lease, link)
        return outcome

    async def _with_frames(self, lease: Lease, plain: Outcome) -> AssembledPage | None:
        page, reading = plain.page, plain.reading
        if not (page and reading and (reading.frames or reading.has_inline_frames)):
            return None
        framing = FrameFetcher(self._requests, self._reading_threads, lease)
        is_wanted = reading.has_inline_frames or any(map(framing.wants, reading.frames))
        return await framing.stitch(page.html, page.encoding) if is_wanted else None

    async def _in_thread(self, read: Callable[[], Outcome]) -> Outcome:
        async with self.worker.interruptible():
            return await self._reading_threads.run(read)

    @cached_property
    def _requests(self) -> SubRequests:
        return SubRequests(self.crawler)

    @cached_property
    def _rendering(self) -> Rendering:
        return Rendering(self._requests, self._reading_threads)


def _sitemap_edges(lease: Lease, link: Link) -> list[Edge]:
    """robots.txt is not a link, so seeds and home pages pass on the sitemaps that it names."""
    if not (lease.rules and (link.depth == 0 or link.url.href == f"{link.url.origin}/")):
        return []
    urls = (parse(written, link.url.origin) for written in lease.rules.sitemaps)
    return [Edge(url, relation=Relation.SITEMAP) for url in urls if url and url.key != link.url.key]


def _is_yes(argument: object) -> bool:
    if (word := str(argument).lower()) not in ("yes", "true", "1", "no", "false", "0"):
        raise UsageError(f'watch is "yes" or "no", not "{argument}".')
    return word in ("yes", "true", "1")


def _outcome_of(error: BaseException, lease: Lease) -> Outcome:
    if isinstance(error, NoPage):
        return error.outcome
    logger.debug("Could not handle %s", lease.url.href, exc_info=error)
    return Outcome(State.FAILED, f"could not be handled: {describe(error)}", Retry.NEXT_RUN)
