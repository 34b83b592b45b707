"""Statements that go through all the links of a crawl or of a site. They are for rare work, such as an edit."""

from sqlalchemy import Connection, Executable, bindparam, delete, exists, func, or_, select, update

from silkline.model.links import Link, ReasonCode, Relation, Retry, State
from silkline.stores.link_table import LINK_COLUMNS, link_from
from silkline.stores.site_table import SiteTable
from silkline.stores.tables import edges, links
from silkline.stores.transitions import state_columns

UNREACHED = "the seeds no longer lead to it"

_OF_CRAWL = links.c.crawl_id == bindparam("crawl")
_NOT_OWN_REQUEST = links.c.request.is_(None)


class LinkScans:
    """Reads and rewrites the `links` table in bulk."""

    def __init__(self, connection: Connection, crawl: int, sites: SiteTable) -> None:
        self._connection = connection
        self._crawl = crawl
        self._sites = sites

    def dropped(self) -> list[Link]:
        """Return the reachable links that a Scrapy component of the user's has dropped."""
        where = (links.c.state == State.SKIPPED, links.c.reason_code == ReasonCode.DROPPED, links.c.depth.is_not(None))
        return self._select(select(*LINK_COLUMNS).where(_OF_CRAWL, *where))

    def own_requests_with_edges(self) -> list[int]:
        """Return the ids of the own requests whose callbacks added links to the crawl."""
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
        """Count the links in `state` whose last answer was a refusal."""
        where = (_OF_CRAWL, links.c.state == state, links.c.reason_code == ReasonCode.REFUSED)
        return self._connection.execute(select(func.count()).where(*where), {"crawl": self._crawl}).scalar_one()

    def parents_of_rejected(self, site: str) -> list[int]:
        """Return the link ids of the parents of a site's rejected links."""
        where = (_OF_CRAWL, links.c.site == site, links.c.state == State.REJECTED, links.c.parent_id.is_not(None))
        parents = self._connection.execute(select(links.c.parent_id).distinct().where(*where), {"crawl": self._crawl})
        return list(parents.scalars())

    def redirected_on(self, site: str, to: Link | None = None) -> list[Link]:
        """Return a site's reachable redirected links, optionally only those that redirect to `to`."""
        to_target = [exists().where(edges.c.source_id == links.c.id, edges.c.target_id == to.id)] if to else []
        where = (_OF_CRAWL, links.c.site == site, links.c.state == State.REDIRECTED, links.c.depth.is_not(None))
        return self._select(select(*LINK_COLUMNS).where(*where, *to_target))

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

    def _select(self, statement: Executable) -> list[Link]:
        return list(map(link_from, self._connection.execute(statement, {"crawl": self._crawl})))
