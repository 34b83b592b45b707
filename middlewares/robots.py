"""robots.txt, by RFC 9309. The file is fetched under a lease of its own, so that it too keeps the site's pace."""

from scrapy import Request
from scrapy.http import Response

from silkline import statuses
from silkline.fetches import NoPage
from silkline.links import Retry, State
from silkline.runtime.component import lease_of


class RobotsMiddleware:
    def process_request(self, request: Request) -> None:
        lease = lease_of(request)
        if lease.link is None:
            return
        if lease.rules is None:
            raise NoPage(State.FAILED, str(lease.robots.problem), Retry.NEXT_RUN)
        if not lease.rules.allows(request.url):
            raise NoPage(State.SKIPPED, "robots.txt disallows it", Retry.NEW_ROBOTS)

    def process_response(self, request: Request, response: Response) -> Response:
        """A missing file allows everything, as an empty one does."""
        status = response.status
        missing = not (status in statuses.CONTENT or statuses.may_pass(status) or status == statuses.PROXY_REFUSED)
        return response.replace(status=200, body=b"") if missing and lease_of(request).link is None else response
