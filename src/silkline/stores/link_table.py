"""The frontier's links: every URL that a crawl has seen, with its state."""

from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any

from sqlalchemy import (
    BigInteger,
    Connection,
    Double,
    Executable,
    Integer,
    Row,
    Text,
    bindparam,
    func,
    insert,
    literal_column,
    select,
    true,
    update,
)

from silkline.model.links import Link, LinkCandidate, ReasonCode, Retry, State
from silkline.model.sites import Wait
from silkline.model.urls import Url, split
from silkline.stores import transitions
from silkline.stores.pipelining import NEEDS_ROWCOUNT
from silkline.stores.site_table import SiteTable
from silkline.stores.statements import among, batch, for_dialect, pack
from silkline.stores.tables import FOR_NEXT_RUN, FRESH, READY, links
from silkline.stores.transitions import LinkChange, route_columns, state_columns

LINK_COLUMNS = [links.c[name] for name in (*Link._fields, "key")]
_OF_CRAWL = links.c.crawl_id == bindparam("crawl")
_NOT_OWN_REQUEST = links.c.request.is_(None)
_ids, _identities = batch(id=BigInteger), batch(site=Text, key=BigInteger)
_BY_ID = select(*LINK_COLUMNS).where(among(links.c.id, select(_ids.c.id))).order_by(links.c.id)
_NEEDING_CREDIT = _BY_ID.where(~links.c.fruitful | links.c.is_index)
# A subquery for each identity, so that no planner can choose to scan the table instead.
_id_of = select(links.c.id).where(_OF_CRAWL, links.c.site == _identities.c.site, links.c.key == _identities.c.key)
link_ids = select(_id_of.correlate(_identities).scalar_subquery()).select_from(_identities)
_BY_IDENTITY = select(*LINK_COLUMNS).where(among(links.c.id, link_ids))
_WAITING = _BY_IDENTITY.where(
    (links.c.state == State.QUEUED)
    | ((links.c.state == State.REJECTED) & (links.c.reason_code == bindparam("rejected_for")))
)
_new = batch(
    site=Text, key=BigInteger, url=Text, state=Text, reason=Text, request=Text, depth=Integer,
    priority=Integer, kind=Text, rules=Text, via=Text, parent_id=BigInteger, trap=BigInteger,
)  # fmt: skip
_route_values = itemgetter(*_new.c.keys()[6:])
_ADD = (
    insert(links)
    .from_select(
        ["crawl_id", "first_seen", *_new.c.keys()],
        select(bindparam("crawl", type_=Integer), bindparam("now", type_=Double), _new),
        include_defaults=False,
    )
    .returning(links.c.key, links.c.id)
)
# Ids follow the order in which links were found. Rows are inserted in one order for all, so as not to deadlock.
_numbered = select(func.nextval(literal_column("'links_id_seq'")).label("id"), _new).subquery()
_ADD_UNLESS_KNOWN = for_dialect(
    lambda insert: (
        insert(links)
        .from_select(
            ["crawl_id", "first_seen", *_numbered.c.keys()],
            select(bindparam("crawl", type_=Integer), bindparam("now", type_=Double), _numbered).order_by(
                _numbered.c.site, _numbered.c.key
            ),
            include_defaults=False,
        )
        .on_conflict_do_nothing()
        .returning(links.c.key, links.c.id)
    )
)
_LOCK = _BY_ID.with_for_update()
_UPDATE = update(links).where(links.c.id == bindparam("link"))
_READY_ON_SITE = (_OF_CRAWL, links.c.site == bindparam("site_key"), READY)
_BEST = select(*LINK_COLUMNS).where(*_READY_ON_SITE).order_by(links.c.priority, links.c.id).limit(bindparam("count"))
_BEST_FROM = _BEST.where(links.c.priority >= bindparam("start"))
_FRESH = select(*LINK_COLUMNS).where(_OF_CRAWL, links.c.site == bindparam("site_key"), FRESH).order_by(links.c.id)
_FRESH = _FRESH.limit(bindparam("count"))
_sites = batch(site=Text)
_same = links.alias("same")
# Locks the link if no other worker has, without hiding it if one has.
_locked = select(_same.c.id).where(_same.c.id == links.c.id, _same.c.state == State.QUEUED)
_IS_FREE = _locked.with_for_update(skip_locked=True).scalar_subquery().is_not(None).label("is_free")
_head = select(*LINK_COLUMNS, _IS_FREE).where(_OF_CRAWL, links.c.site == _sites.c.site, READY)
_heads = _head.order_by(links.c.priority, links.c.id).limit(bindparam("count")).lateral()
_HEADS = select(_heads).select_from(_sites.join(_heads, true()))
_starts = batch(site=Text, start=Integer)
_run = select(*LINK_COLUMNS).where(
    _OF_CRAWL, links.c.site == _starts.c.site, READY, links.c.priority >= _starts.c.start
)
_runs = _run.order_by(links.c.priority, links.c.id).limit(bindparam("count")).lateral()
_RUNS = select(_runs).select_from(_starts.join(_runs, true()))
_CLAIM = select(links.c.id).where(among(links.c.id, select(_ids.c.id)), READY).with_for_update(skip_locked=True)
_DUE = select(*LINK_COLUMNS).where(_OF_CRAWL, links.c.due_at <= bindparam("now")).order_by(links.c.due_at)
_DUE = _DUE.limit(bindparam("count"))
_NEXT_DUE = select(links.c.site, links.c.due_at, links.c.reason).where(_OF_CRAWL, links.c.due_at.is_not(None))
_NEXT_DUE = _NEXT_DUE.order_by(links.c.due_at).limit(1)


