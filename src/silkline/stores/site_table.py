"""Per-site state: the pacing that all crawls share, and this crawl's queue for the site."""

from collections.abc import Collection, Iterable, Iterator, Set
from math import inf
from typing import Any

from sqlalchemy import (
    Connection,
    Executable,
    Result,
    Row,
    case,
    func,
    select,
    update,
)

from silkline.model.links import State
from silkline.model.pages import ON_TOPIC
from silkline.model.partition import site_bucket
from silkline.model.site_deltas import apply_delta, as_draft, delta_between
from silkline.model.sites import Site, Wait
from silkline.stores import site_rows
from silkline.stores.site_delta_table import DELTAS_OF_QUEUE, SiteDeltaTable, parse_deltas
from silkline.stores.site_rows import SiteFilter
from silkline.stores.statements import among, pack
from silkline.stores.tables import links, pages, queues

_FEW_LINKS = 16  # a site with no more queued may run dry, so the deltas that wake it are applied at once
_DELTA_SECONDS = 2.0


class SiteTable:
    """The sites that one transaction works on: read once, changed in memory, and written by `save`.

    Every change of a link's state goes through `Site.move`, so the counts never need a scan.

    On PostgreSQL, opening a site locks its row: see the lock order in `Transaction`. The site is then read by a
    separate statement, which sees everything that the lock's previous holder committed.
    With `as_drafts`, nothing is locked, and `save` stores the changes as deltas.
    """

    def __init__(self, connection: Connection, crawl: int, now: float, *, as_drafts: bool) -> None:
        self._connection = connection
        self._crawl = crawl
        self._now = now
        self._as_drafts = as_drafts
        self._locks_rows = connection.dialect.name != "sqlite" and not as_drafts
        self._deltas = SiteDeltaTable(connection, crawl)
        self._open: dict[str, Site] = {}
        self._stored_columns: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {}
        self._applied_deltas: list[int] = []
        self._originals: dict[str, Site] = {}  # of the drafts
        self._without_rows: set[str] = set()

    def __getitem__(self, key: str) -> Site:
        return self._open[key]

    def __contains__(self, key: str) -> bool:
        return key in self._open

    def get(self, key: str) -> Site | None:
        return self._open.get(key)

    def open(self, keys: Iterable[str]) -> None:
        """Lock and load these sites, inserting any that are new."""
        missing = self._read({key for key in keys if key not in self._open})
        if self._as_drafts:  # their rows are inserted last, so that no other worker waits for them
            self._without_rows |= missing
            for key in missing:
                self._originals[key] = site = Site(key)
                self._open[key] = as_draft(site)
        elif missing:
            self._insert(missing)
            self._read(missing)

    def open_if_free(self, keys: Iterable[str]) -> None:
        """Open those of these existing sites that no other worker has locked."""
        if wanted := [key for key in keys if key not in self._open]:
            params = self._key_params(wanted)
            self.load(
                self._connection.execute(site_rows.TRY_LOCK, params).scalars().all() if self._locks_rows else wanted
            )

    def lock_for_leasing(self, keys: Set[str], count: int, only: SiteFilter | None, *, all_deltas: bool) -> set[str]:
        """Lock sites without waiting, and return the keys of those that were free. `load` opens them.

        They are `keys`, up to `count` sites that may have a link to fetch, longest waiting first, and the sites whose
        deltas are due. With `all_deltas`, none is left for later.
        """
        params = {"now": self._now, "count": count}
        if not self._locks_rows:
            return {*keys, *(self._filtered(site_rows.READY, only, **params).scalars() if count else ())}
        params |= {"deltas_due_by": inf if all_deltas else self._now, **self._key_params(keys)}
        return set(self._filtered(site_rows.LOCK_FOR_LEASING, only, **params).scalars())

    def load(self, keys: Collection[str]) -> None:
        """Open sites that this transaction has locked."""
        if keys:
            self._cache(self._connection.execute(site_rows.BY_KEY, self._key_params(keys)))

    def ready(self, only: SiteFilter | None) -> list[Site]:
        """Return the open sites that may have a link to fetch, longest waiting first."""
        ready = (site for site in self._open.values() if site.ready_at is not None and site.ready_at <= self._now)
        return sorted((site for site in ready if not only or only.matches(site)), key=lambda site: site.ready_at or 0)

    def has_deltas(self) -> bool:
        return self._connection.dialect.name != "sqlite" and bool(self._deltas.sites(limit=1))

    def apply_all_deltas(self) -> None:
        """Bring every site's row up to date, before a statement that reads or writes many."""
        self.open(self._deltas.sites())
        self.close()

    def other_crawls_turn(self, site: Site, since: float, until: float) -> float | None:
        """Return the earliest turn among the other crawls whose queue for the site is ready between these times."""
        window = {"crawl": self._crawl, "key": site.key, "since": since, "until": until}
        return self._connection.execute(site_rows.OTHER_CRAWLS_TURN, window).scalar()

    def next_wait(self, only: SiteFilter | None) -> tuple[str, Wait] | None:
        """Return the key of the site that will be ready first and its wait, or None."""
        row = self._filtered(site_rows.NEXT, only).first()
        return (row.site, Wait(row.ready_at, row.waits_for or "its turn")) if row else None

    def in_use(self) -> Iterator[Site]:
        """Iterate over the sites with any link that was not rejected. For reports: changes are not saved."""
        statement = site_rows.ALL.where(site_rows.IN_USE | DELTAS_OF_QUEUE.is_not(None)).order_by(queues.c.site)
        found = map(site_rows.site_from, self._connection.execute(statement, {"crawl": self._crawl}))
        return (site for site in found if sum(site.counts.values()) > site.counts[State.REJECTED])

    def without_pages(self, limit: int) -> tuple[int, list[Site]]:
        """Return how many sites were tried and yielded no page, and the first `limit` of them, for reports."""
        finished = (queues.c.failed + queues.c.skipped > 0) & (queues.c.queued + queues.c.fetching == 0)
        tried = queues.c.problem.is_not(None) | finished
        empty = site_rows.ALL.where(tried, queues.c.stored == 0)
        count = self._connection.execute(select(func.count()).select_from(empty.subquery()), {"crawl": self._crawl})
        first = self._connection.execute(empty.order_by(queues.c.site).limit(limit), {"crawl": self._crawl})
        return count.scalar_one(), list(map(site_rows.site_from, first))

    def blocked(self) -> list[Site]:
        """Return the sites that are paused until the operator resumes them, for reports."""
        self.save()
        statement = site_rows.ALL.where(queues.c.blocked_by.is_not(None)).order_by(queues.c.site)
        return list(map(site_rows.site_from, self._connection.execute(statement, {"crawl": self._crawl})))

    def exists(self, key: str) -> bool:
        return self._connection.execute(site_rows.BY_KEY, self._key_params([key])).first() is not None

    def peek(self, key: str) -> Site:
        """Read an existing site without locking it, for reports."""
        return site_rows.site_from(
            self._connection.execute(site_rows.ALL.where(queues.c.site == key), {"crawl": self._crawl}).one()
        )

    def seeded(self) -> set[str]:
        """Return the keys of the sites that have seeds."""
        self.save()
        return set(self._connection.execute(site_rows.SEEDED, {"crawl": self._crawl}).scalars())

    def seeded_among(self, keys: Iterable[str]) -> set[str]:
        """Return those of these sites that have seeds."""
        statement = site_rows.SEEDED.where(among(queues.c.site, select(site_rows.SITE_KEYS.c.site)))
        return set(self._connection.execute(statement, self._key_params(keys)).scalars())

    def count_with_checks(self) -> int:
        """Count the sites that have pages to check, up to 10,000."""
        capped = (
            select(queues.c.site).where(site_rows.OF_CRAWL, queues.c.check_at.is_not(None)).limit(10_000).subquery()
        )
        return self._connection.execute(select(func.count()).select_from(capped), {"crawl": self._crawl}).scalar_one()

    def clear_pauses(self, now: float, *, watch: bool) -> None:
        """Clear the previous run's pauses. Retry-After and delays belong to the site, and are kept."""
        self.close()
        has_work = (queues.c.queued > 0) | (queues.c.check_at.is_not(None) if watch else queues.c.check_at <= now)
        ready_at = case((has_work, now))
        statement = update(queues).where(
            site_rows.OF_CRAWL, has_work | (queues.c.failures > 0) | queues.c.ready_at.is_not(None)
        )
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
        self._connection.execute(
            update(queues).where(site_rows.OF_CRAWL).values(harvested=counted), {"crawl": self._crawl}
        )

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
            .where(site_rows.OF_CRAWL)
            .values(seeded=False, ready_at=None, waits_for=None, wait_code=None, **counts)
        )
        self._connection.execute(statement, {"crawl": self._crawl})

    def save(self) -> None:
        """Write the open sites that have changed."""
        if self._as_drafts:
            self._save_drafts()
            return
        self._deltas.remove(self._applied_deltas)
        self._applied_deltas = []
        paces, queue_rows = [], []
        for key, site in self._open.items():
            (old_pace, old_queue), (pace, queue) = self._stored_columns[key], site_rows.columns_of(site)
            self._stored_columns[key] = pace, queue
            if pace != old_pace:
                paces.append({"key": key, **pace})
            if queue != old_queue:
                queue_rows.append({"crawl": self._crawl, "key": key, **queue})
        for statement, rows in ((site_rows.SAVE_PACE, paces), (site_rows.SAVE_QUEUE, queue_rows)):
            if rows:
                self._connection.execute(statement, rows)

    def close(self) -> None:
        """Save the open sites and drop them from memory, so that a long transaction's memory stays flat."""
        self.save()
        self._open.clear()
        self._stored_columns.clear()
        self._originals.clear()

    def _save_drafts(self) -> None:
        deltas = {}
        for key, site in self._originals.items():
            if delta := delta_between(site, self._open[key], self._now):
                is_urgent = "wake" in delta and (site.counts[State.QUEUED] <= _FEW_LINKS or site.ready_at is None)
                deltas[key] = self._now + (0 if is_urgent else _DELTA_SECONDS), delta
                apply_delta(site, delta)
                self._open[key] = as_draft(site)
        if new := self._without_rows.intersection(deltas):
            self._insert(new)
            self._without_rows -= new
        self._deltas.add(deltas)

    def _insert(self, keys: Iterable[str]) -> None:
        params = self._key_params(keys)
        self._connection.execute(site_rows.ADD_SITES(self._connection), params)
        self._connection.execute(site_rows.ADD_QUEUES(self._connection), params)

    def _filtered(self, statement: Executable, only: SiteFilter | None, **params: Any) -> Result[*tuple[Any, ...]]:
        self.save()
        params |= {"crawl": self._crawl, **(only._asdict() if only else {})}
        return self._connection.execute(site_rows.FILTERED[statement] if only else statement, params)

    def _key_params(self, keys: Iterable[str]) -> dict[str, Any]:
        return {"crawl": self._crawl, "batch": pack((key, site_bucket(key)) for key in sorted(keys))}

    def _read(self, keys: set[str]) -> set[str]:
        """Lock and load these sites, and return the keys that have no row yet."""
        if keys:
            params = self._key_params(keys)
            locked = set(self._connection.execute(site_rows.LOCK, params).scalars()) if self._locks_rows else keys
            self._cache(row for row in self._connection.execute(site_rows.BY_KEY, params) if row.site in locked)
        return {key for key in keys if key not in self._open}

    def _cache(self, rows: Iterable[Row[*tuple[Any, ...]]]) -> None:
        """Add rows to the open sites. A site that is already open keeps its changes."""
        for row in rows:
            if (key := row.site) in self._open:
                continue
            if self._as_drafts:
                self._originals[key] = site = site_rows.site_from(row)
                self._open[key] = as_draft(site)
                continue
            self._open[key] = site = site_rows.stored_site(row)
            self._stored_columns[key] = site_rows.columns_of(site)
            for id, delta in parse_deltas(row.deltas):
                apply_delta(site, delta)
                self._applied_deltas.append(id)
