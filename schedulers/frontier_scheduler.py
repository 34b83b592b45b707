"""The Scrapy scheduler of a focused crawl."""

import asyncio
import logging
import sys

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider

from silkline.fetching.component import Component
from silkline.fetching.component_errors import ComponentErrors
from silkline.fetching.request_meta import LEASE, url_of
from silkline.fetching.shutdown import FinishReason, Shutdown
from silkline.model.fetches import Lease, Outcome
from silkline.model.links import Retry, State
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.expansion import Expansion
from silkline.rules.seed_survey import SeedSurvey
from silkline.schedulers.lease_scheduler import LeaseScheduler, LeaseSource, RunWorker
from silkline.schedulers.own_requests_in_crawl import OwnRequests, unwrap_errback
from silkline.schedulers.queues.site_health import no_seed_was_fetched
from silkline.schedulers.stored_requests import StoredRequests
from silkline.spiders.reading.link_requests import LinkRequests
from silkline.stores.store import Store

logger = logging.getLogger(__name__)

NO_SEED_FETCHED = "no_seed_fetched"
"""Scrapy's finish reason for a run in which no seed could be fetched."""

_CLOSING_SECONDS = 1.0


class FrontierScheduler(Component, LeaseScheduler):
    """Starts the crawl's links, and stores the requests of the user's callbacks and spider middlewares beside them."""

    def __init__(
        self,
        crawler: Crawler,
        crawl_file: CrawlFile,
        store: Store,
        worker: LeaseSource,
        shutdown: Shutdown,
        run: RunWorker,
        link_requests: LinkRequests,
        expansion: Expansion,
        seeds: SeedSurvey,
        component_errors: ComponentErrors,
        run_id: str,
    ) -> None:
        stored = StoredRequests(crawler, repeats_start_requests=False)
        super().__init__(crawler, worker, shutdown, run, stored)
        self._crawl_file = crawl_file
        self._store = store
        self._seeds = seeds
        self._link_requests = link_requests
        self._own_requests = OwnRequests(crawler, stored, expansion, seeds, component_errors, run_id)
        self._component_errors = component_errors
        self._has_started = False
        # The leases bound the requests in flight. Direct downloads wait inside the downloader, and must not fill it.
        crawler.engine.downloader.total_concurrency = 0
        crawler.signals.connect(self._on_idle, signals.spider_idle)
        crawler.signals.connect(self._on_engine_stopped, signals.engine_stopped)

    def _accept(self, request: Request) -> None:
        url = url_of(request)
        if request.callback == self._link_requests.callback:
            if self._continue(request):
                return
            request.callback = request.errback = None  # a callback has copied its page's request
            request.headers.clear()
        unwrap_errback(request)
        is_typed = not ("redirect_times" in request.meta or "depth" in request.meta)  # no response has led to it
        if url and self._crawl_file.is_scratch and is_typed:
            self._seeds.trust(url.host)
        if url is None or self._crawl_file.is_scratch:  # `scrapy shell` waits for this very object
            request.meta.pop(LEASE, None)
            self._ready.append(request)
        elif candidate := self._own_requests.candidate_for(request, url):
            self._worker.add_link(candidate)

    def _continue(self, request: Request) -> bool:
        """Pass a link's lease on to the request that a downloader middleware has returned in place of the link's."""
        lease, scraping = request.meta.get(LEASE), self._crawler.engine.scraper.slot
        replaced = next((each for each, its_lease in self._started.items() if its_lease is lease), None)
        if not (lease and replaced and scraping) or replaced in scraping.active:
            return False
        del self._started[replaced]
        lease.handling.request_id = id(request)
        self._ready.append(request)
        return True

    def _request_for(self, lease: Lease) -> Request:
        return self._own_requests.restore(lease) if lease.is_own_request else self._link_requests.request_for(lease)

    async def _fetch_robots(self, lease: Lease) -> Outcome:
        return await self._link_requests.fetch_robots(lease)

    def _outcome_of(self, request: Request, lease: Lease) -> Outcome:
        if lease.is_own_request:
            default = Outcome(State.SKIPPED, "the spider's own request, retried or redirected as another")
        else:
            default = Outcome(State.FAILED, "a middleware replaced it by an unrelated request", Retry.NEXT_RUN)
        if (outcome := lease.handling.result(default)).page:
            self._component_errors.record_success()
        return outcome

    def _on_feed_error(self, lease: Lease, error: Exception) -> None:
        self._component_errors.record(lease, error)

    def _poll(self) -> None:
        """Stop the worker when the engine stops. Scrapy sends no signal then, and would wait for every download."""
        super()._poll()
        is_running = self._crawler.engine.running
        if self._shutdown.interrupt.is_set() or (self._has_started and not is_running):
            self._shutdown.stop(FinishReason.INTERRUPTED)
        self._has_started |= is_running

    def _close_reason(self) -> str:
        is_at_limit = not (self._shutdown.error or self._shutdown.interrupt.is_set())
        return NO_SEED_FETCHED if is_at_limit and self._has_no_seed() else super()._close_reason()

    def _on_idle(self) -> None:
        if self._has_no_seed():
            raise CloseSpider(NO_SEED_FETCHED)

    def _has_no_seed(self) -> bool:
        with self._store.read() as transaction:
            return not self._crawl_file.is_scratch and no_seed_was_fetched(transaction)

    async def _finish(self, running: asyncio.Task[None], reason: str) -> None:
        while not running.done() and not self._shutdown.interrupt.is_set():
            await asyncio.wait([running], timeout=0.1)
        await asyncio.wait([running], timeout=_CLOSING_SECONDS)
        if running.cancel() and self._crawl_file.options.plugins.page_sinks:
            logger.warning(
                "The page sinks were not given time to close. Pages that they had buffered are only in the store."
            )
        if reason == NO_SEED_FETCHED:
            with self._store.read() as transaction:
                reasons = transaction.reports.seed_failures(3)
            logger.error("No seed could be fetched. %s", " ".join(f"{url}: {why}." for url, why in reasons))

    def _on_engine_stopped(self) -> None:
        if self._shutdown.error and "scrapy.cmdline" in sys.modules:
            self._crawler.spider = None  # the only sign on which `scrapy crawl` exits with status 1
