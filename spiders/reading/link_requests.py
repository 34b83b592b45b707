"""Turns a lease into a Scrapy request, and the response to it or its failure into an outcome."""

import logging
import time
from collections.abc import AsyncIterator

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest, StopDownload
from scrapy.http import Response
from scrapy.spidermiddlewares.httperror import HttpError
from twisted.python.failure import Failure

from silkline.errors import describe
from silkline.fetching.component_errors import ComponentErrors, culprit
from silkline.fetching.request_meta import CRAWL_REQUEST_META, LEASE, header_lists
from silkline.model.fetches import Download, Fetch, Lease, NoPage, Outcome, RobotsFile
from silkline.model.links import Link, ReasonCode, Retry, State
from silkline.model.robots_txt import RobotsRules
from silkline.model.urls import parse
from silkline.spiders.reading.responses import ResponseReader

logger = logging.getLogger(__name__)


class LinkRequests:
    """Builds the requests for the crawl's links, and has their callback and errback."""

    def __init__(self, crawler: Crawler, reader: ResponseReader, component_errors: ComponentErrors) -> None:
        self._crawler = crawler
        self._reader = reader
        self._component_errors = component_errors

    def request_for(self, lease: Lease) -> Request:
        meta = {LEASE: lease, "depth": lease.link.depth or 0 if lease.link else 0, **CRAWL_REQUEST_META}
        return Request(lease.url.href, self.callback, errback=self.errback, meta=meta, dont_filter=True)

    def callback(self, response: Response) -> AsyncIterator[Fetch]:
        return self.read(response.meta[LEASE], response)

    def errback(self, failure: Failure) -> Failure | None:
        if isinstance(failure.value, HttpError):  # it has its outcome. Scrapy logs and counts it
            return failure
        lease = failure.request.meta[LEASE]  # type: ignore[attr-defined]
        assert failure.value
        lease.handling.outcome = self.outcome_of_error(lease, failure.value)
        return None

    async def read(self, lease: Lease, response: Response) -> AsyncIterator[Fetch]:
        """Yield the response as a `Fetch` for silkline's spider middlewares, unless its status has ended the fetch."""
        if lease.handling.outcome is None:
            try:
                outcome = await self._reader.read(lease, header_lists(response), response.body)
            except Exception as error:
                outcome = Outcome.of_error(error, lease)
            yield Fetch(lease, outcome)

    async def read_unleased(self, response: Response) -> AsyncIterator[Fetch]:
        """Like `read`, for a response that is no link's. The lease has no connection, so frames wait for their own."""
        url = parse(response.url)
        assert url
        lease = Lease(
            token=0,
            url=url,
            delay=0.0,
            slowdown=0.0,
            robots=RobotsFile(url.origin, 0.0),
            rules=RobotsRules(b"", ""),  # each sub-request's own lease has the real ones
            link=Link(0, url, State.FETCHING, depth=0),
            is_released=True,
            download=Download(time.monotonic(), response.status),
        )
        async for fetch in self.read(lease, response):
            if not fetch.outcome.page:
                logger.info("%s gives no page: %s.", url.href, fetch.outcome.reason)
            yield fetch

    async def fetch_robots(self, lease: Lease) -> Outcome:
        """Fetch robots.txt through the downloader middlewares alone, as Scrapy does."""
        try:
            response = await self._crawler.engine.download_async(self.request_for(lease))
        except Exception as error:
            return self.outcome_of_error(lease, error)
        return lease.handling.outcome or Outcome.robots_read(response.body)

    def outcome_of_error(self, lease: Lease, error: BaseException) -> Outcome:
        """Return the outcome of a request that raised in a middleware or in the download handler."""
        if isinstance(error, IgnoreRequest | StopDownload):
            reason = f"{culprit(error) or 'a Scrapy component'} ignored it: {describe(error)}"
            return Outcome(State.SKIPPED, reason, Retry.ON_EDIT, code=ReasonCode.DROPPED)
        if not isinstance(error, NoPage):
            self._component_errors.log_and_record(lease, error)
        return lease.handling.result(Outcome.of_error(error, lease))
