"""HTTP redirects. The target becomes a link of its own, so scope, robots rules and the guard all see it."""

from urllib.parse import quote

from scrapy import Request
from scrapy.http import Response

from silkline import statuses
from silkline.fetches import NoPage
from silkline.runtime.component import lease_of
from silkline.urls import parse

_ASCII = bytes(range(128))


class RedirectMiddleware:
    def process_response(self, request: Request, response: Response) -> Response:
        location = response.headers.get("Location") if response.status in statuses.REDIRECT else None
        # Raw bytes are escaped as they are, in whatever encoding the server wrote them.
        if location and (target := parse(quote(location, safe=_ASCII), lease_of(request).url.href)):
            raise NoPage.redirect(f"HTTP {response.status}", target)
        return response
