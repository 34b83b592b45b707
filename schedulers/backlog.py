"""Fetches that have ended and are still to be recorded."""

import time

from silkline.model.fetches import Fetch
from silkline.rules.crawl_file import CrawlFile

_MOST_FETCHES, _MOST_BYTES, _LONGEST_WAIT = 32, 4_000_000, 0.25


class Backlog:
    """Much of a transaction's cost is the same however many fetches it records, and a site has few connections.

    So where a site is asked without a delay, its connections are used again at once, and plain pages wait a moment
    for company. They keep their leases meanwhile: after a crash they are fetched again.
    """

    def __init__(self, crawl_file: CrawlFile) -> None:
        options = crawl_file.options
        # Otherwise the choice of each link depends on the pages just before it.
        self._may_gather = options.order in ("graded", "breadth") and not (options.topic or options.plugins.link_scorer)
        self._crawl_file = crawl_file
        self.fetches: list[Fetch] = []
        self._since = 0.0
        self._bytes = 0
        self._is_urgent = False

    def add(self, fetch: Fetch) -> None:
        if not self.fetches:
            self._since = time.monotonic()
        self.fetches.append(fetch)
        self._bytes += len(fetch.outcome.page.body) if fetch.outcome.page else 0
        self._is_urgent |= not (self._may_gather and self._is_plain(fetch))

    def hurry(self) -> None:
        self._is_urgent = bool(self.fetches)

    def seconds_left(self) -> float:
        if not self.fetches:
            return float("inf")
        is_full = self._is_urgent or len(self.fetches) >= _MOST_FETCHES or self._bytes >= _MOST_BYTES
        return 0.0 if is_full else max(self._since + _LONGEST_WAIT - time.monotonic(), 0.0)

    def take_if_due(self) -> list[Fetch]:
        if self.seconds_left():
            return []
        due, self.fetches, self._bytes, self._is_urgent = self.fetches, [], 0, False
        return due

    def _is_plain(self, fetch: Fetch) -> bool:
        """Whether recording it would change nothing about when, or how, its site is next asked."""
        lease, page, download = fetch.lease, fetch.outcome.page, fetch.lease.download
        if not (page and download) or page.labels or lease.check or lease.delay or lease.slowdown:
            return False
        has_news = download.overloaded or download.retry_after or download.cookies_set or download.cookies_removed
        return not (has_news or self._crawl_file.policy(lease.site).limits.pages_per_site)
