"""What the Scrapy components have in common."""

import asyncio
import logging
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Self, TypeVar
from urllib.parse import quote

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from silkline.errors import SilklineError
from silkline.model import statuses
from silkline.model.fetches import Lease
from silkline.model.urls import Url, parse
from silkline.rules.policy import SitePolicy
from silkline.text import one_line, printable

if TYPE_CHECKING:
    from silkline.schedulers.worker import Worker

LEASE = "silkline_lease"
"""The key of a request's lease in its `meta`."""

CONNECT_TIME = "silkline_connect_time"
"""The key of the seconds that a request took to open a new connection."""

ADDRESSES = "silkline_addresses"
"""The key of the IP addresses that the guard has cleared for a request."""


SUB_REQUEST = "silkline_sub_request"
"""The key that marks a further request of a visit. Whoever made it gets its response, whatever the status or type."""

ANONYMOUS = "silkline_anonymous"
"""The key that marks a request which must carry none of the crawl file's credentials."""

BROWSER = "silkline_browser"
"""The key of a browser's user agent, which then goes before the crawl's."""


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


def is_run_by_cli(crawler: Crawler) -> bool:
    """`silkline crawl` runs without Scrapy's extensions. So it has no feed exports, and prints its own summary."""
    return not crawler.settings["EXTENSIONS_BASE"]


def capacity_of(crawler: Crawler) -> int:
    return crawler.settings.getint("CONCURRENT_REQUESTS") or 1000  # to Scrapy, 0 means no limit


def lease_of(request: Request) -> Lease:
    lease: Lease = request.meta[LEASE]
    return lease


def redirect_target(response: Response, base: Url) -> Url | None:
    location = response.headers.get("Location") if response.status in statuses.REDIRECT else None
    # Raw bytes are escaped as they are, in whatever encoding the server wrote them.
    return parse(quote(location, safe=bytes(range(128))), base.href) if location else None


def header_lists(response: Response) -> dict[str, list[str]]:
    """A response's headers as printable text, with names in lower case."""
    return {
        one_line(name.decode("latin-1").lower()): [one_line(value.decode("utf-8", "replace")) for value in values]
        for name, values in response.headers.items()
    }


_Made = TypeVar("_Made")


def build_or_exit(make: Callable[[], _Made]) -> _Made:
    """`scrapy crawl` would bury a message under a traceback. A program that embeds the crawler gets the exception."""
    try:
        return make()
    except SilklineError as error:
        if "scrapy.cmdline" not in sys.modules:
            raise
        logging.getLogger("silkline").error("%s", printable(str(error)))
        if task := asyncio.current_task():
            task.add_done_callback(asyncio.Task.exception)
        sys.exit(error.exit_status)
