"""The durable, polite scheduler for a Scrapy project's own spiders."""

import asyncio
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler

from silkline.crawl.assembly import CrawlParts
from silkline.fetching.component import build_or_exit, capacity_of
from silkline.fetching.request_meta import LEASE, ROBOTS_CHECKED
from silkline.model.fetches import Lease, Outcome
from silkline.model.urls import parse
from silkline.schedulers.lease_scheduler import LeaseScheduler
from silkline.schedulers.own_spiders import (
    fetch_robots,
    log_earlier_runs,
    log_remaining_requests,
    outcome_of,
    project_crawl,
)
from silkline.schedulers.stored_requests import StoredRequests

_MAX_PRIORITY = 2**30


class DurableRequestScheduler(LeaseScheduler):
    """Keeps a spider's requests in the link store, so that any request interrupted by a kill is fetched again."""

    def __init__(self, crawler: Crawler) -> None:
        self._parts = parts = build_or_exit(lambda: CrawlParts(project_crawl(crawler), capacity_of(crawler)))
        stored = StoredRequests(crawler, repeats_start_requests=log_earlier_runs(parts.store))
        super().__init__(crawler, parts.worker, parts.shutdown, parts.run, stored)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def _accept(self, request: Request) -> None:
        if url := parse(request.url):
            priority = -max(min(request.priority, _MAX_PRIORITY), -_MAX_PRIORITY)
            self._worker.add_link(self._stored.candidate_for(request, url, depth=1, priority=priority))
        else:  # a file or a data: URL has no site
            request.meta.pop(LEASE, None)
            self._ready.append(request)

    def _request_for(self, lease: Lease) -> Request:
        request = self._stored.restore(lease)
        request.meta.setdefault("dont_obey_robotstxt", ROBOTS_CHECKED)
        return request

    async def _fetch_robots(self, lease: Lease) -> Outcome:
        return await fetch_robots(self._crawler, lease)

    def _outcome_of(self, request: Request, lease: Lease) -> Outcome:
        return lease.handling.result(outcome_of(request, lease))

    async def _finish(self, running: asyncio.Task[None], reason: str) -> None:
        await running
        if not self._shutdown.error:
            log_remaining_requests(self._parts.store, self._parts.worker.pause if self._worker.is_idle else None)
        self._parts.store.close()
