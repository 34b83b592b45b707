"""The clocks behind `limits.rate`, shared by all workers."""

from collections.abc import Mapping

from sqlalchemy import Connection, bindparam, select, update

from silkline.stores.statements import for_dialect
from silkline.stores.tables import rate_clocks

_CATCH_UP = 0.05  # seconds of unused rate that may still be spent, as no worker wakes exactly on time
_LAG = 5.0  # by which `now` may be behind another worker's, after a wait for locks

_THIS = (rate_clocks.c.crawl_id == bindparam("crawl"), rate_clocks.c.domain == bindparam("name"))
_ADD = for_dialect(lambda insert: insert(rate_clocks).on_conflict_do_nothing())
_LOCK = select(rate_clocks.c.next_at).where(*_THIS).with_for_update()
_SAVE = update(rate_clocks).where(*_THIS)


class RateClocks:
    """`rates` gives requests a second, by the domain that shares the ceiling."""

    def __init__(self, connection: Connection, crawl: int, now: float) -> None:
        self._connection = connection
        self._crawl = crawl
        self._now = now
        self._next: dict[str, float] = {}

    def free_at(self, rates: Mapping[str, float]) -> float:
        for domain, rate in rates.items():
            if self._next_at(domain) > self._now + 1 / rate + _LAG:  # the rate was raised since the last request
                self._set(domain, self._now + 1 / rate)
        return max(map(self._next_at, rates), default=0.0)

    def spend(self, rates: Mapping[str, float]) -> None:
        for domain, rate in rates.items():
            self._set(domain, max(self._next_at(domain), self._now - _CATCH_UP) + 1 / rate)

    def refund(self, rates: Mapping[str, float]) -> None:
        for domain, rate in rates.items():
            self._set(domain, self._next_at(domain) - 1 / rate)

    def _next_at(self, domain: str) -> float:
        while domain not in self._next:
            next_at = self._connection.execute(_LOCK, {"crawl": self._crawl, "name": domain}).scalar()
            if next_at is None:
                self._connection.execute(_ADD(self._connection), {"crawl_id": self._crawl, "domain": domain})
            else:
                self._next[domain] = next_at
        return self._next[domain]

    def _set(self, domain: str, next_at: float) -> None:
        self._next[domain] = next_at
        self._connection.execute(_SAVE, {"crawl": self._crawl, "name": domain, "next_at": next_at})
