"""The Scrapy scheduler of a focused crawl."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Coroutine
from typing import Any

from scrapy import Request
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from silkline.fetching.component import Component
from silkline.fetching.request_meta import LEASE
from silkline.fetching.shutdown import FinishReason, Shutdown
from silkline.model.fetches import Lease
from silkline.rules.crawl_file import CrawlFile

logger = logging.getLogger(__name__)

_STOP_POLL_SECONDS = 0.1
_CLOSING_SECONDS = 1.0


class FrontierScheduler(Component, BaseScheduler):
    """Runs the worker, and passes each of its leases to the engine as a request. The queue is in the link store.

    Scrapy polls an empty scheduler only every five seconds, so each request is pushed in through `engine.crawl`.
    """

    def __init__(
        self,
        crawler: Crawler,
        crawl_file: CrawlFile,
        shutdown: Shutdown,
        run: Callable[[Callable[[Lease], None]], Coroutine[Any, Any, None]],
    ) -> None:
        self._crawler = crawler
        self._has_sinks = bool(crawl_file.options.plugins.page_sinks)
        self._shutdown = shutdown
        self._run = run
        self._leased: deque[Request] = deque()
        self._running: asyncio.Task[None] | None = None
        self._watching: asyncio.Task[None] | None = None

    def enqueue_request(self, request: Request) -> bool:
        if LEASE not in request.meta:
            logger.warning("Dropped %s: the focused spider fetches only links of its crawl file.", request)
            return False
        self._leased.append(request)
        return True

    def next_request(self) -> Request | None:
        if self._running is None:  # the first call shows that the engine has started
            self._running = asyncio.create_task(self._run(self._start))
            self._watching = asyncio.create_task(self._watch(self._running))
        return self._leased.popleft() if self._leased else None

    def has_pending_requests(self) -> bool:
        return True  # the worker knows when the run is over, and `_watch` then closes the spider

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._close())

    def _start(self, lease: Lease) -> None:
        spider: Any = self._crawler.spider
        self._crawler.engine.crawl(spider.request_for(lease))

    async def _watch(self, running: asyncio.Task[None]) -> None:
        """Stop the worker when the engine stops, and close the spider when the worker ends.

        It polls, as Scrapy sends no signal when it begins to stop, and would then wait for every download.
        """
        engine, shutdown = self._crawler.engine, self._shutdown
        while engine.running and not running.done():
            await asyncio.wait([running], timeout=_STOP_POLL_SECONDS)
            if shutdown.interrupt.is_set():
                shutdown.stop(FinishReason.INTERRUPTED)
        if not engine.running:
            shutdown.stop(FinishReason.INTERRUPTED)
            return
        if shutdown.error:
            logger.error("%s", shutdown.error)
        await engine.close_spider_async(reason=str(shutdown.reason))

    async def _close(self) -> None:
        if self._running and not self._running.done():
            self._shutdown.stop(FinishReason.INTERRUPTED)
            await asyncio.wait([self._running], timeout=_CLOSING_SECONDS)
            if self._running.cancel() and self._has_sinks:
                logger.warning(
                    "The page sinks were not given time to close. Pages that they had buffered are only in the store."
                )
