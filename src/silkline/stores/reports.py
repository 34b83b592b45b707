"""Queries that explain a crawl to a person. None is on the crawl's own path."""

from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from silkline.duplicates import Duplicate, Kind
from silkline.links import State
from silkline.stores.schema import fingerprints, links, pages, queues, tallies
from silkline.url_patterns import WHOLE_SITE
from silkline.urls import Url


class LinkReport(NamedTuple):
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
    parent: str | None


class Reports:
    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl

    def link(self, url: Url) -> LinkReport | None:
        parents = links.alias()
        row = self._connection.execute(
            select(
                *(links.c[name] for name in LinkReport._fields[:-5]),
                pages.c.labels,
                pages.c.hidden,
                pages.c.relevance,
                pages.c.details,
                parents.c.url,
            )
            .outerjoin_from(links, parents, parents.c.id == links.c.parent_id)
            .outerjoin(pages, pages.c.link_id == links.c.id)
            .where(links.c.crawl_id == self._crawl, links.c.site == url.site, links.c.key == url.key)
        ).first()
        return LinkReport._make(row) if row else None

    def totals(self) -> dict[State, int]:
        sums = select(*(func.sum(queues.c[state.value]) for state in State)).where(queues.c.crawl_id == self._crawl)
        return {
            state: int(total or 0) for state, total in zip(State, self._connection.execute(sums).one(), strict=True)
        }

    def duplicates(self) -> list[Duplicate]:
        copies, originals = fingerprints.c, fingerprints.alias().c
        statement = select(copies.name, originals.name, copies.kind, copies.score).where(
            *self._copies(), originals.crawl_id == copies.crawl_id, originals.id == copies.original
        )
        return [
            Duplicate(id=name, original=original, kind=Kind(kind), score=round(score, 3))
            for name, original, kind, score in self._connection.execute(statement.order_by(copies.arrival))
        ]

    def label_counts(self) -> dict[str, int]:
        """The pages of each kind of duplicate, and those of low quality."""
        kinds = select(fingerprints.c.kind, func.count()).where(*self._copies()).group_by(fingerprints.c.kind)
        counts = dict(self._connection.execute(kinds).all())
        of_sites = (tallies.c.crawl_id == self._crawl, tallies.c.pattern == WHOLE_SITE)
        junk = self._connection.execute(select(func.sum(tallies.c.junk)).where(*of_sites)).scalar()
        return {kind.value: counts.get(kind, 0) for kind in Kind} | {"low_quality": int(junk or 0)}

    def media_by_site(self) -> dict[str, int]:
        is_media = (pages.c.crawl_id == self._crawl, pages.c.details["sha256"].as_string().is_not(None))
        counts = select(links.c.site, func.count()).join_from(pages, links, links.c.id == pages.c.link_id)
        return dict(self._connection.execute(counts.where(*is_media).group_by(links.c.site)).all())

    def _copies(self) -> list[ColumnElement[bool]]:
        return [fingerprints.c.crawl_id == self._crawl, fingerprints.c.original.is_not(None)]

    def commonest_reasons(self, state: State, count: int, site: str | None = None) -> list[tuple[str, int, str]]:
        """Reasons, how many links have each, and one such link. At most 10,000 links are looked at."""
        where = [links.c.crawl_id == self._crawl, links.c.state == state, *([links.c.site == site] if site else [])]
        sample = select(links.c.reason, links.c.url).where(*where).limit(10_000).subquery()
        statement = select(sample.c.reason, func.count(), func.min(sample.c.url)).group_by(sample.c.reason)
        return list(self._connection.execute(statement.order_by(func.count().desc()).limit(count)))

    def any_seed_answered(self) -> bool:
        answered = (
            links.c.depth == 0,
            links.c.http_status.between(200, 299) | (links.c.http_status == 304),
            links.c.state.in_([State.STORED, State.SKIPPED]),
        )
        return (
            self._connection.execute(select(1).where(links.c.crawl_id == self._crawl, *answered).limit(1)).first()
            is not None
        )
