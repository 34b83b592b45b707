"""The durable, polite scheduler for a Scrapy project's own spiders."""

import asyncio
import logging
import secrets
from collections import Counter, deque
from collections.abc import Coroutine
from hashlib import blake2b
from typing import Any, Self

from scrapy import Request, Spider
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from silkline.crawl.assembly import CrawlParts
from silkline.errors import describe
from silkline.fetching.component import build_or_exit, capacity_of
from silkline.fetching.request_meta import LEASE, ROBOTS_CHECKED
from silkline.fetching.shutdown import FinishReason
from silkline.model.fetches import Fetch, Lease, NoPage, Outcome
from silkline.model.links import LinkCandidate, Retry, State, Verdict
from silkline.model.urls import parse
from silkline.schedulers.own_spiders import (
    fetch_robots,
    flush_feeds,
    log_earlier_runs,
    log_remaining_requests,
    outcome_of,
    project_crawl,
)
from silkline.schedulers.request_json import from_json, to_json

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.05
_IN_MEMORY = "null"
_WAKE_UP_URL = "data:,silkline"  # never fetched: it makes the engine notice that the crawl is over
_SCHEDULED = Verdict(True, "scheduled by the spider")
_MAX_PRIORITY = 2**30


class DurableRequestScheduler(BaseScheduler):
    """Keeps a spider's requests in the link store, so that any request interrupted by a kill is fetched again.

    A request stays there until its callback has run, its items have left the pipelines, and the requests that it
    yielded are stored.
    """

    def __init__(self, crawler: Crawler) -> None:
        assert crawler.spider
        self._crawler = crawler
        self._spider: Spider = crawler.spider
        self._parts = build_or_exit(
            lambda: CrawlParts(project_crawl(crawler), capacity_of(crawler), stops_when_idle=False)
        )
        self._worker, self._shutdown = self._parts.worker, self._parts.shutdown
        self._ready: deque[Request] = deque()
        self._started: dict[Request, Lease] = {}
        self._in_memory: dict[int, Request] = {}
        self._warned: set[str] = set()
        self._pushed: Request | None = None
        self._idle_reported = False
        self._start_request_counts: Counter[bytes] = Counter()
        self._repeats_start_requests = log_earlier_runs(self._parts.store)
        self._tasks: set[asyncio.Task[None]] = set()
        self._running: asyncio.Task[None] | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def open(self, spider: Spider) -> None:
        self._running = asyncio.create_task(self._parts.run(self._start))
        self._spawn(self._watch(self._running))

    def enqueue_request(self, request: Request) -> bool:
        """Accept a request. The link store drops duplicates later."""
        url = parse(request.url)
        if request is self._pushed or url is None:  # leased; or for a file or a data: URL, which has no site
            if request.url != _WAKE_UP_URL:
                self._ready.append(request)
            return True
        key = int.from_bytes(blake2b(self._identity(request), digest_size=8).digest(), signed=True)
        self._idle_reported = False
        priority = -max(min(request.priority, _MAX_PRIORITY), -_MAX_PRIORITY)
        self._worker.add_link(
            LinkCandidate(url._replace(key=key), _SCHEDULED, 1, priority, request=self._serialize(request, key))
        )
        return True

    def next_request(self) -> Request | None:
        self._complete_finished()
        if not self._ready:
            return None
        request = self._ready.popleft()
        if lease := request.meta.get(LEASE):
            self._started[request] = lease
        return request

    def has_pending_requests(self) -> bool:
        self._complete_finished()
        return bool(self._ready) or not self._worker.is_idle

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._close())

    def _identity(self, request: Request) -> bytes:
        """Return the bytes by which duplicate requests are detected.

        A resumed run yields its start requests again. Those count as duplicates, even with `dont_filter`.
        """
        is_start = request.meta.get("is_start_request") and LEASE not in request.meta
        if request.dont_filter and (self._repeats_start_requests or not is_start):
            return secrets.token_bytes(16)
        fingerprint = self._crawler.request_fingerprinter.fingerprint(request)
        if request.dont_filter:
            self._start_request_counts[fingerprint] += 1
            return b"%d %s" % (self._start_request_counts[fingerprint], fingerprint)
        return fingerprint

    def _serialize(self, request: Request, key: int) -> str:
        """Return the request as JSON. If it has no JSON form, keep it in memory and return a placeholder."""
        try:
            return to_json(request, self._spider)
        except ValueError as error:
            self._warn_once(request.url, "is kept in memory only, and will not outlive this process", str(error))
            self._in_memory[key] = request.copy()
            return _IN_MEMORY

    def _start(self, lease: Lease) -> None:
        if lease.link is None:
            self._spawn(self._read_robots(lease))
            return
        stored = lease.link.request or _IN_MEMORY
        try:
            request = (
                self._in_memory.pop(lease.url.key, None) if stored == _IN_MEMORY else from_json(stored, self._spider)
            )
        except Exception as error:
            self._complete(lease, Outcome(State.FAILED, f"it could not be restored: {describe(error)}", Retry.NEXT_RUN))
            return
        if request is None:  # as a rejected link, it is queued again if the spider yields it again
            self._warn_once(lease.url.href, "is lost", "it was only in the memory of another process")
            self._complete(lease, Outcome(State.REJECTED, "it was only in the memory of another process"))
            return
        request.meta[LEASE] = lease
        request.meta.setdefault("dont_obey_robotstxt", ROBOTS_CHECKED)
        self._push(request)
        if not self._ready or self._ready[-1] is not request:
            self._complete(lease, Outcome(State.SKIPPED, "a request_scheduled handler dropped it"))

    def _complete(self, lease: Lease, outcome: Outcome) -> None:
        if outcome.retry is Retry.NEXT_RUN:
            self._warn_once(lease.url.href, "is left for the next run", outcome.reason)
        self._idle_reported = False
        self._worker.complete(Fetch(lease, outcome))

    def _warn_once(self, url: str, what: str, cause: str) -> None:
        if (kind := what + cause.partition(" at 0x")[0]) not in self._warned:
            self._warned.add(kind)
            logger.warning("The request for %s %s: %s. Others like it are not reported.", url, what, cause)

    def _push(self, request: Request) -> None:
        """Schedule a request through the engine, which otherwise polls only every five seconds."""
        self._pushed = request
        self._crawler.engine.crawl(request)

    async def _read_robots(self, lease: Lease) -> None:
        self._worker.complete(Fetch(lease, await fetch_robots(self._crawler, lease)))

    def _complete_finished(self) -> None:
        """Complete the leases of the requests that Scrapy has finished with.

        Scrapy has no signal for that, but holds a request in one of two sets until then.
        """
        engine = self._crawler.engine
        assert engine.scraper.slot
        if finished := self._started.keys() - engine.downloader.active - engine.scraper.slot.active:
            flush_feeds(self._crawler)
        for request in finished:
            lease = self._started.pop(request)
            self._complete(lease, outcome_of(request, lease))

    async def _watch(self, running: asyncio.Task[None]) -> None:
        """Poll for finished requests, wake the engine when the worker is idle, and close the spider on an error."""
        while not running.done():
            await asyncio.wait([running], timeout=_POLL_SECONDS)
            if self._shutdown.reason is None:
                self._complete_finished()
                if self._worker.is_idle and not self._idle_reported and self._crawler.engine.running:
                    self._idle_reported = True
                    self._push(Request(_WAKE_UP_URL, dont_filter=True))
        if self._shutdown.error:
            logger.error("%s", self._shutdown.error)
            await self._crawler.engine.close_spider_async(reason=FinishReason.FAILED)

    async def _close(self) -> None:
        self._complete_finished()
        self._shutdown.stop(FinishReason.FINISHED)
        for request in self._ready:
            if lease := request.meta.get(LEASE):
                self._worker.complete(Fetch(lease, NoPage.put_back().outcome))
        if self._running:
            await self._running
        if not self._shutdown.error:
            log_remaining_requests(self._parts.store, self._worker.pause if self._worker.is_idle else None)
        self._parts.store.close()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
