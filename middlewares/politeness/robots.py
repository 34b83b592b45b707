"""robots.txt, by RFC 9309. The file is fetched under its own lease, so that request obeys the site's delay too."""

from collections.abc import AsyncIterator

from scrapy import Request
from scrapy.http import Response

from silkline.fetching.request_meta import SUB_REQUEST, lease_of, redirect_target
from silkline.model import statuses
from silkline.model.fetches import Fetch, NoPage
from silkline.model.links import Edge, Relation
from silkline.model.urls import parse


class RobotsMiddleware:
    """Refuses a request that robots.txt disallows, and turns a missing robots.txt into an empty 200 response."""

    def process_request(self, request: Request) -> None:
        lease = lease_of(request)
        if lease.link and (refusal := lease.robots_refusal()):
            raise NoPage(refusal.state, refusal.reason, refusal.retry)

    def process_response(self, request: Request, response: Response) -> Response:
        missing = lease_of(request).link is None and statuses.means_no_robots_file(response.status)
        if SUB_REQUEST in request.meta and redirect_target(response, lease_of(request).url):
            return response
        return response.replace(status=200, body=b"") if missing else response


class SitemapMiddleware:
    """A spider middleware that adds the sitemaps named in robots.txt to the edges of seeds and home pages.

    robots.txt is not a link, so it cannot have edges of its own.
    """

    async def process_spider_output(self, response: Response, result: AsyncIterator[Fetch]) -> AsyncIterator[Fetch]:
        async for fetch in result:
            link, rules = fetch.lease.link, fetch.lease.rules
            if fetch.was_read and link and rules and (link.depth == 0 or link.url.href == f"{link.url.origin}/"):
                urls = (parse(written, link.url.origin) for written in rules.sitemaps)
                sitemaps = [url for url in urls if url and url.key != link.url.key]
                fetch.outcome.edges += [Edge(url, relation=Relation.SITEMAP) for url in sitemaps]
            yield fetch
