"""Per-site state: the pacing that all crawls share, and this crawl's queue for the site."""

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
    """Selects the sites that one worker may claim. A site need match only one of the fields."""

    buckets: str  # one character for each bucket: "1" if the worker owns it, else "0"
    worker: int  # matches the sites that were handed to this worker
    overdue_before: float  # matches any site that became ready before this time


_PACE_COLUMNS = [field.name for field in fields(Pace)]
_QUEUE_COLUMNS = [field.name for field in fields(Site) if field.name in queues.c]

_keys = batch(site=Text, bucket=Integer)
_OF_CRAWL = queues.c.crawl_id == bindparam("crawl")
_connections = select(func.count()).where(leases.c.site == sites.c.site, leases.c.released_at.is_(None))
_BUSY = _connections.scalar_subquery().label("busy")
_JOINED = sites.join(queues, queues.c.site == sites.c.site)
_ALL = select(queues, *(sites.c[name] for name in _PACE_COLUMNS), _BUSY).select_from(_JOINED).where(_OF_CRAWL)
_IN_USE = or_(*(queues.c[state.value] > 0 for state in State if state is not State.REJECTED))
_BY_KEY = _ALL.where(among(queues.c.site, select(_keys.c.site)))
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
    queues.c.ready_at < bindparam("overdue_before"),
)
_READY = _ALL.where(queues.c.ready_at <= bindparam("now")).order_by(queues.c.ready_at).limit(bindparam("count"))
_LOCK_READY = _READY.with_only_columns(queues.c.site).with_for_update(of=sites, skip_locked=True)
_NEXT = select(queues.c.site, queues.c.ready_at, queues.c.waits_for).where(_OF_CRAWL, queues.c.ready_at.is_not(None))
_NEXT = _NEXT.order_by(queues.c.ready_at).limit(1)
_FILTERED = {statement: statement.where(_CLAIMABLE) for statement in (_READY, _LOCK_READY, _NEXT)}
_OTHER_CRAWLS_TURN = select(func.min(queues.c.next_turn)).where(
    queues.c.site == bindparam("key"), ~_OF_CRAWL, queues.c.ready_at.between(bindparam("since"), bindparam("until"))
)
_SAVE_PACE = update(sites).where(sites.c.site == bindparam("key"))
_SAVE_QUEUE = update(queues).where(_OF_CRAWL, queues.c.site == bindparam("key"))


