"""The frontier's links: every URL that a crawl has seen, with its state."""

from collections.abc import Iterable, Sequence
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
    delete,
    exists,
    func,
    insert,
    or_,
    select,
    update,
)

from silkline.model.links import Link, LinkCandidate, ReasonCode, Relation, Retry, State
from silkline.model.sites import Wait
from silkline.model.urls import Url, split
from silkline.stores import transitions
from silkline.stores.site_table import SiteTable
from silkline.stores.statements import among, batch, pack
from silkline.stores.tables import FOR_NEXT_RUN, FRESH, READY, edges, links
from silkline.stores.transitions import LinkChange, route_columns, state_columns

UNREACHED = "the seeds no longer lead to it"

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
_UPDATE = update(links).where(links.c.id == bindparam("link"))
_READY_ON_SITE = (_OF_CRAWL, links.c.site == bindparam("site_key"), READY)
_BEST = select(*LINK_COLUMNS).where(*_READY_ON_SITE).order_by(links.c.priority, links.c.id).limit(bindparam("count"))
_BEST_FROM = _BEST.where(links.c.priority >= bindparam("start"))
_FRESH = select(*LINK_COLUMNS).where(_OF_CRAWL, links.c.site == bindparam("site_key"), FRESH).order_by(links.c.id)
_FRESH = _FRESH.limit(bindparam("count"))
_DUE = select(*LINK_COLUMNS).where(_OF_CRAWL, links.c.due_at <= bindparam("now")).order_by(links.c.due_at)
_DUE = _DUE.limit(bindparam("count"))
_NEXT_DUE = select(links.c.site, links.c.due_at, links.c.reason).where(_OF_CRAWL, links.c.due_at.is_not(None))
_NEXT_DUE = _NEXT_DUE.order_by(links.c.due_at).limit(1)


