"""Each site's pace, and this crawl's queue for it."""

from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import Any, NamedTuple

from sqlalchemy import Connection, Integer, Result, Row, Select, Text, bindparam, case, func, or_, select, true, update

from silkline.model.links import State
from silkline.model.pages import ON_TOPIC
from silkline.model.partition import site_bucket
from silkline.model.sites import Pace, Site, Wait
from silkline.stores.statements import among, batch, for_dialect, pack
from silkline.stores.tables import leases, links, pages, queues, sites


class SiteFilter(NamedTuple):
    """The sites that one worker may claim."""

    buckets: str  # "1" at the place of each bucket that is its own, else "0"
    worker: int  # and those that were handed to it
    neglected_before: float  # and any that have been ready since before this


_PACE_COLUMNS = [field.name for field in fields(Pace)]
_QUEUE_COLUMNS = [field.name for field in fields(Site) if field.name in queues.c]

_keys = batch(site=Text, bucket=Integer)
_OF_CRAWL = queues.c.crawl_id == bindparam("crawl")
_BUSY = select(func.count()).where(leases.c.site == sites.c.site).scalar_subquery().label("busy")
_JOINED = sites.join(queues, queues.c.site == sites.c.site)
_ALL = select(queues, *(sites.c[name] for name in _PACE_COLUMNS), _BUSY).select_from(_JOINED).where(_OF_CRAWL)
_IN_USE = or_(*(queues.c[state.value] > 0 for state in State if state is not State.REJECTED))
_NAMED = _ALL.where(among(queues.c.site, select(_keys.c.site)))
_LOCK = select(sites.c.site).where(among(sites.c.site, select(_keys.c.site))).order_by(sites.c.site).with_for_update()
_TRY_LOCK = select(sites.c.site).where(sites.c.site == bindparam("key")).with_for_update(skip_locked=True)
_ADD_SITES = for_dialect(
    lambda insert: (
        insert(sites).from_select(["site"], select(_keys.c.site).where(true()), False).on_conflict_do_nothing()
    )
)
_new_queues = select(bindparam("crawl", type_=Integer), _keys).where(true())
_ADD_QUEUES = for_dialect(
    lambda insert: (
        insert(queues).from_select(["crawl_id", "site", "bucket"], _new_queues, False).on_conflict_do_nothing()
    )
)
_CLAIMABLE = or_(
    queues.c.handed_to.is_(None) & (func.substr(bindparam("buckets", type_=Text), queues.c.bucket + 1, 1) == "1"),
    queues.c.handed_to == bindparam("worker"),
    queues.c.ready_at < bindparam("neglected_before"),
)
_READY = _ALL.where(queues.c.ready_at <= bindparam("now")).order_by(queues.c.ready_at).limit(bindparam("count"))
_LOCK_READY = _READY.with_only_columns(queues.c.site).with_for_update(of=sites, skip_locked=True)
_NEXT = select(queues.c.site, queues.c.ready_at, queues.c.waits_for).where(_OF_CRAWL, queues.c.ready_at.is_not(None))
_NEXT = _NEXT.order_by(queues.c.ready_at).limit(1)
_FILTERED = {statement: statement.where(_CLAIMABLE) for statement in (_READY, _LOCK_READY, _NEXT)}
_RIVALS_TURN = select(func.min(queues.c.next_turn)).where(
    queues.c.site == bindparam("key"), ~_OF_CRAWL, queues.c.ready_at.between(bindparam("since"), bindparam("until"))
)
_SAVE_PACE = update(sites).where(sites.c.site == bindparam("key"))
_SAVE_QUEUE = update(queues).where(_OF_CRAWL, queues.c.site == bindparam("key"))