_LEARNT_COLUMNS = frozenset({"priority", "value", "is_index", "fruitful", "fresh", "evidence", "cash"})
_MAX_REMEMBERED_LOCKS = 100_000


class LinkTable:
    """Reads and writes the `links` table, and keeps each site's counts of link states up to date.

    Writers open the link's site first. For row locks, see `Transaction`. With `defers_attributes`, what is learnt
    about links is written by `save`, so that their rows are not locked while models and plugins run.
    """

    def __init__(
        self, connection: Connection, crawl: int, now: float, sites: SiteTable, *, defers_attributes: bool
    ) -> None:
        self._connection = connection
        self._crawl = crawl
        self._now = now
        self._sites = sites
        self._defers_attributes = defers_attributes
        self._locks_rows = self._may_sort = connection.dialect.name == "postgresql"
        self._locked: set[int] = set()
        self._deferred: dict[int, dict[str, Any]] = {}
        self._heads: dict[tuple[str, int], list[Link]] = {}
        self._locked_by_others: set[int] = set()

    def lock(self, ids: Iterable[int]) -> dict[int, Link]:
        """Like `by_id`, and keep other workers from changing the links until the commit."""
        found = {link.id: link for link in self._select(_LOCK, batch=pack([each] for each in ids))}
        if len(self._locked) > _MAX_REMEMBERED_LOCKS:
            self._locked.clear()
        self._locked.update(found)
        return found

    def current(self, stale: Sequence[Link]) -> Iterable[Link]:
        """Return links that this transaction has read, as they are once it has locked them."""
        return self.lock(link.id for link in stale).values() if stale and self._locks_rows else stale

    def claim_best(self, sites: Sequence[str], count: int) -> None:
        """Read `best(site, count)` for these sites in one statement, and lock those links unless they are locked."""
        if self._locks_rows and sites:
            self._forbid_sorting()
            self._heads |= {(site, count): [] for site in sites}
            params = {"crawl": self._crawl, "count": count, "batch": pack([site] for site in sites)}
            for row in self._connection.execute(_HEADS, params).all():
                self._heads[(link := link_from(row)).url.site, count].append(link)
                (self._locked if row.is_free else self._locked_by_others).add(link.id)

    def claim(self, link: Link) -> bool:
        """Lock a queued link, to lease it. Return False, without waiting, if another worker is changing it."""
        if self._locks_rows and link.id not in self._locked and link.id not in self._locked_by_others:
            is_free = self._connection.execute(_CLAIM, {"batch": pack([[link.id]])}).first()
            (self._locked if is_free else self._locked_by_others).add(link.id)
        return link.id not in self._locked_by_others

    def by_id(self, ids: Iterable[int]) -> dict[int, Link]:
        return {link.id: link for link in self._select(_BY_ID, batch=pack([each] for each in ids))}

    def needing_credit(self, ids: Iterable[int]) -> list[Link]:
        """Return the links with these ids that have not led to new content yet, or are index pages."""
        return self._select(_NEEDING_CREDIT, batch=pack([each] for each in ids))

    def by_url(self, urls: Iterable[Url]) -> dict[int, Link]:
        """Return the links that exist for these URLs, by URL key."""
        return {link.url.key: link for link in self._select(_BY_IDENTITY, batch=pack((u.site, u.key) for u in urls))}

    def waiting(self, urls: Iterable[Url], *, rejected_for: ReasonCode) -> dict[int, Link]:
        """Return the links for these URLs that are queued, or rejected with the given code, by URL key."""
        found = self._select(_WAITING, batch=pack((url.site, url.key) for url in urls), rejected_for=rejected_for)
        return {link.url.key: link for link in found}

    def best(self, site: str, count: int, start: int | None = None) -> list[Link]:
        """Return the first `count` links in a site's queue, optionally starting at the priority `start`."""
        if start is None and (site, count) in self._heads:
            return self._heads.pop((site, count))
        self._forbid_sorting()
        return self._select(_BEST if start is None else _BEST_FROM, site_key=site, count=count, start=start)

    def best_of_sites(self, starts: Mapping[str, int], count: int) -> list[Link]:
        """Return `best` for each of these sites from its priority. On PostgreSQL it is one statement."""
        if not (self._locks_rows and starts):
            return [link for site, start in starts.items() for link in self.best(site, count, start)]
        self._forbid_sorting()
        return self._select(_RUNS, batch=pack(starts.items()), count=count)

    def fresh(self, site: str, count: int) -> list[Link]:
        """Return a site's ready links that were marked by `mark_fresh`, oldest first."""
        return self._select(_FRESH, site_key=site, count=count)

    def mark_fresh(self, ids: Sequence[int]) -> None:
        """Mark links as newly found on a hub page."""
        fresh = self.by_id(ids).values() if ids else ()
        self._sites.open(link.url.site for link in fresh)
        self.apply(transitions.update(link, fresh=True) for link in fresh)
        for link in fresh:
            self._sites[link.url.site].has_fresh = True

    def due(self, count: int) -> list[Link]:
        """Return the links whose `due_at` has passed, earliest first."""
        return self._select(_DUE, now=self._now, count=count)

    def left_for_next_run(self, count: int, site: str | None = None) -> list[Link]:
        """Return links that are marked for a retry in the next run, optionally on one site only."""
        on_site = [links.c.site == site] if site else []
        return self._select(select(*LINK_COLUMNS).where(_OF_CRAWL, FOR_NEXT_RUN, *on_site).limit(count))

    def next_due(self) -> tuple[str, Wait] | None:
        """Return the site of the link with the earliest `due_at` and the wait for that link, or None."""
        row = self._connection.execute(_NEXT_DUE, {"crawl": self._crawl}).first()
        return (row.site, Wait(row.due_at, f"another try after: {row.reason}")) if row else None

    def add(self, candidates: Sequence[LinkCandidate]) -> dict[int, int]:
        """Insert links in order, and return their ids by URL key. Skip any that another worker has just added."""
        if not candidates:
            return {}
        rows = []
        for candidate in candidates:
            url, route = candidate.url, _route_values(route_columns(candidate))
            rows.append(
                (url.site, url.key, url.href, candidate.state, candidate.verdict.reason, candidate.request, *route)
            )
        statement = _ADD_UNLESS_KNOWN(self._connection) if self._locks_rows else _ADD
        added = self._connection.execute(statement, {"crawl": self._crawl, "now": self._now, "batch": pack(rows)})
        ids: dict[int, int] = dict(added.all())
        for candidate in candidates:
            if candidate.url.key in ids:
                self._update_counts(candidate.url.site, None, candidate.state, ready=candidate.verdict.accepted)
        return ids

    def apply(self, changes: Iterable[LinkChange]) -> None:
        """Write changes made by `transitions`, and update their sites' counts.

        A change of state is dropped if another worker has changed that link's state since it was read.
        """
        rows = []
        for link, columns in self._still_possible(changes):
            if state := columns.get("state"):
                self._update_counts(
                    link.url.site, link.state, state, ready=state is State.QUEUED and not columns.get("due_at")
                )
            if self._defers_attributes and columns.keys() <= _LEARNT_COLUMNS:
                self._deferred.setdefault(link.id, {}).update(columns)
            else:
                rows.append((link.id, self._deferred.pop(link.id, {}) | columns if self._deferred else columns))
        self._update(rows)

    def save(self) -> None:
        """Write the deferred changes."""
        self._update(sorted(self._deferred.items()))
        self._deferred.clear()

    def reject_ready(self, site: str, reason: str) -> None:
        """Reject all of a site's queued links, except own requests and those that wait for a retry."""
        statement = update(links).where(*_READY_ON_SITE, _NOT_OWN_REQUEST)
        statement = statement.values(**state_columns(State.REJECTED, reason), trap=None)
        params = {"crawl": self._crawl, "site_key": site}
        count = self._connection.execute(statement, params, execution_options=NEEDS_ROWCOUNT).rowcount
        self._sites[site].move(State.QUEUED, State.REJECTED, count)

    def _update_counts(self, key: str, old: State | None, new: State, *, ready: bool) -> None:
        site = self._sites[key]
        site.move(old, new)
        if ready:
            site.wake(self._now)

    def _still_possible(self, changes: Iterable[LinkChange]) -> Iterable[LinkChange]:
        if not self._locks_rows:
            return changes
        changes = list(changes)
        unchecked = {link.id for link, columns in changes if "state" in columns and link.id not in self._locked}
        now = self.lock(unchecked) if unchecked else {}
        return [each for each in changes if each.link.id not in now or now[each.link.id].state is each.link.state]

    def _update(self, changes: Iterable[tuple[int, dict[str, Any]]]) -> None:
        by_columns: dict[tuple[str, ...], list[dict[str, Any]]] = {}
        for id, columns in changes:
            if columns:
                by_columns.setdefault(tuple(columns), []).append({"link": id, **columns})
        for rows in by_columns.values():
            self._connection.execute(_UPDATE, rows)

    def _forbid_sorting(self) -> None:
        """With stale statistics, PostgreSQL would read a site's whole queue and sort it, and keep that plan."""
        if self._may_sort:
            self._connection.exec_driver_sql("SET LOCAL enable_sort = off")
            self._may_sort = False

    def _select(self, statement: Executable, **parameters: Any) -> list[Link]:
        found = map(link_from, self._connection.execute(statement, {"crawl": self._crawl, **parameters}).all())
        if self._deferred:
            return [link._replace(**self._deferred[link.id]) if link.id in self._deferred else link for link in found]
        return list(found)


def link_from(row: Row[*tuple[Any, ...]]) -> Link:
    """Build a `Link` from a row that starts with `LINK_COLUMNS`."""
    link_id, href, state, depth, kind, rules, via, attempts, lost, retry, *unconverted = row[: len(Link._fields)]
    names, keys = tuple(rules.split()) if rules else (), tuple(map(int, via.split())) if via else ()
    url = split(href) if row.request is None else split(href)._replace(key=row.key)  # a request has its own fingerprint
    return Link(
        link_id, url, State(state), depth, kind, names, keys, attempts, lost, retry and Retry(retry), *unconverted
    )
