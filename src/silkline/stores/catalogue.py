"""Queries for recommendations: the pages that may be recommended, and the URLs that lead to them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sqlalchemy import BigInteger, Connection, and_, func, select

from silkline.model.links import Relation, State
from silkline.stores.statements import among, listed, pack
from silkline.stores.tables import crawls, edges, links, pages, ratings, views

_ROWS_PER_BATCH = 10_000

_IS_RECOMMENDABLE = and_(links.c.state == State.STORED, ~pages.c.hidden, pages.c.duplicate_of.is_(None))
_RECOMMENDABLE = select(links.c.id, links.c.url, pages.c.title).join_from(links, pages, pages.c.link_id == links.c.id)
_RECOMMENDABLE = _RECOMMENDABLE.where(among(links.c.id, listed(BigInteger)), _IS_RECOMMENDABLE)
_STORED = select(links.c.id, links.c.key, _IS_RECOMMENDABLE, pages.c.duplicate_of).where(links.c.state == State.STORED)
_STORED = _STORED.join_from(links, pages, pages.c.link_id == links.c.id).order_by(links.c.id)
_target = links.alias()
_REDIRECTS = (
    select(links.c.key, _target.c.key)
    .join_from(links, edges, and_(edges.c.source_id == links.c.id, edges.c.relation == Relation.REDIRECT))
    .join(_target, _target.c.id == edges.c.target_id)
    .where(links.c.state == State.REDIRECTED)
)


class CatalogueEntry(NamedTuple):
    """A stored page, as the recommender sees it."""

    link_id: int
    key: int
    is_recommendable: bool  # not gone, junk, off topic or a duplicate
    duplicate_of: str | None


class Catalogue:
    """Reads one crawl's stored pages and redirects for the recommender."""

    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl

    def entries(self) -> Iterator[CatalogueEntry]:
        """Iterate over the stored pages in order of link id."""
        statement = _STORED.where(links.c.crawl_id == self._crawl)
        return map(
            CatalogueEntry._make, self._connection.execute(statement, execution_options={"yield_per": _ROWS_PER_BATCH})
        )

    def redirects(self) -> dict[int, int]:
        """Map the key of each redirected URL to the key of its target."""
        return dict(self._connection.execute(_REDIRECTS.where(links.c.crawl_id == self._crawl)).all())

    def recommendable(self, link_ids: Iterable[int]) -> dict[int, tuple[str, str]]:
        """Return the URL and title of each of these links that may be recommended, by link id."""
        return {
            id: (url, title) for id, url, title in self._connection.execute(_RECOMMENDABLE, {"batch": pack(link_ids)})
        }

    def version(self) -> tuple[object, ...]:
        """Return a value that changes whenever the pages, page views or ratings do.

        This scans the views and the ratings.
        """
        ratings_checksum = func.sum(ratings.c.value * (ratings.c.key % 1009 + ratings.c.visitor % 1013 + 2022))
        # A count is not enough: importing a log again can correct the pages and visitors of existing views.
        views_checksum = func.sum(views.c.key % 1_000_003 + views.c.visitor % 1_000_033)
        statements = (
            select(crawls.c.last_cursor).where(crawls.c.id == self._crawl),
            select(func.count(), views_checksum).where(views.c.crawl_id == self._crawl),
            select(func.count(), ratings_checksum).where(ratings.c.crawl_id == self._crawl),
        )
        return tuple(value for statement in statements for value in self._connection.execute(statement).one())
