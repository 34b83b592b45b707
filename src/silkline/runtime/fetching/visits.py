"""What a response or a failure shows of its site's capacity."""

import time
from email.utils import mktime_tz, parsedate_tz

from scrapy import Request
from scrapy.exceptions import DownloadTimeoutError
from scrapy.http import Response

from silkline import statuses
from silkline.fetches import Visit
from silkline.runtime.fetching.component import CONNECT_TIME

_LONGEST_RETRY_AFTER = 24 * 3600.0


def answered(request: Request, response: Response) -> Visit:
    return Visit(
        ended=time.monotonic(),
        status=response.status,
        latency=request.meta.get("download_latency"),
        strained=response.status in statuses.OVERLOADED,
        retry_after=retry_after(response) if response.status >= 400 else 0.0,
        connect_time=request.meta.get(CONNECT_TIME),
    )


def unanswered(exception: Exception) -> Visit:
    return Visit(time.monotonic(), strained=isinstance(exception, DownloadTimeoutError))


def retry_after(response: Response) -> float:
    """Seconds. A date is read against the response's own Date, since the site's clock may be off."""
    value = (response.headers.get("Retry-After") or b"").decode("latin-1").strip()
    try:
        seconds = float(value)
    except ValueError:
        sent = _timestamp((response.headers.get("Date") or b"").decode("latin-1")) or time.time()
        seconds = (_timestamp(value) or sent) - sent
    return min(seconds, _LONGEST_RETRY_AFTER) if seconds > 0 else 0.0


def _timestamp(http_date: str) -> float | None:
    try:
        parts = parsedate_tz(http_date)
        return mktime_tz(parts) if parts else None
    except (ValueError, OverflowError):
        return None
