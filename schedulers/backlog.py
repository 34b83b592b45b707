"""Buffers ended fetches until they are committed."""

import time
from math import inf

from silkline.model.fetches import Fetch
from silkline.rules.crawl_file import CrawlFile

_MAX_FETCHES, _MAX_BYTES = 32, 4_000_000
_WAIT_SECONDS, _MAX_WAIT_SECONDS = 0.25, 1.0
_SHARE_OF_DELAY = 0.8
_PAGES_PER_UNSEEN_PAGE = 25  # of a focused crawl, which may choose links without having learnt from its latest pages


class Backlog:
    """Batches fetches into one transaction, since much of a transaction's cost is fixed.

    A fetch's site is updated at once, which frees its connection. The rest may wait while the site's delay runs, and a
    page may wait briefly in any case. Buffered fetches keep their leases, so after a crash they are fetched again.
    """

    def __init__(self, crawl_file: CrawlFile, *, is_embedded: bool) -> None:
        options = crawl_file.options
        self._page_wait = _WAIT_SECONDS if is_embedded else _MAX_WAIT_SECONDS  # a server's transactions cost more
        self._is_order_strict = options.order not in ("graded", "breadth")
        self._is_focused = bool(options.topic or options.plugins.link_scorer)
        self._crawl_file = crawl_file
        self._fetches: list[tuple[Fetch, float]] = []  # each with its deadline
        self._count = 0

    def __len__(self) -> int:
        return len(self._fetches)

    @property
    def fetches(self) -> list[Fetch]:
        return [fetch for fetch, _ in self._fetches]

    def add(self, fetch: Fetch) -> None:
        self._count += 1
        self._fetches.append((fetch, time.monotonic() + self._seconds_to_wait(fetch)))

    def mark_due(self, *, within_delay: bool = False) -> None:
        """Make the fetches due at once, or with `within_delay` before their sites may be asked again."""

        def due_at(delay: float) -> float:
            return time.monotonic() + _SHARE_OF_DELAY * delay if within_delay and delay >= _WAIT_SECONDS else 0.0

        self._fetches = [(fetch, min(deadline, due_at(fetch.lease.delay))) for fetch, deadline in self._fetches]

    def seconds_left(self) -> float:
        """Return the seconds until the batch is due, or infinity if nothing is to be committed."""
        with_links = [(fetch, deadline) for fetch, deadline in self._fetches if fetch.lease.link]
        size = sum(len(fetch.outcome.page.body) for fetch, _ in with_links if fetch.outcome.page)
        if len(with_links) >= _MAX_FETCHES or size >= _MAX_BYTES:
            return 0.0
        return max(min((deadline for _, deadline in with_links), default=inf) - time.monotonic(), 0.0)

    def drop_finished(self) -> None:
        """Drop the fetches that have no link, once their sites are updated. They need no commit."""
        self._fetches = [each for each in self._fetches if each[0].lease.link or not each[0].is_site_updated]

    def take_if_due(self, *, only_with_updated_sites: bool) -> list[Fetch]:
        """Remove and return the fetches to commit now."""
        if self.seconds_left():
            return []
        due, left = [], []
        for fetch, deadline in self._fetches:
            if fetch.lease.link and (fetch.is_site_updated or not only_with_updated_sites):
                due.append(fetch)
            else:
                left.append((fetch, deadline))
        self._fetches = left
        return due

    def _seconds_to_wait(self, fetch: Fetch) -> float:
        lease, page = fetch.lease, fetch.outcome.page
        if not lease.is_sent or fetch.outcome.barrier or fetch.outcome.retry or lease.is_own_request:
            return 0.0
        during_delay = min(_SHARE_OF_DELAY * lease.delay, _MAX_WAIT_SECONDS)
        is_plain = page and not (
            page.labels or lease.check or self._crawl_file.policy(lease.site).limits.pages_per_site
        )
        would_misguide = self._is_focused and len(self._fetches) >= self._count // _PAGES_PER_UNSEEN_PAGE
        if not is_plain or self._is_order_strict or would_misguide:
            return during_delay
        return max(during_delay, self._page_wait)
