"""Politeness for a Scrapy project's own requests, under the durable scheduler."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest, NotConfigured
from scrapy.http import Response

from silkline.fetching.component import DURABLE_SCHEDULER
from silkline.fetching.request_meta import ROBOTS_CHECKED, lease_of
from silkline.middlewares.politeness import pace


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
        lease, is_to_be_checked = lease_of(request), request.meta.get("dont_obey_robotstxt") == ROBOTS_CHECKED
        if lease and is_to_be_checked and (refusal := lease.robots_refusal()):
            raise IgnoreRequest(refusal.reason)  # errbacks get the same from Scrapy's robots middleware

    def process_response(self, request: Request, response: Response) -> Response:
        if (lease := lease_of(request)) and "download_latency" in request.meta:  # a cached response has none
            lease.is_sent, lease.download = True, pace.download_from_response(request, response)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        if (lease := lease_of(request)) and not isinstance(exception, IgnoreRequest):
            lease.is_sent, lease.download = True, pace.download_from_error(exception)
