"""HTTP redirects."""

from scrapy import Request
from scrapy.http import Response

from silkline.fetching.request_meta import SUB_REQUEST, crawl_lease_of, redirect_target
from silkline.model.fetches import NoPage


class RedirectMiddleware:
    """Ends a fetch at a redirect, and records the target as a new link.

    The target is then subject to scope, robots rules and the address guard, like any other link.
    Scrapy's RedirectMiddleware handles the user's own requests.
    """

    def process_response(self, request: Request, response: Response) -> Response:
        lease = None if SUB_REQUEST in request.meta else crawl_lease_of(request)
        if lease and (target := redirect_target(response, lease.url)):
            raise NoPage.redirect(f"HTTP {response.status}", target)
        return response
