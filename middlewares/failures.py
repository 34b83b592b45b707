"""Which failures are worth another try. The link store does the retrying."""

from http import HTTPStatus

from scrapy import Request
from scrapy.exceptions import (
    CannotResolveHostError,
    DownloadConnectionRefusedError,
    DownloadFailedError,
    DownloadTimeoutError,
)
from scrapy.http import Response

from silkline.fetches import NoPage, Retry
from silkline.links import State

_PASSING_ERRORS = (CannotResolveHostError, DownloadConnectionRefusedError, DownloadFailedError, DownloadTimeoutError)
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


class FailureMiddleware:
    def process_response(self, request: Request, response: Response) -> Response:
        status = response.status
        if status in (200, 203):
            return response
        reason = f"HTTP {status} {_PHRASES.get(status, '')}".strip()
        if status in (202, 408, 425, 429) or status >= 500:
            raise NoPage(State.FAILED, reason, Retry.SOON)
        if status in (401, 403, 407):  # other headers or another proxy may get in
            raise NoPage(State.FAILED, reason, Retry.NEXT_RUN if status == 407 else Retry.ON_EDIT)
        raise NoPage(State.SKIPPED if status < 300 else State.FAILED, reason)

    def process_exception(self, request: Request, exception: Exception) -> None:
        if isinstance(exception, _PASSING_ERRORS):
            raise NoPage(State.FAILED, str(exception), Retry.SOON)
