"""Decides what becomes of a request that the user's code makes during a focused crawl."""

import logging
from collections.abc import AsyncIterator, Callable
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError, DownloadFailedError, IgnoreRequest
from twisted.python.failure import Failure

from silkline.fetching.component_errors import ComponentErrors
from silkline.fetching.request_meta import CRAWL_REQUEST_META, DUPLICATE_SCOPE, LEASE, PARENT, outputs_of, set_parent
from silkline.model.fetches import RETRY_WAITS, Lease, NoPage, Outcome
from silkline.model.links import Edge, LinkCandidate, Retry, State
from silkline.model.urls import Url
from silkline.rules.expansion import Expansion
from silkline.rules.seed_survey import SeedSurvey
from silkline.schedulers.stored_requests import StoredRequests, is_start_request

logger = logging.getLogger(__name__)

_AHEAD_OF_LINKS = -(2**29)  # so that what a page has begun is finished before more pages are fetched
_MAX_PRIORITY = 2**28


class OwnRequests:
    """Stores a request that has a callback. One without becomes a link, or a seed if it comes from `start()`."""

    def __init__(
        self,
        crawler: Crawler,
        stored: StoredRequests,
        expansion: Expansion,
        seeds: SeedSurvey,
        component_errors: ComponentErrors,
        run_id: str,
    ) -> None:
        self._spider: Any = crawler.spider
        self._has_own_parse = not crawler.spidercls.parse.__module__.startswith("silkline.")
        self._stored = stored
        self._expansion = expansion
        self._seeds = seeds
        self._component_errors = component_errors
        self._run_id = run_id
        self._has_warned = False

    def candidate_for(self, request: Request, url: Url) -> LinkCandidate | None:
        """Return the row to store for the request, or None if it has become an edge of its parent."""
        earlier: Lease | None = request.meta.get(LEASE)  # of the request that it retries, or whose `meta` it copies
        parent: Lease | None = request.meta.get(PARENT)
        if earlier and earlier.link and not earlier.link.request:
            for key in (*CRAWL_REQUEST_META, "download_maxsize"):
                request.meta.pop(key, None)
        if is_start_request(request):
            request.meta[DUPLICATE_SCOPE] = self._run_id
            self._seeds.trust(url.host)
        if not self._is_link(request):
            source = parent or earlier
            depth = (source.link.depth or 0) + bool(parent) if source and source.link else 1
            priority = _AHEAD_OF_LINKS - max(min(request.priority, _MAX_PRIORITY), -_MAX_PRIORITY)
            return self._stored.candidate_for(request, url, depth=depth, priority=priority)
        if parent and (outcome := parent.handling.outcome):
            if all(edge.url.key != url.key for edge in outcome.edges):
                outcome.edges.append(Edge(url))
            return None
        if is_start_request(request):
            return LinkCandidate(url, self._expansion.judge_seed(url), depth=0, priority=-1)
        return LinkCandidate(url, self._expansion.judge_added(url), depth=1, priority=-1)

    def restore(self, lease: Lease) -> Request:
        """Return a leased own request. Raise NoPage if it cannot be had."""
        request = self._stored.restore(lease)
        request.errback = _Errback(request.errback, self._component_errors)
        return request

    def _is_link(self, request: Request) -> bool:
        if request.callback not in (None, self._spider.parse) or self._has_own_parse:
            return False
        has_headers = not set(request.headers) <= {b"Referer"}
        if request.method == "GET" and not (request.body or request.cookies or request.errback or has_headers):
            return True
        if not self._has_warned:
            self._has_warned = True
            logger.warning(
                "%s has no callback, but only a plain GET can become a link of the crawl. Its page reaches the "
                "pipelines, and is not stored. Others like it are not reported.",
                request,
            )
        return False


def unwrap_errback(request: Request) -> None:
    """Give the retry, redirect or copy of a leased request the user's errback, since it does not share that lease."""
    if isinstance(request.errback, _Errback):
        request.errback = request.errback.own


class _Errback:
    """Wraps an own request's errback, which may be None, to record why the request failed."""

    def __init__(self, own: Callable[[Failure], Any] | None, component_errors: ComponentErrors) -> None:
        self.own = own
        self._component_errors = component_errors

    def __call__(self, failure: Failure) -> Any:
        request: Request = failure.request  # type: ignore[attr-defined]
        handling, error = (lease := request.meta[LEASE]).handling, failure.value
        assert error
        if isinstance(error, NoPage):  # raised on its response: the login has expired
            handling.outcome = error.outcome
        if handling.outcome and _will_be_sent_again(lease, handling.outcome):
            return None
        if isinstance(error, DownloadCancelledError | DownloadFailedError):
            handling.outcome = handling.outcome or Outcome(State.FAILED, str(error), Retry.NEXT_RUN)
        elif isinstance(error, IgnoreRequest):
            handling.outcome = handling.outcome or Outcome(State.SKIPPED, f"it was ignored: {error}")
        elif not (handling.outcome and handling.outcome.state is State.FAILED):
            self._component_errors.log_and_record(lease, error)
            handling.outcome = handling.result(Outcome(State.FAILED, ""))
            if not self.own:
                return None
        result = self.own(failure) if self.own else failure
        return result if isinstance(result, Failure) else _with_parent(result, request)


def _will_be_sent_again(lease: Lease, outcome: Outcome) -> bool:
    has_tries_left = lease.link is not None and lease.link.attempts < len(RETRY_WAITS)
    return outcome.state is State.QUEUED or (outcome.retry is Retry.SOON and has_tries_left)


async def _with_parent(result: Any, parent: Request) -> AsyncIterator[Any]:
    """After a failed download, an errback's output passes no spider middleware."""
    async for output in outputs_of(result):
        if isinstance(output, Request):
            set_parent(output, parent)
        yield output
