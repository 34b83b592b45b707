"""The links table. Callers open a link's site first; its counts are kept in step here."""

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
_ids, _identities = batch(id=BigInteger), batch(site=Text, key=BigInteger)
_BY_ID = select(*LINK_COLUMNS).where(among(links.c.id, select(_ids.c.id))).order_by(links.c.id)
_OWED_CREDIT = _BY_ID.where(~links.c.fruitful | links.c.is_index)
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
_in_order = itemgetter(*_new.c.keys()[6:])
_ADD = (
    insert(links)
    .from_select(
        ["crawl_id", "first_seen", *_new.c.keys()],
        select(bindparam("crawl", type_=Integer), bindparam("now", type_=Double), _new),
        include_defaults=False,
    )
    .returning(links.c.key, links.c.id)
)
_CHANGE = update(links).where(links.c.id == bindparam("link"))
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
    def __init__(self, connection: Connection, crawl: int, now: float, sites: SiteTable) -> None:
        self._connection = connection
        self._crawl = crawl
        self._now = now
        self._sites = sites
        self._may_sort = True

    def by_id(self, ids: Iterable[int]) -> dict[int, Link]:
        return {link.id: link for link in self._select(_BY_ID, batch=pack([each] for each in ids))}

    def owed_credit(self, ids: Iterable[int]) -> list[Link]:
        """Those that are barren so far, or are index pages."""
        return self._select(_OWED_CREDIT, batch=pack([each] for each in ids))

    def by_url(self, urls: Iterable[Url]) -> dict[int, Link]:
        """The links that exist, by their key."""
        return {link.url.key: link for link in self._select(_BY_IDENTITY, batch=pack((u.site, u.key) for u in urls))}

    def waiting(self, urls: Iterable[Url], *, rejected_for: ReasonCode) -> dict[int, Link]:
        """By key: those that are queued, or were rejected for that reason."""
        found = self._select(_WAITING, batch=pack((url.site, url.key) for url in urls), rejected_for=rejected_for)
        return {link.url.key: link for link in found}

    def best(self, site: str, count: int, start: int | None = None) -> list[Link]:
        """The first in the site's queue, or the first from the priority `start` on."""
        if self._may_sort and self._connection.dialect.name == "postgresql":
            # With stale statistics it would read a site's whole queue and sort it, and keep that plan.
            self._connection.exec_driver_sql("SET LOCAL enable_sort = off")
            self._may_sort = False
        return self._select(_BEST if start is None else _BEST_FROM, site_key=site, count=count, start=start)

    def fresh(self, site: str, count: int) -> list[Link]:
        return self._select(_FRESH, site_key=site, count=count)

    def hurry(self, ids: Sequence[int]) -> None:
        """Mark links as just given by a hub."""
        fresh = self.by_id(ids).values() if ids else ()
        self.apply(transitions.update(link, fresh=True) for link in fresh)
        for link in fresh:
            self._sites[link.url.site].has_fresh = True

    def due(self, count: int) -> list[Link]:
        return self._select(_DUE, now=self._now, count=count)

    def left_for_next_run(self, count: int, site: str | None = None) -> list[Link]:
        on_site = [links.c.site == site] if site else []
        return self._select(select(*LINK_COLUMNS).where(_OF_CRAWL, FOR_NEXT_RUN, *on_site).limit(count))

    def parents_of_rejected(self, site: str) -> list[int]:
        where = (_OF_CRAWL, links.c.site == site, links.c.state == State.REJECTED, links.c.parent_id.is_not(None))
        parents = self._connection.execute(select(links.c.parent_id).distinct().where(*where), {"crawl": self._crawl})
        return list(parents.scalars())

    def redirected_on(self, site: str, to: Link | None = None) -> list[Link]:
        """This reads all of a site's links, so it is for rare occasions."""
        to_target = [exists().where(edges.c.source_id == links.c.id, edges.c.target_id == to.id)] if to else []
        where = (_OF_CRAWL, links.c.site == site, links.c.state == State.REDIRECTED, links.c.depth.is_not(None))
        return self._select(select(*LINK_COLUMNS).where(*where, *to_target))

    def next_due(self) -> tuple[str, Wait] | None:
        row = self._connection.execute(_NEXT_DUE, {"crawl": self._crawl}).first()
        return (row.site, Wait(row.due_at, f"another try after: {row.reason}")) if row else None

    def add(self, candidates: Sequence[LinkCandidate]) -> dict[int, int]:
        """Insert links that do not exist yet, in order. Gives their ids by key."""
        if not candidates:
            return {}
        rows = []
        for candidate in candidates:
            url, state = candidate.url, candidate.state
            self._count(url.site, None, state, ready=candidate.verdict.accepted)
            rows.append(
                (
                    url.site,
                    url.key,
                    url.href,
                    state,
                    candidate.verdict.reason,
                    candidate.request,
                    *_in_order(route_columns(candidate)),
                )
            )
        added = self._connection.execute(_ADD, {"crawl": self._crawl, "now": self._now, "batch": pack(rows)})
        return dict(added.all())

    def apply(self, changes: Iterable[LinkChange]) -> None:
        """Write changes made by `transitions`, and keep their sites' counts in step."""
        by_shape: dict[tuple[str, ...], list[dict[str, Any]]] = {}
        for link, columns in changes:
            if state := columns.get("state"):
                self._count(link.url.site, link.state, state, ready=state is State.QUEUED and not columns.get("due_at"))
            if columns:
                by_shape.setdefault(tuple(columns), []).append({"link": link.id, **columns})
        for rows in by_shape.values():
            self._connection.execute(_CHANGE, rows)

    def reject_ready(self, site: str, reason: str) -> None:
        statement = update(links).where(*_READY_ON_SITE).values(**state_columns(State.REJECTED, reason), trap=None)
        count = self._connection.execute(statement, {"crawl": self._crawl, "site_key": site}).rowcount
        self._sites[site].move(State.QUEUED, State.REJECTED, count)

    def leave_refused_for_next_run(self) -> None:
        unread = (links.c.state == State.SKIPPED) & (links.c.reason_code == ReasonCode.TYPE_NOT_READ)
        refused = update(links).where(_OF_CRAWL, links.c.retry.in_([Retry.ON_EDIT, Retry.NEW_ROBOTS]) | unread)
        self._connection.execute(refused.values(retry=Retry.NEXT_RUN), {"crawl": self._crawl})

    def drop_media_edges(self) -> None:
        sources = select(links.c.id).where(_OF_CRAWL)
        shown = delete(edges).where(edges.c.source_id.in_(sources), edges.c.relation == Relation.MEDIA)
        self._connection.execute(shown, {"crawl": self._crawl})

    def forget_evidence(self) -> None:
        self._connection.execute(
            update(links).where(_OF_CRAWL).values(evidence=None, cash=None), {"crawl": self._crawl}
        )

    def forget_routes(self) -> None:
        """Make every link unreached, ready to be judged afresh. What was fetched for good keeps its outcome."""
        open_ended = or_(links.c.state.in_([State.QUEUED, State.REJECTED]), links.c.retry.is_not(None))
        undecided = {
            **state_columns(State.REJECTED, UNREACHED),
            "retry": None,
            "due_at": None,
            "attempts": 0,
            "lost": 0,
            "trap": None,
        }
        of_crawl = update(links).where(_OF_CRAWL)
        self._connection.execute(of_crawl.where(open_ended).values(undecided), {"crawl": self._crawl})
        self._connection.execute(of_crawl.values(depth=None, rules=None), {"crawl": self._crawl})
        self._sites.reset()

    def _count(self, key: str, old: State | None, new: State, *, ready: bool) -> None:
        site = self._sites[key]
        site.move(old, new)
        if ready:
            site.wake(self._now)

    def _select(self, statement: Executable, **parameters: Any) -> list[Link]:
        return [
            link_from(row) for row in self._connection.execute(statement, {"crawl": self._crawl, **parameters}).all()
        ]


def link_from(row: Row[*tuple[Any, ...]]) -> Link:
    """From a row that starts with LINK_COLUMNS."""
    link_id, href, state, depth, kind, rules, via, attempts, lost, retry, *plain = row[: len(Link._fields)]
    names, keys = tuple(rules.split()) if rules else (), tuple(map(int, via.split())) if via else ()
    url = split(href) if row.request is None else split(href)._replace(key=row.key)  # a request has its own fingerprint
    return Link(link_id, url, State(state), depth, kind, names, keys, attempts, lost, retry and Retry(retry), *plain)
