"""Scrapy's scheduler, over the link store."""

import asyncio
import logging
from collections import deque
from typing import Any

from scrapy import Request
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from silkline.fetching.component import LEASE, Component
from silkline.model.fetches import Lease
from silkline.schedulers.frontier import FinishReason

logger = logging.getLogger(__name__)

_STOP_POLL = 0.1
_CLOSING_SECONDS = 1.0


class FrontierScheduler(Component, BaseScheduler):
    """Holds only leased requests, and those for an instant. All that waits is in the link store.

    Scrapy asks a quiet scheduler only every five seconds, so each lease is pushed in through `engine.crawl`.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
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
            self._running = asyncio.create_task(self.worker.run(self._start))
            self._watching = asyncio.create_task(self._watch(self._running))
        return self._leased.popleft() if self._leased else None

    def has_pending_requests(self) -> bool:
        return True  # the worker knows when the run is over, and `_watch` then closes the spider

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._close())

    def _start(self, lease: Lease) -> None:
        spider: Any = self.crawler.spider
        self.crawler.engine.crawl(spider.request_for(lease))

    async def _watch(self, running: asyncio.Task[None]) -> None:
        """Scrapy sends no signal when it begins to stop, and would then wait for every download."""
        engine = self.crawler.engine
        while engine.running and not running.done():
            await asyncio.wait([running], timeout=_STOP_POLL)
            if self.worker.stop_requested.is_set():
                self.worker.stop(FinishReason.INTERRUPTED)
        if not engine.running:
            self.worker.stop(FinishReason.INTERRUPTED)
            return
        if self.worker.error:
            logger.error("%s", self.worker.error)
        await engine.close_spider_async(reason=str(self.worker.finish_reason))

    async def _close(self) -> None:
        if self._running and not self._running.done():
            self.worker.stop(FinishReason.INTERRUPTED)
            await asyncio.wait([self._running], timeout=_CLOSING_SECONDS)
            if self._running.cancel() and self.worker.sinks:
                logger.warning(
                    "The page sinks were not given time to close. Pages that they had buffered are only in the store."
                )
