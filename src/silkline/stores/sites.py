"""Each site's pace, and this crawl's queue for it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from typing import Any

from sqlalchemy import Connection, Row, Text, bindparam, case, func, or_, select, true, update

from silkline.links import State
from silkline.pace import Pace, Wait
from silkline.stores.schema import leases, links, queues, sites
from silkline.stores.statements import batch, for_dialect, pack

_PACE_COLUMNS = [field.name for field in fields(Pace)]
_QUEUE_COLUMNS = [
    "ready_at",
    "waits_for",
    "seeded",
    "delay",
    "failures",
    "paused_until",
    "last_success",
    "last_new_page",
    "problem",
]

_keys = batch(site=Text)
_OF_CRAWL = queues.c.crawl_id == bindparam("crawl")
_BUSY = select(func.count()).where(leases.c.site == sites.c.site).scalar_subquery().label("busy")
_JOINED = sites.join(queues, queues.c.site == sites.c.site)
_ALL = select(queues, *(sites.c[name] for name in _PACE_COLUMNS), _BUSY).select_from(_JOINED).where(_OF_CRAWL)
_IN_USE = or_(*(queues.c[state.value] > 0 for state in State if state is not State.REJECTED))
_NAMED = _ALL.where(queues.c.site.in_(select(_keys.c.site)))
_ADD_SITES = for_dialect(
    lambda insert: (
        insert(sites).from_select(["site"], select(_keys.c.site).where(true()), False).on_conflict_do_nothing()
    )
)
_ADD_QUEUES = for_dialect(
    lambda insert: (
        insert(queues)
        .from_select(["crawl_id", "site"], select(bindparam("crawl"), _keys.c.site).where(true()), False)
        .on_conflict_do_nothing()
    )
)
_READY = _ALL.where(queues.c.ready_at <= bindparam("now")).order_by(queues.c.ready_at).limit(bindparam("count"))
_NEXT = (
    select(queues.c.site, queues.c.ready_at, queues.c.waits_for)
    .where(_OF_CRAWL, queues.c.ready_at.is_not(None))
    .order_by(queues.c.ready_at)
    .limit(1)
)
_SAVE_PACE = update(sites).where(sites.c.site == bindparam("key"))
_SAVE_QUEUE = update(queues).where(_OF_CRAWL, queues.c.site == bindparam("key"))


@dataclass(slots=True)
class Site:
    key: str
    pace: Pace
    busy: int  # leases that are out, over all crawls
    counts: dict[State, int]
    ready_at: float | None
    waits_for: str | None
    seeded: bool
    delay: float | None  # that its last rest was based on
    failures: int  # links in a row that got no answer, or "unavailable"
    paused_until: float
    last_success: float | None
    last_new_page: float | None
    problem: str | None

    def move(self, old: State | None, new: State, count: int = 1) -> None:
        if old:
            self.counts[old] -= count
        self.counts[new] += count

    def wake(self, now: float) -> None:
        """A link became ready. A site that is already waiting keeps its place and its reason."""
        if self.ready_at is None:
            self.ready_at = now

    def rest(self, ended: float, delay: float) -> None:
        self.pace.rest(ended, delay)
        self.delay = delay

    def adopt(self, delay: float) -> None:
        """A delay that was edited holds for the rests that have already begun."""
        if self.delay is not None and self.delay != delay:
            self.pace.resting = [until + delay - self.delay for until in self.pace.resting]
            self.delay = delay

    def look_again(self, wait: Wait | None) -> None:
        self.ready_at, self.waits_for = wait or (None, None)


class SiteBook:
    """The sites that one transaction works on: read once, changed in memory, and written by `save`.

    Every change of a link's state goes through `Site.move`, so the counts never need a scan.
    """

    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl
        self._open: dict[str, Site] = {}
        self._as_read: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {}

    def __getitem__(self, key: str) -> Site:
        return self._open[key]

    def open(self, keys: Iterable[str]) -> None:
        """Read these sites, adding those that are new."""
        if missing := self._read({key for key in keys if key not in self._open}):
            named = self._named(missing)
            self._connection.execute(_ADD_SITES(self._connection), named)
            self._connection.execute(_ADD_QUEUES(self._connection), named)
            self._read(missing)

    def ready(self, now: float, count: int) -> list[Site]:
        """Up to `count` sites that may have a link to start, those that have waited longest first."""
        self.save()
        return self._keep(self._connection.execute(_READY, {"crawl": self._crawl, "now": now, "count": count}))

    def next_wait(self) -> tuple[str, Wait] | None:
        self.save()
        row = self._connection.execute(_NEXT, {"crawl": self._crawl}).first()
        return (row.site, Wait(row.ready_at, row.waits_for or "its turn")) if row else None

    def in_use(self) -> Iterator[Site]:
        """For reports: the sites with any link that was not rejected. No change to them is saved."""
        return map(_site, self._connection.execute(_ALL.where(_IN_USE).order_by(queues.c.site), {"crawl": self._crawl}))

    def without_pages(self, most: int) -> tuple[int, list[Site]]:
        """For reports: how many sites were tried and gave no page, and the first of them."""
        finished = (queues.c.failed + queues.c.skipped > 0) & (queues.c.queued + queues.c.fetching == 0)
        tried = queues.c.problem.is_not(None) | finished
        empty = _ALL.where(tried, queues.c.stored == 0)
        count = self._connection.execute(select(func.count()).select_from(empty.subquery()), {"crawl": self._crawl})
        first = self._connection.execute(empty.order_by(queues.c.site).limit(most), {"crawl": self._crawl})
        return count.scalar_one(), list(map(_site, first))

    def peek(self, key: str) -> Site:
        """For reports: a site that is known to exist."""
        return _site(self._connection.execute(_ALL.where(queues.c.site == key), {"crawl": self._crawl}).one())

    def seeded(self) -> set[str]:
        self.save()
        statement = select(queues.c.site).where(_OF_CRAWL, queues.c.seeded)
        return set(self._connection.execute(statement, {"crawl": self._crawl}).scalars())

    def give_fresh_start(self, now: float) -> None:
        """Forget the pauses of the last run. Retry-After and rests are the site's own, and stay."""
        self.close()
        ready_at = case((queues.c.queued > 0, now))
        statement = update(queues).where(_OF_CRAWL, (queues.c.queued > 0) | (queues.c.failures > 0))
        self._connection.execute(
            statement.values(ready_at=ready_at, failures=0, paused_until=0), {"crawl": self._crawl}
        )

    def reset(self) -> None:
        """Count each site's links afresh, and forget which sites hold seeds."""
        self.close()
        here = (links.c.crawl_id == queues.c.crawl_id, links.c.site == queues.c.site)
        counts = {
            state.value: select(func.count()).where(*here, links.c.state == state).scalar_subquery() for state in State
        }
        statement = update(queues).where(_OF_CRAWL).values(seeded=False, ready_at=None, waits_for=None, **counts)
        self._connection.execute(statement, {"crawl": self._crawl})

    def save(self) -> None:
        paces, queue_rows = [], []
        for key, site in self._open.items():
            (old_pace, old_queue), (pace, queue) = self._as_read[key], _columns(site)
            self._as_read[key] = pace, queue
            if pace != old_pace:
                paces.append({"key": key, **pace})
            if queue != old_queue:
                queue_rows.append({"crawl": self._crawl, "key": key, **queue})
        for statement, rows in ((_SAVE_PACE, paces), (_SAVE_QUEUE, queue_rows)):
            if rows:
                self._connection.execute(statement, rows)

    def close(self) -> None:
        """Save, and let go of the sites, so that a long transaction's memory stays flat."""
        self.save()
        self._open.clear()
        self._as_read.clear()

    def _named(self, keys: set[str]) -> dict[str, Any]:
        return {"crawl": self._crawl, "batch": pack([key] for key in sorted(keys))}

    def _read(self, keys: set[str]) -> set[str]:
        """Gives those that have no row yet."""
        if keys:
            self._keep(self._connection.execute(_NAMED, self._named(keys)))
        return {key for key in keys if key not in self._open}

    def _keep(self, rows: Iterable[Row[*tuple[Any, ...]]]) -> list[Site]:
        kept = []
        for row in rows:
            if row.site not in self._open:
                self._open[row.site] = _site(row)
                self._as_read[row.site] = _columns(self._open[row.site])
            kept.append(self._open[row.site])
        return kept


def _site(row: Row[*tuple[Any, ...]]) -> Site:
    columns = row._asdict()
    return Site(
        key=columns["site"],
        pace=Pace(*(columns[name] for name in _PACE_COLUMNS)),
        busy=columns["busy"],
        counts={state: columns[state] for state in State},
        **{name: columns[name] for name in _QUEUE_COLUMNS},
    )


def _columns(site: Site) -> tuple[dict[str, Any], dict[str, Any]]:
    pace = {name: getattr(site.pace, name) for name in _PACE_COLUMNS} | {"resting": list(site.pace.resting)}
    queue = {name: getattr(site, name) for name in _QUEUE_COLUMNS}
    return pace, queue | {state.value: count for state, count in site.counts.items()}
