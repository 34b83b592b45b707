"""A crawl's totals as they stood at moments of its past. Older ones are kept further apart."""

from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, bindparam, delete, func, select

from silkline.stores.statements import upsert
from silkline.stores.tables import samples

_MOST_READ = 20_000


class Sample(NamedTuple):
    at: float
    run_began_at: float
    fetches: int  # like the counts below, since the crawl's first run
    harvest_rate: float | None
    states: dict[str, int]
    traffic: dict[str, int]
    recent_harvest_rate: float | None


_OF_CRAWL = samples.c.crawl_id == bindparam("crawl")
_NEWEST = select(*(samples.c[name] for name in Sample._fields)).where(_OF_CRAWL).order_by(samples.c.at.desc())
_LAST = _NEWEST.limit(1)
_SAVE = upsert(samples)
_FORGET = delete(samples).where(_OF_CRAWL, samples.c.kept_until < bindparam("now"))


class SampleLog:
    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._this = {"crawl": crawl}

    def add(self, sample: Sample, kept_for: float) -> None:
        row = {"crawl_id": self._this["crawl"], "kept_until": sample.at + kept_for, **sample._asdict()}
        self._connection.execute(_SAVE(self._connection), row)

    def forget_expired(self, now: float) -> None:
        self._connection.execute(_FORGET, self._this | {"now": now})

    def last(self) -> Sample | None:
        row = self._connection.execute(_LAST, self._this).first()
        return Sample._make(row) if row else None

    def since(self, moment: float) -> list[Sample]:
        """Oldest first, from the last one before `moment`."""
        before = select(func.max(samples.c.at)).where(_OF_CRAWL, samples.c.at <= moment)
        start = self._connection.execute(before, self._this).scalar() or moment
        return self._oldest_first(_NEWEST.where(samples.c.at >= start))

    def of_run(self, began_at: float) -> list[Sample]:
        return self._oldest_first(_NEWEST.where(samples.c.at >= began_at, samples.c.run_began_at == began_at))

    def run_that_reached(self, fetches: int) -> float | None:
        """When the run began in which the count of fetches got this far."""
        statement = _LAST.with_only_columns(samples.c.run_began_at).where(samples.c.fetches < fetches)
        return self._connection.execute(statement, self._this).scalar()

    def _oldest_first(self, statement: Select[*tuple[Any, ...]]) -> list[Sample]:
        return list(map(Sample._make, self._connection.execute(statement.limit(_MOST_READ), self._this)))[::-1]
