"""The base class and helpers for building silkline's Scrapy components."""

import asyncio
import inspect
import logging
import sys
from collections.abc import Callable
from typing import Any, Self, TypeVar

from scrapy.crawler import Crawler

from silkline.errors import SilklineError
from silkline.text import printable

DURABLE_SCHEDULER = "silkline.schedulers.durable.DurableRequestScheduler"
UNLIMITED_CAPACITY = 1000  # for a CONCURRENT_REQUESTS of 0, which to Scrapy means no limit

_Built = TypeVar("_Built")


class Component:
    """Base class of the components that need parts of the crawl.

    A constructor lists the collaborators that the component uses, and gets only those.
    Each parameter is filled with the attribute of that name in `CrawlParts` (crawl/assembly.py).
    """

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if crawler.spider is None:  # `scrapy shell` builds the components first
            crawler.spider = crawler.spidercls.from_crawler(crawler)
        return cls.from_parts(parts_of(crawler))

    @classmethod
    def from_parts(cls, parts: object) -> Self:
        return cls(**{name: getattr(parts, name) for name in inspect.signature(cls).parameters})


def parts_of(crawler: Crawler) -> Any:
    """Return the `CrawlParts` of a focused spider's crawler, or None if it has another spider."""
    return getattr(crawler.spider, "_silkline_parts", None)


def build_or_exit(build: Callable[[], _Built]) -> _Built:
    """Call `build`. Under `scrapy crawl`, turn a SilklineError into one log line and an exit status.

    Scrapy would bury the message under a traceback. A program that embeds the crawler gets the exception.
    """
    try:
        return build()
    except SilklineError as error:
        if "scrapy.cmdline" not in sys.modules:
            raise
        logging.getLogger("silkline").error("%s", printable(str(error)))
        if task := asyncio.current_task():
            task.add_done_callback(asyncio.Task.exception)
        sys.exit(error.exit_status)


def is_run_by_cli(crawler: Crawler) -> bool:
    """Return True under `silkline crawl`, which prints its own summary."""
    return crawler.settings.getbool("SILKLINE_CLI")


def capacity_of(crawler: Crawler) -> int:
    """Return the maximum number of requests in flight."""
    return crawler.settings.getint("CONCURRENT_REQUESTS") or UNLIMITED_CAPACITY
