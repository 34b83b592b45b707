"""robots.txt, by RFC 9309. The file is fetched under a lease of its own, so that it too keeps the site's pace."""

from scrapy import Request
from scrapy.http import Response

from silkline.fetching.component import SUB_REQUEST, lease_of, redirect_target
from silkline.model import statuses
from silkline.model.fetches import NoPage


class RobotsMiddleware:
    def process_request(self, request: Request) -> None:
        lease = lease_of(request)
        if lease.link and (refusal := lease.robots_refusal()):
            raise NoPage(refusal.state, refusal.reason, refusal.retry)

    def process_response(self, request: Request, response: Response) -> Response:
        missing = lease_of(request).link is None and statuses.means_no_robots_file(response.status)
        if SUB_REQUEST in request.meta and redirect_target(response, lease_of(request).url):
            return response
        return response.replace(status=200, body=b"") if missing else response
