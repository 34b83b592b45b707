"""The rate limiters that enforce `limits.rate` across all workers."""

from collections.abc import Mapping

from sqlalchemy import Connection, bindparam, select, update

from silkline.stores.statements import for_dialect
from silkline.stores.tables import rate_clocks

_CATCH_UP_SECONDS = 0.05  # unused time that may still be spent, as no worker wakes exactly on time
_RETRY_SECONDS = 0.005
_MAX_LAG_SECONDS = 5.0  # how far `now` may be behind another worker's, after a wait for locks

_THIS_CLOCK = (rate_clocks.c.crawl_id == bindparam("crawl"), rate_clocks.c.domain == bindparam("name"))
_ADD = for_dialect(lambda insert: insert(rate_clocks).on_conflict_do_nothing())
_LOCK = select(rate_clocks.c.next_at).where(*_THIS_CLOCK).with_for_update(skip_locked=True)
_EXISTS = select(rate_clocks.c.domain).where(*_THIS_CLOCK)
_SAVE = update(rate_clocks).where(*_THIS_CLOCK)


class RateClocks:
    """Tracks when the next request may start under each rate limit.

    Each method takes `rates`, which maps a limit's domain to requests per second, and locks those domains' rows.
    A limit whose row another worker has locked allows no request for the moment, and gets no refund.
    """

    def __init__(self, connection: Connection, crawl: int, now: float) -> None:
        self._connection = connection
        self._crawl = crawl
        self._now = now
        self._next: dict[str, float] = {}
        self._locked_by_others: set[str] = set()

    def free_at(self, rates: Mapping[str, float]) -> float:
        """Return the earliest time at which all these limits allow a request."""
        for domain, rate in rates.items():
            if (
                self._next_at(domain) > self._now + 1 / rate + _MAX_LAG_SECONDS
            ):  # the rate was raised since the last request
                self._set(domain, self._now + 1 / rate)
        return max(map(self._next_at, rates), default=0.0)

    def spend(self, rates: Mapping[str, float]) -> None:
        """Count one request against each limit."""
        for domain, rate in rates.items():
            self._set(domain, max(self._next_at(domain), self._now - _CATCH_UP_SECONDS) + 1 / rate)

    def refund(self, rates: Mapping[str, float]) -> None:
        """Undo `spend` for one request."""
        for domain, rate in rates.items():
            self._set(domain, self._next_at(domain) - 1 / rate)

    def _next_at(self, domain: str) -> float:
        while domain not in self._next:
            next_at = self._connection.execute(_LOCK, {"crawl": self._crawl, "name": domain}).scalar()
            if next_at is not None:
                self._next[domain] = next_at
            elif self._connection.execute(_EXISTS, {"crawl": self._crawl, "name": domain}).first():
                self._next[domain] = self._now + _RETRY_SECONDS
                self._locked_by_others.add(domain)
            else:
                self._connection.execute(_ADD(self._connection), {"crawl_id": self._crawl, "domain": domain})
        return self._next[domain]

    def _set(self, domain: str, next_at: float) -> None:
        if domain in self._locked_by_others:
            return
        self._next[domain] = next_at
        self._connection.execute(_SAVE, {"crawl": self._crawl, "name": domain, "next_at": next_at})
