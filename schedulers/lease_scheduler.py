"""What silkline's two Scrapy schedulers share: starting each lease as a request, and ending it when Scrapy is done."""

import asyncio
import logging
from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Coroutine
from typing import Any, Protocol

from scrapy import Request, Spider
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from silkline.fetching.component_errors import blame
from silkline.fetching.request_meta import LEASE, lease_of
from silkline.fetching.shutdown import FinishReason, Shutdown
from silkline.model.fetches import Fetch, Lease, NoPage, Outcome
from silkline.model.links import LinkCandidate, State
from silkline.schedulers.durable_feeds import DurableFeeds
from silkline.schedulers.stored_requests import StoredRequests

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.05

RunWorker = Callable[[Callable[[Lease], None], Callable[[], None]], Coroutine[Any, Any, None]]
"""Runs the worker until it is stopped. It calls the first argument with each lease, and the second when it is idle."""


class LeaseSource(Protocol):
    """What a scheduler uses of the worker."""

    is_idle: bool

    def start_leasing_links(self) -> None: ...

    def add_link(self, candidate: LinkCandidate) -> None: ...

    def complete(self, fetch: Fetch) -> None: ...


class LeaseScheduler(BaseScheduler):
    """Runs the worker, and passes each of its leases to the engine as a request. The queue is in the link store.

    A lease ends only when its request's callback has run, its items are in the feeds, and the requests that it yielded
    are stored. Scrapy polls an empty scheduler only every five seconds, so requests are pushed in by `engine.crawl`.
    """

    def __init__(
        self, crawler: Crawler, worker: LeaseSource, shutdown: Shutdown, run: RunWorker, stored: StoredRequests
    ) -> None:
        self._crawler = crawler
        self._worker = worker
        self._shutdown = shutdown
        self._run = run
        self._stored = stored
        self._ready: deque[Request] = deque()
        self._started: dict[Request, Lease] = {}
        self._pushed: Request | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._running: asyncio.Task[None] | None = None
        self._is_closing = False
        self._feeds = DurableFeeds(crawler, self._on_feed_error)

    def open(self, spider: Spider) -> None:
        self._running = asyncio.create_task(self._run(self._start, self._wake_engine))
        self._spawn(self._watch(self._running))

    def enqueue_request(self, request: Request) -> bool:
        """Accept a request. The link store drops duplicates later."""
        if request is self._pushed:
            self._ready.append(request)
        else:
            self._accept(request)
        self._pushed = None
        return True

    def next_request(self) -> Request | None:
        self._worker.start_leasing_links()  # the first call shows that all components are open
        self._complete_finished()
        if not self._ready:
            return None
        request = self._ready.popleft()
        if lease := lease_of(request):
            self._started[request] = lease
        # A request counts when it starts, since most of those that wait are rows and not yet requests.
        self._crawler.stats.inc_value("scheduler/enqueued")
        self._crawler.stats.inc_value("scheduler/dequeued")
        return request

    def has_pending_requests(self) -> bool:
        self._complete_finished()
        return bool(self._ready) or not self._worker.is_idle

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._close(reason))

    @abstractmethod
    def _accept(self, request: Request) -> None:
        """Take a request that the user's code or a middleware has made."""

    @abstractmethod
    def _request_for(self, lease: Lease) -> Request:
        """Return the request for a leased link. Raise NoPage if there is none."""

    @abstractmethod
    async def _fetch_robots(self, lease: Lease) -> Outcome: ...

    @abstractmethod
    def _outcome_of(self, request: Request, lease: Lease) -> Outcome:
        """Return the outcome of a request that Scrapy has finished with."""

    @abstractmethod
    async def _finish(self, running: asyncio.Task[None], reason: str) -> None:
        """Wait for the worker, which has been told to stop, and report how the run ended."""

    def _poll(self) -> None:
        self._complete_finished()

    def _close_reason(self) -> str:
        """Return Scrapy's finish reason for a run that the worker has ended."""
        return str(self._shutdown.reason)

    def _start(self, lease: Lease) -> None:
        if lease.is_for_robots:
            self._spawn(self._read_robots(lease))
            return
        try:
            request = self._request_for(lease)
        except NoPage as missing:
            self._complete(lease, missing.outcome)
            return
        self._send(request, lease)

    def _send(self, request: Request, lease: Lease) -> None:
        request.meta[LEASE], lease.handling.request_id = lease, id(request)
        if not self._push(request):
            self._complete(lease, Outcome(State.SKIPPED, "a request_scheduled handler dropped it"))

    def _push(self, request: Request) -> bool:
        """Schedule a request through the engine. Return False if a signal handler has dropped it."""
        self._pushed = request
        self._crawler.engine.crawl(request)
        return bool(self._ready) and self._ready[-1] is request

    def _wake_engine(self) -> None:
        """Make the engine notice that the crawl is over. Scrapy has no public way, and would take five seconds."""
        if slot := self._crawler.engine._slot:
            slot.nextcall.schedule()

    async def _read_robots(self, lease: Lease) -> None:
        self._complete(lease, await self._fetch_robots(lease))

    def _complete(self, lease: Lease, outcome: Outcome) -> None:
        if lease.is_own_request:
            self._stored.finish(lease, outcome)
        self._worker.complete(Fetch(lease, outcome))

    def _complete_finished(self) -> None:
        """Complete the leases of the requests that Scrapy has finished with.

        Scrapy has no signal for that, but holds a request in one of two sets until then.
        """
        engine = self._crawler.engine
        if self._started and engine.scraper.slot:
            downloading, scraping = engine.downloader.active, engine.scraper.slot.active
            for request in [each for each in self._started if each not in downloading and each not in scraping]:
                lease = self._started.pop(request)
                self._complete(lease, self._outcome_of(request, lease))

    def _on_feed_error(self, lease: Lease, error: Exception) -> None:
        lease.handling.error = lease.handling.error or blame(error)

    async def _watch(self, running: asyncio.Task[None]) -> None:
        """Poll while the worker runs, and close the spider if the worker ends first, at a limit or an error."""
        while not running.done():
            await asyncio.wait([running], timeout=_POLL_SECONDS)
            self._poll()
        if self._shutdown.error:
            logger.error("%s", self._shutdown.error)
        if not self._is_closing and self._crawler.engine.spider:
            await self._crawler.engine.close_spider_async(reason=self._close_reason())

    async def _close(self, reason: str) -> None:
        self._is_closing = True
        self._complete_finished()
        if self._shutdown.reason is None:
            self._shutdown.stop(FinishReason.FINISHED if self._worker.is_idle else FinishReason.INTERRUPTED)
        for lease in filter(None, map(lease_of, self._ready)):
            self._complete(lease, NoPage.put_back().outcome)
        if self._running:
            await self._finish(self._running, reason)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
