"""Classifies failed requests by when to retry them. The link store does the retrying."""

from http import HTTPStatus

from scrapy import Request
from scrapy.exceptions import (
    CannotResolveHostError,
    DownloadConnectionRefusedError,
    DownloadFailedError,
    DownloadTimeoutError,
)
from scrapy.http import Response

from silkline.fetching.request_meta import SUB_REQUEST
from silkline.model import statuses
from silkline.model.fetches import NoPage
from silkline.model.links import Retry, State

_TRANSIENT_ERRORS = (CannotResolveHostError, DownloadConnectionRefusedError, DownloadFailedError, DownloadTimeoutError)
_STATUS_PHRASES = {status.value: status.phrase for status in HTTPStatus}


class FailureMiddleware:
    """Turns a response without content, or a network error, into an outcome that says whether and when to retry."""

    def process_response(self, request: Request, response: Response) -> Response:
        status = response.status
        if status in statuses.CONTENT or SUB_REQUEST in request.meta:
            return response
        reason = f"HTTP {status} {_STATUS_PHRASES.get(status, '')}".strip()
        if statuses.is_transient(status):
            raise NoPage(State.FAILED, reason, Retry.SOON)
        if status == statuses.PROXY_REFUSED:
            raise NoPage(State.FAILED, reason, Retry.NEXT_RUN)
        if status in statuses.FORBIDDEN:  # different headers may be accepted
            raise NoPage(State.FAILED, reason, Retry.ON_EDIT)
        raise NoPage(State.SKIPPED if status < 300 else State.FAILED, reason)

    def process_exception(self, request: Request, exception: Exception) -> None:
        if isinstance(exception, _TRANSIENT_ERRORS):
            raise NoPage(State.FAILED, str(exception), Retry.SOON)
