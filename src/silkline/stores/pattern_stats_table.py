"""What each URL pattern has yielded, and the links that traps hold back. Callers open a pattern's site first."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from sqlalchemy import BigInteger, Connection, Row, bindparam, func, select, update

from silkline.model.links import Link, State
from silkline.model.url_patterns import PatternKey, PatternStats
from silkline.stores.link_table import LINK_COLUMNS, link_from
from silkline.stores.pipelining import NEEDS_ROWCOUNT
from silkline.stores.site_table import SiteTable
from silkline.stores.statements import among, listed, pack, upsert
from silkline.stores.tables import HELD, links, pattern_stats
from silkline.stores.transitions import state_columns

_COUNTS = [field.name for field in fields(PatternStats)][1:]
_ALL = select(*(pattern_stats.c[name] for name in (*PatternKey._fields, *_COUNTS))).where(
    pattern_stats.c.crawl_id == bindparam("crawl")
)
_BY_ID = _ALL.where(among(pattern_stats.c.id, listed(BigInteger)))
_SAVE = upsert(pattern_stats)
_COUNT_HELD = select(func.count()).where(
    links.c.crawl_id == pattern_stats.c.crawl_id, links.c.trap == pattern_stats.c.id, HELD
)

_HELD_BY = (links.c.crawl_id == bindparam("crawl"), links.c.trap == bindparam("held_by"), HELD)
_RELEASE = (
    update(links)
    .where(*_HELD_BY)
    .values(**state_columns(State.QUEUED, "its URL pattern has proved to be no trap"), trap=None, due_at=None)
    .execution_options(**NEEDS_ROWCOUNT)
)
_OLDEST_HELD = select(links.c.id).where(*_HELD_BY).order_by(links.c.id).limit(bindparam("count"))
_NEWEST_HELD = select(*LINK_COLUMNS).where(*_HELD_BY).order_by(links.c.id.desc()).limit(bindparam("count"))
_SET_DUE = update(links).where(links.c.id == bindparam("link"))


class PatternStatsTable:
    """The pattern statistics of one transaction: read in batches, changed in memory, and written by `save`."""

    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl
        self._open: dict[PatternKey, PatternStats] = {}
        self._changed: dict[PatternKey, PatternStats] = {}

    def __getitem__(self, key: PatternKey) -> PatternStats:
        return self._open[key]

    def open(self, keys: Iterable[PatternKey]) -> None:
        """Read these patterns. One that has no row starts at zero."""
        if missing := {key: PatternStats(key) for key in keys if key not in self._open}:
            self._open |= missing
            named = {"crawl": self._crawl, "batch": pack(key.id for key in missing)}
            self._open |= {stats.key: stats for stats in map(_from_row, self._connection.execute(_BY_ID, named).all())}

    def changing(self, key: PatternKey) -> PatternStats:
        """Return an open pattern's statistics, and mark them to be saved."""
        return self._changed.setdefault(key, self._open[key])

    def save(self) -> None:
        rows = [
            {"crawl_id": self._crawl, "id": stats.key.id, **stats.key._asdict()}
            | {name: getattr(stats, name) for name in _COUNTS}
            for stats in self._changed.values()
        ]
        if rows:
            self._connection.execute(_SAVE(self._connection), rows)

    def traps(self) -> list[tuple[PatternStats, int]]:
        """Return the patterns that hold links back, each with their number, largest first."""
        cut = _ALL.add_columns(_COUNT_HELD.scalar_subquery().label("held")).where(pattern_stats.c.cut_at.is_not(None))
        rows = self._connection.execute(cut, {"crawl": self._crawl})
        return sorted(((_from_row(row), row.held) for row in rows if row.held), key=lambda each: -each[1])

    def by_id(self, id: int) -> PatternStats | None:
        row = self._connection.execute(_BY_ID, {"crawl": self._crawl, "batch": pack([id])}).first()
        return _from_row(row) if row else None


class HeldLinks:
    """The links that traps hold back. Each is rejected, and marked with the id of its trap's pattern."""

    def __init__(self, connection: Connection, crawl: int, now: float, sites: SiteTable) -> None:
        self._connection = connection
        self._crawl = crawl
        self._now = now
        self._sites = sites

    def release(self, trap: PatternKey) -> None:
        """Queue all the links that the trap holds."""
        if count := self._connection.execute(_RELEASE, {"crawl": self._crawl, "held_by": trap.id}).rowcount:
            site = self._sites[trap.site]
            site.move(State.REJECTED, State.QUEUED, count)
            site.wake(self._now)

    def newest(self, trap: PatternKey, count: int) -> list[Link]:
        rows = self._connection.execute(_NEWEST_HELD, {"crawl": self._crawl, "held_by": trap.id, "count": count})
        return list(map(link_from, rows.all()))

    def schedule_retries(self, trap: PatternKey, count: int, when: float) -> bool:
        """Make the trap's `count` oldest links due at `when`. Return False if it holds none."""
        oldest = self._connection.execute(_OLDEST_HELD, {"crawl": self._crawl, "held_by": trap.id, "count": count})
        if rows := [{"link": id, "due_at": when} for id in oldest.scalars()]:
            self._connection.execute(_SET_DUE, rows)
        return bool(rows)


def _from_row(row: Row[*tuple[Any, ...]]) -> PatternStats:
    return PatternStats(PatternKey(*row[:3]), *row[3 : 3 + len(_COUNTS)])
