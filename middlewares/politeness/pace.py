"""Measures each download for its site's pace, and applies Retry-After immediately."""

import time
from email.utils import mktime_tz, parsedate_tz

from scrapy import Request
from scrapy.exceptions import DownloadTimeoutError
from scrapy.http import Response

from silkline.fetching.request_meta import CONNECT_TIME, lease_of
from silkline.model import statuses
from silkline.model.fetches import SILENT_SECONDS, Download, NoPage

_STALE_LEASE_SECONDS = SILENT_SECONDS - 5  # a worker frozen for this long may have lost the lease
_MAX_RETRY_AFTER_SECONDS = 24 * 3600.0
_SENT = "silkline_sent"


class PaceMiddleware:
    """Records a response's status, latency and Retry-After on its lease.

    A request is requeued unsent if its site is under a Retry-After, or if its lease is stale.
    """

    def __init__(self) -> None:
        # Leases that were granted just before a Retry-After reached the link store must not start.
        self._held_until: dict[str, float] = {}

    def process_request(self, request: Request) -> None:
        lease, now = lease_of(request), time.monotonic()
        if self._held_until.get(lease.site, 0.0) > now or now - lease.granted > _STALE_LEASE_SECONDS:
            raise NoPage.put_back()
        request.meta[_SENT] = True

    def process_response(self, request: Request, response: Response) -> Response:
        lease = lease_of(request)
        lease.download = download = download_from_response(request, response)
        if download.retry_after:
            self._held_until = {site: until for site, until in self._held_until.items() if until > download.ended}
            self._held_until[lease.site] = max(
                download.ended + download.retry_after, self._held_until.get(lease.site, 0.0)
            )
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        if request.meta.get(_SENT):
            lease_of(request).download = download_from_error(exception)


def download_from_response(request: Request, response: Response) -> Download:
    return Download(
        ended=time.monotonic(),
        status=response.status,
        latency=request.meta.get("download_latency"),
        overloaded=response.status in statuses.OVERLOADED,
        retry_after=retry_after(response) if response.status >= 400 else 0.0,
        connect_time=request.meta.get(CONNECT_TIME),
    )


def download_from_error(exception: Exception) -> Download:
    return Download(time.monotonic(), overloaded=isinstance(exception, DownloadTimeoutError))


def retry_after(response: Response) -> float:
    """Return Retry-After in seconds. A date is compared with the response's Date, as the site's clock may be off."""
    value = (response.headers.get("Retry-After") or b"").decode("latin-1").strip()
    try:
        seconds = float(value)
    except ValueError:
        sent = _timestamp((response.headers.get("Date") or b"").decode("latin-1")) or time.time()
        seconds = (_timestamp(value) or sent) - sent
    return min(seconds, _MAX_RETRY_AFTER_SECONDS) if seconds > 0 else 0.0


def _timestamp(http_date: str) -> float | None:
    try:
        parts = parsedate_tz(http_date)
        return mktime_tz(parts) if parts else None
    except (ValueError, OverflowError):
        return None
