"""Measures each download for its site's pace, and applies Retry-After immediately."""

import asyncio
import time
from email.utils import mktime_tz, parsedate_tz

from scrapy import Request
from scrapy.exceptions import DownloadTimeoutError
from scrapy.http import Response

from silkline.fetching.component import Component
from silkline.fetching.request_meta import ATTEMPT, attempt_of
from silkline.fetching.shutdown import Shutdown
from silkline.model import statuses
from silkline.model.fetches import SILENT_SECONDS, Download, NoPage
from silkline.model.links import Retry, State

_STALE_LEASE_SECONDS = SILENT_SECONDS - 5  # a worker frozen for this long may have lost the lease
_MAX_RETRY_AFTER_SECONDS = 24 * 3600.0
_MAX_DIRECT_HOLD_SECONDS = 300.0


class PaceMiddleware(Component):
    """Records a response's status, latency and Retry-After on the lease that it was sent under.

    A request is requeued unsent if its site is under a Retry-After, or if its lease is stale or released.
    """

    def __init__(self, shutdown: Shutdown) -> None:
        self._shutdown = shutdown
        # Leases that were granted just before a Retry-After reached the link store must not start.
        self._held_until: dict[str, float] = {}

    async def process_request(self, request: Request) -> None:
        lease, now = attempt_of(request).lease, time.monotonic()
        held_for = self._held_until.get(lease.site, 0.0) - now
        if lease.is_direct and held_for > 0:  # it has no queue to go back to
            if held_for > _MAX_DIRECT_HOLD_SECONDS:
                raise NoPage(State.FAILED, "the site sent Retry-After", Retry.NEXT_RUN)
            async with self._shutdown.interruptible():
                await asyncio.sleep(held_for)
        elif not lease.is_direct and (held_for > 0 or lease.is_released or now - lease.granted > _STALE_LEASE_SECONDS):
            raise NoPage.put_back()
        lease.is_sent = True

    def process_response(self, request: Request, response: Response) -> Response:
        if attempt := request.meta.get(ATTEMPT):
            site, download = attempt.lease.site, download_from_response(request, response)
            attempt.lease.download, download.connect_time = download, attempt.connect_time
            if download.retry_after:
                self._held_until = {key: until for key, until in self._held_until.items() if until > download.ended}
                self._held_until[site] = max(download.ended + download.retry_after, self._held_until.get(site, 0.0))
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        if (attempt := request.meta.get(ATTEMPT)) and attempt.lease.is_sent:
            attempt.lease.download = download_from_error(exception)


def download_from_response(request: Request, response: Response) -> Download:
    return Download(
        ended=time.monotonic(),
        status=response.status,
        latency=request.meta.get("download_latency"),
        overloaded=response.status in statuses.OVERLOADED,
        retry_after=retry_after(response) if response.status >= 400 else 0.0,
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
