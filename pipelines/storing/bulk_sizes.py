"""Sizes the relay's requests to what the search server takes, so that large pages hold up no others."""

import time
from collections.abc import Iterator, Sequence

from silkline.stores.stored_pages import StoredPage

_MAX_BYTES = 5_000_000
_GROWTH = 1.25
_BYTES_OF_OTHER_KEYS = 1000
_SET_ASIDE_SECONDS = 5.0


class BulkSizer:
    """Halves the size of requests after one fails, and raises it again as they succeed.

    A 429 need not say whether the server is overloaded or the page too large. So a page that fails alone is not
    refused but set aside: it stays in the outbox, and is tried less often than the others.
    """

    def __init__(self) -> None:
        self.set_aside: set[int] = set()  # link ids
        self._limit: float = _MAX_BYTES
        self._retry_at = 0.0

    def choose(self, claimed: Sequence[int], count: int) -> list[int]:
        """Return the link ids to send now: up to `count`, and now and then as many of those that are set aside."""
        self.set_aside.intersection_update(claimed)
        chosen = [link for link in claimed if link not in self.set_aside][:count]
        if not chosen or time.monotonic() >= self._retry_at:
            self._retry_at = time.monotonic() + _SET_ASIDE_SECONDS
            chosen += [link for link in claimed if link in self.set_aside][:count]
        return chosen

    def split(self, pages: Sequence[StoredPage]) -> Iterator[list[StoredPage]]:
        """Yield the pages of each request, the smallest first. A page over the limit goes alone."""
        batch: list[StoredPage] = []
        size = 0
        for page in sorted(pages, key=lambda page: (page.link.id in self.set_aside, _size_of(page))):
            if batch and size + _size_of(page) > self._limit:
                yield batch
                batch, size = [], 0
            batch.append(page)
            size += _size_of(page)
        if batch:
            yield batch

    def succeeded(self, batch: Sequence[StoredPage]) -> None:
        if 2 * sum(map(_size_of, batch)) > self._limit:  # a small request says nothing about the limit
            self._limit = min(_GROWTH * self._limit, _MAX_BYTES)

    def failed(self, batch: Sequence[StoredPage]) -> None:
        if len(batch) == 1:
            self.set_aside.add(batch[0].link.id)
        else:
            self._limit = sum(map(_size_of, batch)) / 2


def _size_of(stored: StoredPage) -> int:
    return len(stored.page.text) + len(stored.page.body) // 3 + _BYTES_OF_OTHER_KEYS  # the body is sent compressed
