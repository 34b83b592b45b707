"""What each URL pattern has yielded. Callers open a pattern's site first."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from sqlalchemy import BigInteger, Connection, Row, bindparam, func, select

from silkline.stores.schema import HELD, links, tallies
from silkline.stores.statements import among, listed, pack, upsert
from silkline.yields import Subject, Tally

_COUNTS = [field.name for field in fields(Tally)][1:]
_ALL = select(*(tallies.c[name] for name in (*Subject._fields, *_COUNTS))).where(
    tallies.c.crawl_id == bindparam("crawl")
)
_BY_ID = _ALL.where(among(tallies.c.id, listed(BigInteger)))
_SAVE = upsert(tallies)
_HELD = select(func.count()).where(links.c.crawl_id == tallies.c.crawl_id, links.c.trap == tallies.c.id, HELD)


class TallyBook:
    """Read in batches, changed in memory, and written by `save`."""

    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl
        self._open: dict[Subject, Tally] = {}
        self._changed: dict[Subject, Tally] = {}

    def __getitem__(self, subject: Subject) -> Tally:
        return self._open[subject]

    def open(self, subjects: Iterable[Subject]) -> None:
        if missing := {subject: Tally(subject) for subject in subjects if subject not in self._open}:
            self._open |= missing
            named = {"crawl": self._crawl, "batch": pack(subject.id for subject in missing)}
            self._open |= {tally.subject: tally for tally in map(_tally, self._connection.execute(_BY_ID, named).all())}

    def changing(self, subject: Subject) -> Tally:
        """An open tally, which will be saved."""
        return self._changed.setdefault(subject, self._open[subject])

    def save(self) -> None:
        rows = [
            {"crawl_id": self._crawl, "id": tally.subject.id, **tally.subject._asdict()}
            | {name: getattr(tally, name) for name in _COUNTS}
            for tally in self._changed.values()
        ]
        if rows:
            self._connection.execute(_SAVE(self._connection), rows)

    def traps(self) -> list[tuple[Tally, int]]:
        """For reports: the patterns that hold links back, and how many. The largest come first."""
        cut = _ALL.add_columns(_HELD.scalar_subquery().label("held")).where(tallies.c.cut_at.is_not(None))
        found = [(_tally(row), row.held) for row in self._connection.execute(cut, {"crawl": self._crawl}) if row.held]
        return sorted(found, key=lambda each: -each[1])

    def by_id(self, id: int) -> Tally | None:
        row = self._connection.execute(_BY_ID, {"crawl": self._crawl, "batch": pack([id])}).first()
        return _tally(row) if row else None


def _tally(row: Row[*tuple[Any, ...]]) -> Tally:
    return Tally(Subject(*row[:3]), *row[3 : 3 + len(_COUNTS)])