class SiteTable:
    """The sites that one transaction works on: read once, changed in memory, and written by `save`.

    Every change of a link's state goes through `Site.move`, so the counts never need a scan.

    On PostgreSQL, opening a site locks its row: see the lock order in `Transaction`. The site is then read by a
    separate statement, which sees everything that the lock's previous holder committed.
    """

    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl
        self._locks_rows = connection.dialect.name != "sqlite"
        self._open: dict[str, Site] = {}
        self._stored_columns: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {}

    def __getitem__(self, key: str) -> Site:
        return self._open[key]

    def __contains__(self, key: str) -> bool:
        return key in self._open

    def open(self, keys: Iterable[str]) -> None:
        """Lock and load these sites, inserting any that are new."""
        if missing := self._read({key for key in keys if key not in self._open}):
            params = self._key_params(missing)
            self._connection.execute(_ADD_SITES(self._connection), params)
            self._connection.execute(_ADD_QUEUES(self._connection), params)
            self._read(missing)

    def open_if_free(self, key: str) -> Site | None:
        """Open an existing site without waiting. Return None if another worker has it locked."""
        if key in self._open or not self._locks_rows or self._connection.execute(_TRY_LOCK, {"key": key}).first():
            self.open([key])
        return self._open.get(key)

    def ready(self, now: float, count: int, only: SiteFilter | None) -> list[Site]:
        """Open up to `count` sites that may have a link to fetch, longest waiting first. Skip locked sites."""
        if not self._locks_rows:
            return self._cache(self._filtered(_READY, only, now=now, count=count))
        keys = list(self._filtered(_LOCK_READY, only, now=now, count=count).scalars())
        if keys:
            self._cache(self._connection.execute(_BY_KEY, self._key_params(keys)))
        return [self._open[key] for key in keys]

    def other_crawls_turn(self, site: Site, since: float, until: float) -> float | None:
        """Return the earliest turn among the other crawls whose queue for the site is ready between these times."""
        window = {"crawl": self._crawl, "key": site.key, "since": since, "until": until}
        return self._connection.execute(_OTHER_CRAWLS_TURN, window).scalar()

    def next_wait(self, only: SiteFilter | None) -> tuple[str, Wait] | None:
        """Return the key of the site that will be ready first and its wait, or None."""
        row = self._filtered(_NEXT, only).first()
        return (row.site, Wait(row.ready_at, row.waits_for or "its turn")) if row else None

    def in_use(self) -> Iterator[Site]:
        """Iterate over the sites with any link that was not rejected. For reports: changes are not saved."""
        return map(
            _site_from, self._connection.execute(_ALL.where(_IN_USE).order_by(queues.c.site), {"crawl": self._crawl})
        )

    def without_pages(self, limit: int) -> tuple[int, list[Site]]:
        """Return how many sites were tried and yielded no page, and the first `limit` of them, for reports."""
        finished = (queues.c.failed + queues.c.skipped > 0) & (queues.c.queued + queues.c.fetching == 0)
        tried = queues.c.problem.is_not(None) | finished
        empty = _ALL.where(tried, queues.c.stored == 0)
        count = self._connection.execute(select(func.count()).select_from(empty.subquery()), {"crawl": self._crawl})
        first = self._connection.execute(empty.order_by(queues.c.site).limit(limit), {"crawl": self._crawl})
        return count.scalar_one(), list(map(_site_from, first))

    def blocked(self) -> list[Site]:
        """Return the sites that are paused until the operator resumes them, for reports."""
        self.save()
        statement = _ALL.where(queues.c.blocked_by.is_not(None)).order_by(queues.c.site)
        return list(map(_site_from, self._connection.execute(statement, {"crawl": self._crawl})))

    def exists(self, key: str) -> bool:
        return self._connection.execute(_BY_KEY, self._key_params([key])).first() is not None

    def peek(self, key: str) -> Site:
        """Read an existing site without locking it, for reports."""
        return _site_from(self._connection.execute(_ALL.where(queues.c.site == key), {"crawl": self._crawl}).one())

    def seeded(self) -> set[str]:
        """Return the keys of the sites that have seeds."""
        self.save()
        statement = select(queues.c.site).where(_OF_CRAWL, queues.c.seeded)
        return set(self._connection.execute(statement, {"crawl": self._crawl}).scalars())

    def count_with_checks(self) -> int:
        """Count the sites that have pages to check, up to 10,000."""
        capped = select(queues.c.site).where(_OF_CRAWL, queues.c.check_at.is_not(None)).limit(10_000).subquery()
        return self._connection.execute(select(func.count()).select_from(capped), {"crawl": self._crawl}).scalar_one()

    def clear_pauses(self, now: float, *, watch: bool) -> None:
        """Clear the previous run's pauses. Retry-After and delays belong to the site, and are kept."""
        self.close()
        has_work = (queues.c.queued > 0) | (queues.c.check_at.is_not(None) if watch else queues.c.check_at <= now)
        ready_at = case((has_work, now))
        statement = update(queues).where(_OF_CRAWL, has_work | (queues.c.failures > 0) | queues.c.ready_at.is_not(None))
        self._connection.execute(
            statement.values(ready_at=ready_at, failures=0, paused_until=0, handed_to=None), {"crawl": self._crawl}
        )

    def count_harvest(self) -> None:
        """Recount each site's on-topic pages."""
        self.close()
        of_site = (links.c.crawl_id == queues.c.crawl_id, links.c.site == queues.c.site, links.c.state == State.STORED)
        by_topic = select(pages.c.relevance).where(pages.c.link_id == links.c.id).scalar_subquery()
        value = func.coalesce(by_topic, case((links.c.is_index, 0.0), else_=links.c.value))
        counted = select(func.count()).where(*of_site, value >= ON_TOPIC).scalar_subquery()
        self._connection.execute(update(queues).where(_OF_CRAWL).values(harvested=counted), {"crawl": self._crawl})

    def reset(self) -> None:
        """Recount each site's links, and clear its `seeded` flag and its waiting state."""
        self.close()
        of_site = (links.c.crawl_id == queues.c.crawl_id, links.c.site == queues.c.site)
        counts = {
            state.value: select(func.count()).where(*of_site, links.c.state == state).scalar_subquery()
            for state in State
        }
        statement = (
            update(queues)
            .where(_OF_CRAWL)
            .values(seeded=False, ready_at=None, waits_for=None, wait_code=None, **counts)
        )
        self._connection.execute(statement, {"crawl": self._crawl})

    def save(self) -> None:
        """Write the open sites that have changed."""
        paces, queue_rows = [], []
        for key, site in self._open.items():
            (old_pace, old_queue), (pace, queue) = self._stored_columns[key], _columns(site)
            self._stored_columns[key] = pace, queue
            if pace != old_pace:
                paces.append({"key": key, **pace})
            if queue != old_queue:
                queue_rows.append({"crawl": self._crawl, "key": key, **queue})
        for statement, rows in ((_SAVE_PACE, paces), (_SAVE_QUEUE, queue_rows)):
            if rows:
                self._connection.execute(statement, rows)

    def close(self) -> None:
        """Save the open sites and drop them from memory, so that a long transaction's memory stays flat."""
        self.save()
        self._open.clear()
        self._stored_columns.clear()

    def _filtered(
        self, statement: Select[*tuple[Any, ...]], only: SiteFilter | None, **params: Any
    ) -> Result[*tuple[Any, ...]]:
        self.save()
        params |= {"crawl": self._crawl, **(only._asdict() if only else {})}
        return self._connection.execute(_FILTERED[statement] if only else statement, params)

    def _key_params(self, keys: Iterable[str]) -> dict[str, Any]:
        return {"crawl": self._crawl, "batch": pack((key, site_bucket(key)) for key in sorted(keys))}

    def _read(self, keys: set[str]) -> set[str]:
        """Lock and load these sites, and return the keys that have no row yet."""
        if keys:
            params = self._key_params(keys)
            locked = set(self._connection.execute(_LOCK, params).scalars()) if self._locks_rows else keys
            self._cache(row for row in self._connection.execute(_BY_KEY, params) if row.site in locked)
        return {key for key in keys if key not in self._open}

    def _cache(self, rows: Iterable[Row[*tuple[Any, ...]]]) -> list[Site]:
        """Add rows to the open sites and return their sites. A site that is already open keeps its changes."""
        cached = []
        for row in rows:
            if row.site not in self._open:
                self._open[row.site] = _site_from(row)
                self._stored_columns[row.site] = _columns(self._open[row.site])
            cached.append(self._open[row.site])
        return cached


def _site_from(row: Row[*tuple[Any, ...]]) -> Site:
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
