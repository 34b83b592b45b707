"""What each URL pattern has yielded. Callers open a pattern's site first."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from sqlalchemy import BigInteger, Connection, Row, bindparam, func, select

from silkline.model.url_patterns import PatternKey, PatternStats
from silkline.stores.statements import among, listed, pack, upsert
from silkline.stores.tables import HELD, links, pattern_stats

_COUNTS = [field.name for field in fields(PatternStats)][1:]
_ALL = select(*(pattern_stats.c[name] for name in (*PatternKey._fields, *_COUNTS))).where(
    pattern_stats.c.crawl_id == bindparam("crawl")
)
_BY_ID = _ALL.where(among(pattern_stats.c.id, listed(BigInteger)))
_SAVE = upsert(pattern_stats)
_HELD = select(func.count()).where(
    links.c.crawl_id == pattern_stats.c.crawl_id, links.c.trap == pattern_stats.c.id, HELD
)


class PatternStatsTable:
    """Read in batches, changed in memory, and written by `save`."""

    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl
        self._open: dict[PatternKey, PatternStats] = {}
        self._changed: dict[PatternKey, PatternStats] = {}

    def __getitem__(self, subject: PatternKey) -> PatternStats:
        return self._open[subject]

    def open(self, subjects: Iterable[PatternKey]) -> None:
        if missing := {subject: PatternStats(subject) for subject in subjects if subject not in self._open}:
            self._open |= missing
            named = {"crawl": self._crawl, "batch": pack(subject.id for subject in missing)}
            self._open |= {
                stats.subject: stats for stats in map(_from_row, self._connection.execute(_BY_ID, named).all())
            }

    def changing(self, subject: PatternKey) -> PatternStats:
        """An open tally, which will be saved."""
        return self._changed.setdefault(subject, self._open[subject])

    def save(self) -> None:
        rows = [
            {"crawl_id": self._crawl, "id": stats.subject.id, **stats.subject._asdict()}
            | {name: getattr(stats, name) for name in _COUNTS}
            for stats in self._changed.values()
        ]
        if rows:
            self._connection.execute(_SAVE(self._connection), rows)

    def traps(self) -> list[tuple[PatternStats, int]]:
        """For reports: the patterns that hold links back, and how many. The largest come first."""
        cut = _ALL.add_columns(_HELD.scalar_subquery().label("held")).where(pattern_stats.c.cut_at.is_not(None))
        found = [
            (_from_row(row), row.held) for row in self._connection.execute(cut, {"crawl": self._crawl}) if row.held
        ]
        return sorted(found, key=lambda each: -each[1])

    def by_id(self, id: int) -> PatternStats | None:
        row = self._connection.execute(_BY_ID, {"crawl": self._crawl, "batch": pack([id])}).first()
        return _from_row(row) if row else None


def _from_row(row: Row[*tuple[Any, ...]]) -> PatternStats:
    return PatternStats(PatternKey(*row[:3]), *row[3 : 3 + len(_COUNTS)])
