"""Asking for a page only if it has changed, by its ETag or Last-Modified."""

from http import HTTPStatus

from scrapy import Request
from scrapy.http import Response

from silkline.fetches import NoPage
from silkline.links import State
from silkline.runtime.component import lease_of


class ConditionalMiddleware:
    def process_request(self, request: Request) -> None:
        if check := lease_of(request).check:
            validators = {"If-None-Match": check.etag, "If-Modified-Since": check.last_modified}
            request.headers.update({name: value for name, value in validators.items() if value})

    def process_response(self, request: Request, response: Response) -> Response:
        check = lease_of(request).check
        if response.status == HTTPStatus.NOT_MODIFIED and check and check.digest is not None:
            raise NoPage(State.STORED, "checked, and the site says that it has not changed")
        return response
