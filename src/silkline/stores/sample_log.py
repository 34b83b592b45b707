"""A time series of a crawl's totals. Older samples are kept at longer intervals."""

from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, bindparam, delete, func, select

from silkline.stores.statements import upsert
from silkline.stores.tables import samples

_MAX_SAMPLES_READ = 20_000


class ProgressSample(NamedTuple):
    """A crawl's totals at one moment."""

    at: float
    run_began_at: float
    fetches: int  # cumulative over all runs, like the counts below
    harvest_rate: float | None
    states: dict[str, int]
    traffic: dict[str, int]
    recent_harvest_rate: float | None


_OF_CRAWL = samples.c.crawl_id == bindparam("crawl")
_NEWEST = select(*(samples.c[name] for name in ProgressSample._fields)).where(_OF_CRAWL).order_by(samples.c.at.desc())
_LAST = _NEWEST.limit(1)
_SAVE = upsert(samples)
_DELETE_EXPIRED = delete(samples).where(_OF_CRAWL, samples.c.kept_until < bindparam("now"))


class SampleLog:
    """Reads and writes the `samples` table."""

    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._params = {"crawl": crawl}

    def add(self, sample: ProgressSample, kept_for: float) -> None:
        """Save a sample that expires after `kept_for` seconds."""
        row = {"crawl_id": self._params["crawl"], "kept_until": sample.at + kept_for, **sample._asdict()}
        self._connection.execute(_SAVE(self._connection), row)

    def delete_expired(self, now: float) -> None:
        self._connection.execute(_DELETE_EXPIRED, self._params | {"now": now})

    def last(self) -> ProgressSample | None:
        row = self._connection.execute(_LAST, self._params).first()
        return ProgressSample._make(row) if row else None

    def since(self, moment: float) -> list[ProgressSample]:
        """Return the samples from the last one at or before `moment` on, oldest first."""
        before = select(func.max(samples.c.at)).where(_OF_CRAWL, samples.c.at <= moment)
        start = self._connection.execute(before, self._params).scalar() or moment
        return self._oldest_first(_NEWEST.where(samples.c.at >= start))

    def of_run(self, began_at: float) -> list[ProgressSample]:
        """Return the samples of the run that began at `began_at`, oldest first."""
        return self._oldest_first(_NEWEST.where(samples.c.at >= began_at, samples.c.run_began_at == began_at))

    def run_that_reached(self, fetches: int) -> float | None:
        """Return the start time of the run in which the total of fetches reached `fetches`."""
        statement = _LAST.with_only_columns(samples.c.run_began_at).where(samples.c.fetches < fetches)
        return self._connection.execute(statement, self._params).scalar()

    def _oldest_first(self, statement: Select[*tuple[Any, ...]]) -> list[ProgressSample]:
        return list(
            map(ProgressSample._make, self._connection.execute(statement.limit(_MAX_SAMPLES_READ), self._params))
        )[::-1]
