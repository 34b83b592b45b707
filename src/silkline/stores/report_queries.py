"""Read-only queries for reports and the dashboard. None runs as part of a fetch."""

from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Text, bindparam, cast, exists, func, literal, or_, select, text

from silkline.model.fingerprints import Duplicate, Kind
from silkline.model.links import State, Traffic
from silkline.model.pages import GONE, harvest_rate
from silkline.model.urls import Url
from silkline.stores.example_table import ExampleOrigin
from silkline.stores.site_delta_table import SiteDeltaTable
from silkline.stores.tables import edges, examples, fingerprints, links, pages, queues


class LinkReport(NamedTuple):
    """What the store knows of one link and its page."""

    url: str
    state: str
    reason: str
    depth: int | None
    kind: str | None
    rules: str | None
    attempts: int
    retry: str | None
    due_at: float | None
    http_status: int | None
    first_seen: float
    fetched_at: float | None
    trap: int | None
    labels: list[str] | None  # None without a page
    hidden: bool | None
    relevance: float | None
    details: dict[str, Any] | None
    fields: dict[str, Any] | None
    parent: str | None


class CrawlTotals(NamedTuple):
    """A crawl's totals over all of its sites."""

    sites: int  # including sites whose every link was rejected
    states: dict[State, int]
    traffic: dict[Traffic, int]  # fetches of each traffic type
    harvest_rate: float | None


class SiteCounts(NamedTuple):
    """The number of sites that have a link that was not rejected, and how many of them need attention."""

    in_use: int
    with_problem: int
    paused: int  # until the operator resumes them


class PageSummary(NamedTuple):
    """A page as it appears in a list of recent pages."""

    url: str
    title: str
    changed_at: float
    labels: list[str]
    relevance: float | None
    duplicate_kind: str | None


_ACCEPTED_LINKS = sum((queues.c[state.value] for state in State if state is not State.REJECTED), literal(0))
_NON_JUNK_LABELS = ("[]", f'["{GONE}"]')
_BLOCKED = queues.c.blocked_by.is_not(None)
_HAS_PROBLEM = or_(queues.c.problem.is_not(None), _BLOCKED)
_TOTALS = select(
    func.count(),
    func.sum(queues.c.harvested),
    func.sum(queues.c.media),
    *(func.sum(queues.c[state.value]) for state in State),
    *(func.sum(queues.c.requests[traffic.value].as_integer()) for traffic in Traffic),
).where(queues.c.crawl_id == bindparam("crawl"))