class LinkTable:
    """Reads and writes the `links` table, and keeps each site's counts of link states up to date.

    Writers open the link's site first: see the lock order in `Transaction`.
    """

    def __init__(self, connection: Connection, crawl: int, now: float, sites: SiteTable) -> None:
        self._connection = connection
        self._crawl = crawl
        self._now = now
        self._sites = sites
        self._may_sort = True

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
        if self._may_sort and self._connection.dialect.name == "postgresql":
            # With stale statistics the planner would read a site's whole queue and sort it, and keep that plan.
            self._connection.exec_driver_sql("SET LOCAL enable_sort = off")
            self._may_sort = False
        return self._select(_BEST if start is None else _BEST_FROM, site_key=site, count=count, start=start)

    def fresh(self, site: str, count: int) -> list[Link]:
        """Return a site's ready links that were marked by `mark_fresh`, oldest first."""
        return self._select(_FRESH, site_key=site, count=count)

    def mark_fresh(self, ids: Sequence[int]) -> None:
        """Mark links as newly found on a hub page."""
        fresh = self.by_id(ids).values() if ids else ()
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

    def dropped(self) -> list[Link]:
        """Return the reachable links that a Scrapy component of the user's has dropped. This scans all links."""
        where = (links.c.state == State.SKIPPED, links.c.reason_code == ReasonCode.DROPPED, links.c.depth.is_not(None))
        return self._select(select(*LINK_COLUMNS).where(_OF_CRAWL, *where))

    def own_requests_with_edges(self) -> list[int]:
        """Return the ids of the own requests whose callbacks added links to the crawl. This scans all links."""
        where = (_OF_CRAWL, ~_NOT_OWN_REQUEST, exists().where(edges.c.source_id == links.c.id))
        return list(self._connection.execute(select(links.c.id).where(*where), {"crawl": self._crawl}).scalars())

    def own_requests_at_ends(self, count: int) -> list[str]:
        """Return the JSON of the `count` oldest and the `count` newest own requests, oldest first."""
        found: dict[int, str] = {}
        for order in (links.c.id, links.c.id.desc()):
            ids = select(links.c.id).where(_OF_CRAWL).order_by(order).limit(count)
            rows = select(links.c.id, links.c.request).where(links.c.id.in_(ids), ~_NOT_OWN_REQUEST)
            found.update((id, request) for id, request in self._connection.execute(rows, {"crawl": self._crawl}))
        return [found[id] for id in sorted(found)]

    def count_refused(self, state: State) -> int:
        """Count the links in `state` whose last answer was a refusal. This scans all links."""
        where = (_OF_CRAWL, links.c.state == state, links.c.reason_code == ReasonCode.REFUSED)
        return self._connection.execute(select(func.count()).where(*where), {"crawl": self._crawl}).scalar_one()

    def parents_of_rejected(self, site: str) -> list[int]:
        """Return the link ids of the parents of a site's rejected links."""
        where = (_OF_CRAWL, links.c.site == site, links.c.state == State.REJECTED, links.c.parent_id.is_not(None))
        parents = self._connection.execute(select(links.c.parent_id).distinct().where(*where), {"crawl": self._crawl})
        return list(parents.scalars())

    def redirected_on(self, site: str, to: Link | None = None) -> list[Link]:
        """Return a site's reachable redirected links, optionally only those that redirect to `to`.

        This scans all of the site's links, so call it rarely.
        """
        to_target = [exists().where(edges.c.source_id == links.c.id, edges.c.target_id == to.id)] if to else []
        where = (_OF_CRAWL, links.c.site == site, links.c.state == State.REDIRECTED, links.c.depth.is_not(None))
        return self._select(select(*LINK_COLUMNS).where(*where, *to_target))

    def next_due(self) -> tuple[str, Wait] | None:
        """Return the site of the link with the earliest `due_at` and the wait for that link, or None."""
        row = self._connection.execute(_NEXT_DUE, {"crawl": self._crawl}).first()
        return (row.site, Wait(row.due_at, f"another try after: {row.reason}")) if row else None

    def add(self, candidates: Sequence[LinkCandidate]) -> dict[int, int]:
        """Insert links that do not exist yet, in order, and return their ids by URL key."""
        if not candidates:
            return {}
        rows = []
        for candidate in candidates:
            url, state = candidate.url, candidate.state
            self._update_counts(url.site, None, state, ready=candidate.verdict.accepted)
            rows.append(
                (
                    url.site,
                    url.key,
                    url.href,
                    state,
                    candidate.verdict.reason,
                    candidate.request,
                    *_route_values(route_columns(candidate)),
                )
            )
        added = self._connection.execute(_ADD, {"crawl": self._crawl, "now": self._now, "batch": pack(rows)})
        return dict(added.all())

    def apply(self, changes: Iterable[LinkChange]) -> None:
        """Write changes made by `transitions`, and update their sites' counts."""
        by_columns: dict[tuple[str, ...], list[dict[str, Any]]] = {}
        for link, columns in changes:
            if state := columns.get("state"):
                self._update_counts(
                    link.url.site, link.state, state, ready=state is State.QUEUED and not columns.get("due_at")
                )
            if columns:
                by_columns.setdefault(tuple(columns), []).append({"link": link.id, **columns})
        for rows in by_columns.values():
            self._connection.execute(_UPDATE, rows)

    def reject_ready(self, site: str, reason: str) -> None:
        """Reject all of a site's queued links, except own requests and those that wait for a retry."""
        statement = update(links).where(*_READY_ON_SITE, _NOT_OWN_REQUEST)
        statement = statement.values(**state_columns(State.REJECTED, reason), trap=None)
        count = self._connection.execute(statement, {"crawl": self._crawl, "site_key": site}).rowcount
        self._sites[site].move(State.QUEUED, State.REJECTED, count)

    def retry_refused_next_run(self) -> None:
        """Mark for a retry the links whose outcome an edit of the crawl file may change."""
        unread = (links.c.state == State.SKIPPED) & (links.c.reason_code == ReasonCode.TYPE_NOT_READ)
        refused = update(links).where(_OF_CRAWL, links.c.retry.in_([Retry.ON_EDIT, Retry.NEW_ROBOTS]) | unread)
        self._connection.execute(refused.values(retry=Retry.NEXT_RUN), {"crawl": self._crawl})

    def drop_media_edges(self) -> None:
        sources = select(links.c.id).where(_OF_CRAWL)
        statement = delete(edges).where(edges.c.source_id.in_(sources), edges.c.relation == Relation.MEDIA)
        self._connection.execute(statement, {"crawl": self._crawl})

    def clear_evidence(self) -> None:
        """Clear the evidence and the PageRank cash of every link."""
        self._connection.execute(
            update(links).where(_OF_CRAWL).values(evidence=None, cash=None), {"crawl": self._crawl}
        )

    def reset_routes(self) -> None:
        """Mark every link as unreached, so that the rules can be applied again.

        Final fetch outcomes are kept. So are own requests, which no rule leads to.
        """
        not_final = or_(links.c.state.in_([State.QUEUED, State.REJECTED]), links.c.retry.is_not(None))
        undecided = {
            **state_columns(State.REJECTED, UNREACHED),
            "retry": None,
            "due_at": None,
            "attempts": 0,
            "lost": 0,
            "trap": None,
        }
        of_crawl = update(links).where(_OF_CRAWL, _NOT_OWN_REQUEST)
        self._connection.execute(of_crawl.where(not_final).values(undecided), {"crawl": self._crawl})
        self._connection.execute(of_crawl.values(depth=None, rules=None), {"crawl": self._crawl})
        self._sites.reset()

    def _update_counts(self, key: str, old: State | None, new: State, *, ready: bool) -> None:
        site = self._sites[key]
        site.move(old, new)
        if ready:
            site.wake(self._now)

    def _select(self, statement: Executable, **parameters: Any) -> list[Link]:
        return [
            link_from(row) for row in self._connection.execute(statement, {"crawl": self._crawl, **parameters}).all()
        ]


def link_from(row: Row[*tuple[Any, ...]]) -> Link:
    """Build a `Link` from a row that starts with `LINK_COLUMNS`."""
    link_id, href, state, depth, kind, rules, via, attempts, lost, retry, *unconverted = row[: len(Link._fields)]
    names, keys = tuple(rules.split()) if rules else (), tuple(map(int, via.split())) if via else ()
    url = split(href) if row.request is None else split(href)._replace(key=row.key)  # a request has its own fingerprint
    return Link(
        link_id, url, State(state), depth, kind, names, keys, attempts, lost, retry and Retry(retry), *unconverted
    )
