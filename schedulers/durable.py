"""The durable, polite scheduler for a Scrapy project's own spiders."""

import asyncio
import logging
import time
from collections.abc import Callable
from math import inf
from typing import Self

from scrapy import Request, Spider
from scrapy.crawler import Crawler

from silkline.crawl.assembly import CrawlParts
from silkline.fetching.component import build_or_exit, capacity_of
from silkline.fetching.request_meta import LEASE, PARENT, ROBOTS_CHECKED
from silkline.model.fetches import Lease, NoPage, Outcome
from silkline.model.links import State
from silkline.model.urls import Url, parse
from silkline.schedulers.lease_scheduler import LeaseScheduler
from silkline.schedulers.logins.login_tracker import LoginTracker
from silkline.schedulers.logins.login_watcher import LoginWatcher
from silkline.schedulers.logins.request_routes import RouteStep
from silkline.schedulers.own_spiders import (
    fetch_robots,
    log_earlier_runs,
    log_remaining_requests,
    outcome_of,
    project_crawl,
    sample_requests,
)
from silkline.schedulers.stored_requests import StoredRequests

logger = logging.getLogger(__name__)

_MAX_PRIORITY = 2**30
_START_TIMEOUT_SECONDS = 30.0  # `start()` may be waiting for the queue itself
_POLL_SECONDS = 0.01


class DurableRequestScheduler(LeaseScheduler):
    """Keeps a spider's requests in the link store, so that any request interrupted by a kill is fetched again.

    A login does not outlive its process, so the queue is held while each process repeats it, with direct downloads.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._parts = parts = build_or_exit(lambda: CrawlParts(project_crawl(crawler), capacity_of(crawler)))
        stored = StoredRequests(crawler, repeats_start_requests=log_earlier_runs(parts.store))
        super().__init__(crawler, parts.worker, parts.shutdown, parts.run, stored)
        assert crawler.spider
        self._logins = LoginTracker(crawler, sample_requests(parts.store, crawler.spider))
        self._is_held = False
        self._awaited_leases = 0  # by the requests of a replay
        if watcher := crawler.get_spider_middleware(LoginWatcher):
            watcher.tracker = self._logins
        else:
            self._logins.note_start(has_ended=True)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def open(self, spider: Spider) -> None:
        self._hold_queue(True)
        super().open(spider)
        self._spawn(self._await_start())

    def _accept(self, request: Request) -> None:
        if not (url := parse(request.url)):  # a file or a data: URL has no site
            request.meta.pop(LEASE, None)
            self._ready.append(request)
        elif (step := self._logins.place(request)).is_replay:
            self._replay(request, url, step)
        else:
            priority = -max(min(request.priority, _MAX_PRIORITY), -_MAX_PRIORITY)
            repeat_id = self._logins.repeat_id(request)
            link = self._stored.candidate_for(request, url, depth=1, priority=priority, repeat_id=repeat_id)
            self._worker.add_link(link)
        request.meta.pop(PARENT, None)

    def _request_for(self, lease: Lease) -> Request:
        request = self._stored.restore(lease)
        step = self._logins.restore(request)
        is_logging_in = step.is_login and step.is_unbroken
        if not (self._is_held or is_logging_in) and self._logins.missing():
            self._hold_queue(True)
            self._spawn(self._log_in_again())
        if self._is_held:
            raise NoPage.put_back()
        if self._logins.was_replayed(request, step):
            raise NoPage(State.STORED, "it was repeated as a step of the login")
        self._logins.begin(lease, step)
        return request

    def _send(self, request: Request, lease: Lease) -> None:
        request.meta.setdefault("dont_obey_robotstxt", ROBOTS_CHECKED)
        super()._send(request, lease)

    async def _fetch_robots(self, lease: Lease) -> Outcome:
        return await fetch_robots(self._crawler, lease)

    def _outcome_of(self, request: Request, lease: Lease) -> Outcome:
        return lease.handling.result(outcome_of(request, lease, self._logins.end(lease), self._logins))

    async def _finish(self, running: asyncio.Task[None], reason: str) -> None:
        await running
        if not self._shutdown.error:
            log_remaining_requests(self._parts.store, self._parts.worker.pause if self._worker.is_idle else None)
        self._parts.store.close()

    def _hold_queue(self, is_held: bool) -> None:
        self._is_held = is_held
        self._parts.worker.hold_queue(is_held)

    async def _await_start(self) -> None:
        """Release the queue once `start()` has yielded. It may first log in by other means than the scheduler."""
        await self._wait_until(lambda: self._crawler.engine.running)
        await asyncio.sleep(_POLL_SECONDS)  # the engine now calls `start()`, except in `scrapy shell`
        await self._wait_until(lambda: not self._logins.is_starting, _START_TIMEOUT_SECONDS)
        self._hold_queue(False)

    async def _log_in_again(self) -> None:
        """Replay the logins that this process lacks, with nothing else in flight, and then release the queue."""
        await self._wait_until(self._logins.can_replay, _START_TIMEOUT_SECONDS)
        await self._wait_until(self._is_quiet)
        if (logins := self._logins.missing()) and not self._shutdown.reason:
            logger.info("Repeating the spider's login, since this process lacks it.")
            for request, step in self._logins.begin_replay(logins):
                if url := parse(request.url):
                    self._replay(request, url, step)
            await self._wait_until(self._is_quiet)
            if not self._shutdown.reason:
                self._logins.end_replay(logins)
        self._hold_queue(False)

    def _replay(self, request: Request, url: Url, step: RouteStep) -> None:
        """Send a step of a login from this process, when its site may be asked."""
        copy = request.copy()
        for key in (PARENT, "download_latency"):
            copy.meta.pop(key, None)

        async def send() -> None:
            try:
                lease = await self._parts.lease_direct(url, None)
            except NoPage:  # `end_replay` reports it
                return
            finally:
                self._awaited_leases -= 1
            self._logins.begin(lease, step)
            self._send(copy, lease)

        self._awaited_leases += 1
        self._spawn(send())

    def _is_quiet(self) -> bool:
        return not (self._awaited_leases or self._ready or self._started)

    async def _wait_until(self, condition: Callable[[], bool], seconds: float = inf) -> None:
        deadline = time.monotonic() + seconds
        while not (condition() or self._shutdown.reason) and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_SECONDS)
