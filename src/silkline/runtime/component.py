"""What the Scrapy components have in common."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from silkline.fetches import Lease
from silkline.rules.policy import SitePolicy
from silkline.runtime.worker import Worker
from silkline.text import one_line

LEASE = "silkline_lease"
"""The key of a request's lease in its `meta`."""

ADDRESSES = "silkline_addresses"
"""The key of the IP addresses that the guard has cleared for a request."""


class Component:
    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler
        self.worker: Worker = crawler.spider.worker  # type: ignore[union-attr]

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def policy(self, request: Request) -> SitePolicy:
        """The options for the host that is asked."""
        return self.worker.crawl_file.policy(lease_of(request).url.site)


def lease_of(request: Request) -> Lease:
    lease: Lease = request.meta[LEASE]
    return lease


def header_lists(response: Response) -> dict[str, list[str]]:
    """A response's headers as printable text, with names in lower case."""
    return {
        one_line(name.decode("latin-1").lower()): [one_line(value.decode("utf-8", "replace")) for value in values]
        for name, values in response.headers.items()
    }