class SiteTable:
    """The sites that one transaction works on: read once, changed in memory, and written by `save`.

    Every change of a link's state goes through `Site.move`, so the counts never need a scan.
    On PostgreSQL a site is locked before it is read, and that lock covers its queues, links and leases.
    The reading is a statement of its own, so that it sees all that the last holder of the lock committed.
    """

    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl
        self._locks_rows = connection.dialect.name != "sqlite"
        self._open: dict[str, Site] = {}
        self._as_read: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {}

    def __getitem__(self, key: str) -> Site:
        return self._open[key]

    def __contains__(self, key: str) -> bool:
        return key in self._open

    def open(self, keys: Iterable[str]) -> None:
        """Read these sites, adding those that are new."""
        if missing := self._read({key for key in keys if key not in self._open}):
            named = self._named(missing)
            self._connection.execute(_ADD_SITES(self._connection), named)
            self._connection.execute(_ADD_QUEUES(self._connection), named)
            self._read(missing)

    def open_if_free(self, key: str) -> Site | None:
        """A site that exists, unless another worker has it locked."""
        if key in self._open or not self._locks_rows or self._connection.execute(_TRY_LOCK, {"key": key}).first():
            self.open([key])
        return self._open.get(key)

    def ready(self, now: float, count: int, only: SiteFilter | None) -> list[Site]:
        """Up to `count` sites that may have a link to start, those that have waited longest first. It never waits."""
        if not self._locks_rows:
            return self._keep(self._filtered(_READY, only, now=now, count=count))
        keys = list(self._filtered(_LOCK_READY, only, now=now, count=count).scalars())
        if keys:
            self._keep(self._connection.execute(_NAMED, self._named(keys)))
        return [self._open[key] for key in keys]

    def rivals_turn(self, site: Site, since: float, until: float) -> float | None:
        """The earliest turn of the other crawls that mean to look at the site between those times."""
        window = {"crawl": self._crawl, "key": site.key, "since": since, "until": until}
        return self._connection.execute(_RIVALS_TURN, window).scalar()

    def next_wait(self, only: SiteFilter | None) -> tuple[str, Wait] | None:
        row = self._filtered(_NEXT, only).first()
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

    def blocked(self) -> list[Site]:
        """For reports: the sites that wait for the operator."""
        self.save()
        statement = _ALL.where(queues.c.blocked_by.is_not(None)).order_by(queues.c.site)
        return list(map(_site, self._connection.execute(statement, {"crawl": self._crawl})))

    def exists(self, key: str) -> bool:
        return self._connection.execute(_NAMED, self._named([key])).first() is not None

    def peek(self, key: str) -> Site:
        """For reports: a site that is known to exist."""
        return _site(self._connection.execute(_ALL.where(queues.c.site == key), {"crawl": self._crawl}).one())

    def seeded(self) -> set[str]:
        self.save()
        statement = select(queues.c.site).where(_OF_CRAWL, queues.c.seeded)
        return set(self._connection.execute(statement, {"crawl": self._crawl}).scalars())

    def count_checked(self) -> int:
        """The sites that have pages to check, up to 10,000."""
        some = select(queues.c.site).where(_OF_CRAWL, queues.c.check_at.is_not(None)).limit(10_000).subquery()
        return self._connection.execute(select(func.count()).select_from(some), {"crawl": self._crawl}).scalar_one()

    def clear_pauses(self, now: float, *, watch: bool) -> None:
        """Forget the pauses of the last run. Retry-After and rests are the site's own, and stay."""
        self.close()
        has_work = (queues.c.queued > 0) | (queues.c.check_at.is_not(None) if watch else queues.c.check_at <= now)
        ready_at = case((has_work, now))
        statement = update(queues).where(_OF_CRAWL, has_work | (queues.c.failures > 0) | queues.c.ready_at.is_not(None))
        self._connection.execute(
            statement.values(ready_at=ready_at, failures=0, paused_until=0, handed_to=None), {"crawl": self._crawl}
        )

    def count_harvest(self) -> None:
        self.close()
        here = (links.c.crawl_id == queues.c.crawl_id, links.c.site == queues.c.site, links.c.state == State.STORED)
        by_topic = select(pages.c.relevance).where(pages.c.link_id == links.c.id).scalar_subquery()
        value = func.coalesce(by_topic, case((links.c.is_index, 0.0), else_=links.c.value))
        counted = select(func.count()).where(*here, value >= ON_TOPIC).scalar_subquery()
        self._connection.execute(update(queues).where(_OF_CRAWL).values(harvested=counted), {"crawl": self._crawl})

    def reset(self) -> None:
        """Count each site's links afresh, and forget which sites hold seeds."""
        self.close()
        here = (links.c.crawl_id == queues.c.crawl_id, links.c.site == queues.c.site)
        counts = {
            state.value: select(func.count()).where(*here, links.c.state == state).scalar_subquery() for state in State
        }
        statement = (
            update(queues)
            .where(_OF_CRAWL)
            .values(seeded=False, ready_at=None, waits_for=None, wait_code=None, **counts)
        )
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

    def _filtered(
        self, statement: Select[*tuple[Any, ...]], only: SiteFilter | None, **given: Any
    ) -> Result[*tuple[Any, ...]]:
        self.save()
        given |= {"crawl": self._crawl, **(only._asdict() if only else {})}
        return self._connection.execute(_FILTERED[statement] if only else statement, given)

    def _named(self, keys: Iterable[str]) -> dict[str, Any]:
        return {"crawl": self._crawl, "batch": pack((key, site_bucket(key)) for key in sorted(keys))}

    def _read(self, keys: set[str]) -> set[str]:
        """Gives those that have no row yet."""
        if keys:
            named = self._named(keys)
            locked = set(self._connection.execute(_LOCK, named).scalars()) if self._locks_rows else keys
            self._keep(row for row in self._connection.execute(_NAMED, named) if row.site in locked)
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
    pace = {name: getattr(site.pace, name) for name in _PACE_COLUMNS} | {"free_at": list(site.pace.free_at)}
    queue = {name: getattr(site, name) for name in _QUEUE_COLUMNS}
    return pace, queue | {state.value: count for state, count in site.counts.items()}