class Reports:
    """The report queries for one crawl."""

    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl

    def link(self, url: Url) -> LinkReport | None:
        parents = links.alias()
        row = self._connection.execute(
            select(
                *(links.c[name] for name in LinkReport._fields[:-6]),
                pages.c.labels,
                pages.c.hidden,
                pages.c.relevance,
                pages.c.details,
                pages.c.fields,
                parents.c.url,
            )
            .outerjoin_from(links, parents, parents.c.id == links.c.parent_id)
            .outerjoin(pages, pages.c.link_id == links.c.id)
            .where(links.c.crawl_id == self._crawl, links.c.site == url.site, links.c.key == url.key)
        ).first()
        return LinkReport._make(row) if row else None

    def totals(self) -> dict[State, int]:
        """Count the crawl's links in each state."""
        sums = select(*(func.sum(queues.c[state.value]) for state in State)).where(queues.c.crawl_id == self._crawl)
        pending = SiteDeltaTable(self._connection, self._crawl).count_changes()
        totals = zip(State, self._connection.execute(sums).one(), strict=True)
        return {state: int(total or 0) + pending[state] for state, total in totals}

    def crawl_totals(self) -> CrawlTotals:
        row = self._connection.execute(_TOTALS, {"crawl": self._crawl}).one()
        sites, harvested, media, *counts = (int(total or 0) for total in row)
        states = dict(zip(State, counts[: len(State)], strict=True))
        traffic = dict(zip(Traffic, counts[len(State) :], strict=True))
        return CrawlTotals(sites, states, traffic, harvest_rate(harvested, states[State.STORED] - media))

    def site_counts(self) -> SiteCounts:
        counts = select(func.count(), func.count().filter(_HAS_PROBLEM), func.count().filter(_BLOCKED))
        return SiteCounts._make(
            self._connection.execute(counts.where(queues.c.crawl_id == self._crawl, _ACCEPTED_LINKS > 0)).one()
        )

    def largest_sites(
        self, count: int, offset: int = 0, *, containing: str = "", only_problems: bool = False
    ) -> list[str]:
        """Return site keys: first those that wait for the operator, then by descending number of accepted links."""
        filters = [queues.c.site.contains(containing, autoescape=True)] * bool(containing) + [
            _HAS_PROBLEM
        ] * only_problems
        statement = select(queues.c.site).where(queues.c.crawl_id == self._crawl, _ACCEPTED_LINKS > 0, *filters)
        statement = (
            statement.order_by(_BLOCKED.desc(), _ACCEPTED_LINKS.desc(), queues.c.site).limit(count).offset(offset)
        )
        return list(self._connection.execute(statement).scalars())

    def latest_pages(self, count: int) -> list[PageSummary]:
        """Return the pages most recently stored or relabelled, newest first."""
        statement = (
            select(links.c.url, *(pages.c[name] for name in PageSummary._fields[1:]))
            .join_from(pages, links, links.c.id == pages.c.link_id)
            .where(pages.c.crawl_id == self._crawl)
            .order_by(pages.c.cursor.desc())
        )
        return list(map(PageSummary._make, self._connection.execute(statement.limit(count))))

    def correction(self, url: Url) -> bool | None:
        """Return whether a user has labelled the page relevant, or None if nobody has labelled it."""
        conditions = (
            examples.c.crawl_id == self._crawl,
            examples.c.key == url.key,
            examples.c.source == ExampleOrigin.CORRECTION,
        )
        return self._connection.execute(select(examples.c.relevant).where(*conditions)).scalar()

    def copies_of(self, url: Url, count: int) -> list[Duplicate]:
        copies = fingerprints.c
        statement = select(copies.name, copies.kind, copies.score).where(
            *self._is_duplicate(), copies.original == url.key
        )
        return [
            Duplicate(id=name, original=url.href, kind=Kind(kind), score=round(score, 3))
            for name, kind, score in self._connection.execute(statement.limit(count))
        ]

    def duplicates(self) -> list[Duplicate]:
        """Return every duplicate, in order of arrival."""
        copies, originals = fingerprints.c, fingerprints.alias().c
        statement = select(copies.name, originals.name, copies.kind, copies.score).where(
            *self._is_duplicate(), originals.crawl_id == copies.crawl_id, originals.id == copies.original
        )
        return [
            Duplicate(id=name, original=original, kind=Kind(kind), score=round(score, 3))
            for name, original, kind, score in self._connection.execute(statement.order_by(copies.arrival))
        ]

    def label_counts(self) -> dict[str, int]:
        """Count the pages of each kind of duplicate, and those of low quality."""
        kinds = select(fingerprints.c.kind, func.count()).where(*self._is_duplicate()).group_by(fingerprints.c.kind)
        counts = dict(self._connection.execute(kinds).all())
        is_junk = (pages.c.crawl_id == self._crawl, text("hidden"), cast(pages.c.labels, Text).not_in(_NON_JUNK_LABELS))
        junk = self._connection.execute(select(func.count()).where(*is_junk)).scalar()
        return {kind.value: counts.get(kind, 0) for kind in Kind} | {"low_quality": int(junk or 0)}

    def _is_duplicate(self) -> list[ColumnElement[bool]]:
        return [fingerprints.c.crawl_id == self._crawl, fingerprints.c.original.is_not(None)]

    def commonest_reasons(self, state: State, count: int, site: str | None = None) -> list[tuple[str, int, str]]:
        """Return (reason, number of links, example URL) for the commonest reasons, from at most 10,000 links."""
        where = [links.c.crawl_id == self._crawl, links.c.state == state, *([links.c.site == site] if site else [])]
        sample = select(links.c.reason, links.c.url).where(*where).limit(10_000).subquery()
        statement = select(sample.c.reason, func.count(), func.min(sample.c.url)).group_by(sample.c.reason)
        return list(self._connection.execute(statement.order_by(func.count().desc()).limit(count)))

    def any_seed_answered(self) -> bool:
        """Return whether any seed was fetched with a 2xx or 304 status, and could be read."""
        answered = (
            links.c.depth == 0,
            links.c.http_status.between(200, 299) | (links.c.http_status == 304),
            links.c.state.in_([State.STORED, State.SKIPPED]) | exists().where(edges.c.source_id == links.c.id),
        )
        return (
            self._connection.execute(select(1).where(links.c.crawl_id == self._crawl, *answered).limit(1)).first()
            is not None
        )

    def seed_failures(self, count: int) -> list[tuple[str, str]]:
        """Return the URL and the reason of the first seeds that gave no page."""
        where = (links.c.crawl_id == self._crawl, links.c.depth == 0, links.c.state != State.REDIRECTED)
        statement = select(links.c.url, links.c.reason).where(*where).order_by(links.c.id).limit(count)
        return [(url, reason) for url, reason in self._connection.execute(statement)]
