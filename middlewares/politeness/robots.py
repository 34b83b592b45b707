"""robots.txt, by RFC 9309. The file is fetched under its own lease, so that request obeys the site's delay too."""

from collections.abc import AsyncIterator
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.statscollectors import StatsCollector

from silkline.fetching.component import Component
from silkline.fetching.request_meta import lease_of, redirect_target
from silkline.model import statuses
from silkline.model.fetches import Fetch, Lease, NoPage
from silkline.model.links import Edge, Relation, State
from silkline.model.urls import Url, parse


class RobotsMiddleware(Component):
    """Refuses a leased URL that robots.txt disallows."""

    def __init__(self, crawler: Crawler) -> None:
        self._stats = crawler.stats

    def process_request(self, request: Request) -> None:
        if (lease := lease_of(request)) and lease.is_for_robots:
            self._stats.inc_value("robotstxt/request_count")
        elif lease:
            obey_robots(lease, lease.url, self._stats)


class MissingRobotsMiddleware(Component):
    """Turns a missing robots.txt into an empty 200 response, before a middleware of the user's can object to a 404."""

    def __init__(self, crawler: Crawler) -> None:
        self._stats = crawler.stats

    def process_response(self, request: Request, response: Response) -> Response:
        if not ((lease := lease_of(request)) and lease.is_for_robots):
            return response
        self._stats.inc_value("robotstxt/response_count")
        self._stats.inc_value(f"robotstxt/response_status_count/{response.status}")
        is_missing = statuses.means_no_robots_file(response.status) and not redirect_target(response, lease.url)
        return response.replace(status=200, body=b"") if is_missing else response


def obey_robots(lease: Lease, url: Url, stats: StatsCollector) -> None:
    """Raise NoPage unless the lease's robots.txt allows `url`."""
    if refusal := lease.robots_refusal(url):
        stats.inc_value("robotstxt/forbidden", int(refusal.state is State.SKIPPED))
        raise NoPage(refusal.state, refusal.reason, refusal.retry)


class SitemapMiddleware:
    """A spider middleware that adds the sitemaps named in robots.txt to the edges of seeds and home pages.

    robots.txt is not a link, so it cannot have edges of its own.
    """

    async def process_spider_output(self, response: Response, result: AsyncIterator[Any]) -> AsyncIterator[Any]:
        async for output in result:
            if isinstance(output, Fetch) and output.outcome.was_read:
                output.outcome.edges += _sitemap_edges(output.lease)
            yield output


def _sitemap_edges(lease: Lease) -> list[Edge]:
    link, rules = lease.link, lease.rules
    if not (link and rules and (link.depth == 0 or link.url.href == f"{link.url.origin}/")):
        return []
    urls = (parse(written, link.url.origin) for written in rules.sitemaps)
    return [Edge(url, relation=Relation.SITEMAP) for url in urls if url and url.key != link.url.key]
