"""Makes sure that every request goes out under a lease for the URL that is really requested."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from silkline.fetching.component import Component
from silkline.fetching.request_meta import ATTEMPT, Attempt, lease_of, url_of
from silkline.middlewares.politeness.pace import download_from_response
from silkline.middlewares.politeness.robots import obey_robots
from silkline.model.fetches import Download, Fetch, Lease, NoPage, Outcome
from silkline.model.links import State
from silkline.model.urls import MAX_HOST_LENGTH, Url, has_overlong_host


class ConnectionMiddleware(Component):
    """Starts and ends each `Attempt`. It comes after all of the user's middlewares, which may have changed the request.

    A lease is good for one request to its origin. Any other request waits here for a lease of its own: a media
    pipeline's download, a request that a middleware resends, or one that it has moved to another origin.
    """

    def __init__(
        self,
        crawler: Crawler,
        lease_direct: Callable[[Url, Lease | None], Awaitable[Lease]],
        complete: Callable[[Fetch], None],
    ) -> None:
        self._stats = crawler.stats
        self._lease_direct = lease_direct
        self._complete = complete

    async def process_request(self, request: Request) -> None:
        lease, url = lease_of(request), url_of(request)
        if url is None and has_overlong_host(request.url):
            raise NoPage(State.SKIPPED, f"its host has over {MAX_HOST_LENGTH} characters")
        if url is None:
            raise NoPage(State.SKIPPED, "only http and https URLs are fetched")
        if lease is None or lease.is_sent or lease.is_released or lease.url.origin != url.origin:
            lease = await self._lease_direct(url, lease)
            if task := asyncio.current_task():  # a download that is cancelled reaches no `process_exception`
                task.add_done_callback(partial(self._end_if_cancelled, lease))
        request.meta[ATTEMPT] = Attempt(lease, url)
        if lease.is_direct or (lease.link and lease.url.href != url.href):  # RobotsMiddleware has judged the others
            obey_robots(lease, url, self._stats)

    def process_response(self, request: Request, response: Response) -> Response:
        if not self._end_attempt(request) and (lease := lease_of(request)):  # a cache or a middleware answered
            lease.download = download_from_response(request, response)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        self._end_attempt(request, exception.outcome if isinstance(exception, NoPage) else None)

    def _end_attempt(self, request: Request, outcome: Outcome | None = None) -> bool:
        """End the request's attempt. Return False if it has none."""
        attempt: Attempt | None = request.meta.pop(ATTEMPT, None)
        if attempt and attempt.lease.is_direct:
            self._complete(Fetch(attempt.lease, outcome or Outcome(State.SKIPPED, "a direct download")))
            if lease := lease_of(request):
                lease.download = attempt.lease.download or lease.download
        return attempt is not None

    def _end_if_cancelled(self, lease: Lease, task: asyncio.Task[Any]) -> None:
        if task.cancelled():
            lease.download = lease.download or Download(time.monotonic())
            self._complete(Fetch(lease, Outcome(State.SKIPPED, "a direct download, cancelled")))
