"""Classifies failed requests by when to retry them. The link store does the retrying."""

from http import HTTPStatus

from scrapy import Request
from scrapy.exceptions import (
    CannotResolveHostError,
    DownloadConnectionRefusedError,
    DownloadFailedError,
    DownloadTimeoutError,
    IgnoreRequest,
)
from scrapy.http import Response

from silkline.fetching.request_meta import SUB_REQUEST, crawl_lease_of, lease_of
from silkline.model import statuses
from silkline.model.fetches import NoPage, Outcome
from silkline.model.links import Retry, State

_TRANSIENT_ERRORS = (CannotResolveHostError, DownloadConnectionRefusedError, DownloadFailedError, DownloadTimeoutError)
_STATUS_PHRASES = {status.value: status.phrase for status in HTTPStatus}


class FailureMiddleware:
    """Turns a response without content, or a network error, into an outcome that says whether and when to retry.

    The user's own requests and direct downloads get the exceptions that Scrapy would give them.
    """

    def process_request(self, request: Request) -> None:
        if lease := lease_of(request):
            lease.handling.outcome = None  # a middleware may be sending it again

    def process_response(self, request: Request, response: Response) -> Response:
        lease, status = lease_of(request), response.status
        if lease and lease.link and lease.link.request:
            lease.handling.outcome = _own_response_outcome(status)
        elif lease and status not in statuses.CONTENT and SUB_REQUEST not in request.meta:
            lease.handling.outcome = _status_outcome(status)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        if isinstance(exception, _TRANSIENT_ERRORS) and crawl_lease_of(request):
            raise NoPage(State.FAILED, str(exception), Retry.SOON)
        if lease := lease_of(request):
            if isinstance(exception, _TRANSIENT_ERRORS):  # Scrapy's RetryMiddleware has given up on an own request
                lease.handling.outcome = Outcome(State.FAILED, str(exception), Retry.NEXT_RUN)
            elif isinstance(exception, NoPage):
                lease.handling.outcome = exception.outcome
        if isinstance(exception, NoPage) and not crawl_lease_of(request):
            is_failure = exception.outcome.state is State.FAILED
            raise (DownloadFailedError if is_failure else IgnoreRequest)(exception.outcome.reason) from None


def _status_outcome(status: int) -> Outcome:
    reason = f"HTTP {status} {_STATUS_PHRASES.get(status, '')}".strip()
    if statuses.is_transient(status):
        return Outcome(State.FAILED, reason, Retry.SOON)
    if status == statuses.PROXY_REFUSED:
        return Outcome(State.FAILED, reason, Retry.NEXT_RUN)
    if status in statuses.FORBIDDEN:  # different headers may be accepted
        return Outcome(State.FAILED, reason, Retry.ON_EDIT)
    return Outcome(State.SKIPPED if status < 300 else State.FAILED, reason)


def _own_response_outcome(status: int) -> Outcome:
    """Return the outcome of an own request. It is never `stored`, which counts pages."""
    if status < 400:
        return Outcome(State.SKIPPED, "the spider's own request, handed to its callback")
    outcome = _status_outcome(status)
    outcome.retry = outcome.retry and Retry.NEXT_RUN  # Scrapy's RetryMiddleware has had its turn
    return outcome
