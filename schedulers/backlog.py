"""Buffers completed fetches until they are recorded."""

import time

from silkline.model.fetches import Fetch
from silkline.rules.crawl_file import CrawlFile

_MAX_FETCHES, _MAX_BYTES, _MAX_WAIT_SECONDS = 32, 4_000_000, 0.25


class Backlog:
    """Batches completed fetches into one transaction.

    Much of a transaction's cost is fixed, and a site has few connections. So on a site with no delay, a connection is
    reused at once while its page waits briefly for a batch. Buffered fetches keep their leases, so after a crash they
    are fetched again.
    """

    def __init__(self, crawl_file: CrawlFile) -> None:
        options = crawl_file.options
        # In other crawls, the choice of each link depends on the pages just before it.
        self._may_batch = options.order in ("graded", "breadth") and not (options.topic or options.plugins.link_scorer)
        self._crawl_file = crawl_file
        self.fetches: list[Fetch] = []
        self._first_added_at = 0.0
        self._bytes = 0
        self._is_urgent = False

    def add(self, fetch: Fetch) -> None:
        if not self.fetches:
            self._first_added_at = time.monotonic()
        self.fetches.append(fetch)
        self._bytes += len(fetch.outcome.page.body) if fetch.outcome.page else 0
        self._is_urgent |= not (self._may_batch and self._can_wait(fetch))

    def mark_due(self) -> None:
        """Make the buffered fetches due at once."""
        self._is_urgent = bool(self.fetches)

    def seconds_left(self) -> float:
        """Return the seconds until the batch is due, or infinity if it is empty."""
        if not self.fetches:
            return float("inf")
        is_full = self._is_urgent or len(self.fetches) >= _MAX_FETCHES or self._bytes >= _MAX_BYTES
        return 0.0 if is_full else max(self._first_added_at + _MAX_WAIT_SECONDS - time.monotonic(), 0.0)

    def take_if_due(self) -> list[Fetch]:
        if self.seconds_left():
            return []
        due, self.fetches, self._bytes, self._is_urgent = self.fetches, [], 0, False
        return due

    def _can_wait(self, fetch: Fetch) -> bool:
        """Return True if recording the fetch would not change when or how its site is next requested."""
        lease, page, download = fetch.lease, fetch.outcome.page, fetch.lease.download
        if not (page and download) or page.labels or lease.check or lease.delay or lease.slowdown:
            return False
        affects_site = download.overloaded or download.retry_after or download.cookies_set or download.cookies_removed
        return not (affects_site or self._crawl_file.policy(lease.site).limits.pages_per_site)
