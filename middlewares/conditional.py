"""Conditional requests, by ETag or Last-Modified."""

from http import HTTPStatus

from scrapy import Request
from scrapy.http import Response

from silkline.fetching.request_meta import page_lease_of
from silkline.model.fetches import NoPage
from silkline.model.links import State


class ConditionalMiddleware:
    """Adds If-None-Match and If-Modified-Since to a revisit, and records a 304 response as unchanged."""

    def process_request(self, request: Request) -> None:
        if (lease := page_lease_of(request)) and (check := lease.check):
            validators = {"If-None-Match": check.etag, "If-Modified-Since": check.last_modified}
            request.headers.update({name: value for name, value in validators.items() if value})

    def process_response(self, request: Request, response: Response) -> Response:
        lease = page_lease_of(request) if response.status == HTTPStatus.NOT_MODIFIED else None
        if lease and (check := lease.check) and (link := lease.link):
            if check.digest is not None:
                raise NoPage(State.STORED, "checked, and the site says that it has not changed")
            if link.state is State.SKIPPED and link.is_index:
                raise NoPage(State.SKIPPED, "a sitemap or feed, which the site says has not changed")
        return response
