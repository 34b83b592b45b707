"""Notes how each request went, for its site's pace, and honours Retry-After from the instant it arrives."""

import time

from scrapy import Request
from scrapy.http import Response

from silkline.fetches import NoPage
from silkline.runtime.cluster.liveness import SILENT_SECONDS
from silkline.runtime.fetching import visits
from silkline.runtime.fetching.component import lease_of

_STALE_AFTER = SILENT_SECONDS - 5  # a worker that was frozen for so long may have lost the lease to another
_SENT = "silkline_sent"


class PaceMiddleware:
    def __init__(self) -> None:
        # Leases that were granted just before a Retry-After reached the link store must not start.
        self._held_until: dict[str, float] = {}

    def process_request(self, request: Request) -> None:
        lease, now = lease_of(request), time.monotonic()
        if self._held_until.get(lease.site, 0.0) > now or now - lease.granted > _STALE_AFTER:
            raise NoPage.put_back()
        request.meta[_SENT] = True

    def process_response(self, request: Request, response: Response) -> Response:
        lease = lease_of(request)
        lease.visit = visit = visits.answered(request, response)
        if visit.retry_after:
            self._held_until = {site: until for site, until in self._held_until.items() if until > visit.ended}
            self._held_until[lease.site] = max(visit.ended + visit.retry_after, self._held_until.get(lease.site, 0.0))
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        if request.meta.get(_SENT):
            lease_of(request).visit = visits.unanswered(exception)
