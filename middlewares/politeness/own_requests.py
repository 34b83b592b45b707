"""Politeness for a Scrapy project's own requests, under the durable scheduler."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest, NotConfigured
from scrapy.http import Response

from silkline.fetching.component import DURABLE_SCHEDULER
from silkline.fetching.request_meta import LEASE, ROBOTS_CHECKED
from silkline.middlewares.politeness import pace
from silkline.model.fetches import Lease


class OwnRequestMiddleware:
    """Drops a request that robots.txt disallows, and records each download's status and latency on its lease.

    Requests that bypass the scheduler, as those of media pipelines do, have no lease and pass unchanged.
    """

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if crawler.settings["SCHEDULER"] != DURABLE_SCHEDULER:
            raise NotConfigured
        return cls()

    def process_request(self, request: Request) -> None:
        lease: Lease | None = request.meta.get(LEASE)
        if (
            lease
            and lease.link
            and request.meta.get("dont_obey_robotstxt") == ROBOTS_CHECKED
            and (refusal := lease.robots_refusal())
        ):
            raise IgnoreRequest(refusal.reason)  # errbacks get the same from Scrapy's robots middleware

    def process_response(self, request: Request, response: Response) -> Response:
        if LEASE in request.meta and "download_latency" in request.meta:  # a cached response cost the site nothing
            request.meta[LEASE].download = pace.download_from_response(request, response)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        if LEASE in request.meta and not isinstance(exception, IgnoreRequest):
            request.meta[LEASE].download = pace.download_from_error(exception)
