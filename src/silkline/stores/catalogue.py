"""Which pages may be suggested, and which URLs stand for them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sqlalchemy import BigInteger, Connection, and_, func, select

from silkline.model.links import Relation, State
from silkline.stores.statements import among, listed, pack
from silkline.stores.tables import crawls, edges, links, pages, ratings, views

_ROWS_AT_ONCE = 10_000

_IS_FIT = and_(links.c.state == State.STORED, ~pages.c.hidden, pages.c.duplicate_of.is_(None))
_FIT = select(links.c.id, links.c.url, pages.c.title).join_from(links, pages, pages.c.link_id == links.c.id)
_FIT = _FIT.where(among(links.c.id, listed(BigInteger)), _IS_FIT)
_STORED = select(links.c.id, links.c.key, _IS_FIT, pages.c.duplicate_of).where(links.c.state == State.STORED)
_STORED = _STORED.join_from(links, pages, pages.c.link_id == links.c.id).order_by(links.c.id)
_target = links.alias()
_MOVED = (
    select(links.c.key, _target.c.key)
    .join_from(links, edges, and_(edges.c.source_id == links.c.id, edges.c.relation == Relation.REDIRECT))
    .join(_target, _target.c.id == edges.c.target_id)
    .where(links.c.state == State.REDIRECTED)
)


class Entry(NamedTuple):
    link_id: int
    key: int
    is_fit: bool  # to be suggested: not gone, junk, off topic or a duplicate
    duplicate_of: str | None


class Catalogue:
    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl

    def entries(self) -> Iterator[Entry]:
        """The stored pages, by link id."""
        statement = _STORED.where(links.c.crawl_id == self._crawl)
        return map(Entry._make, self._connection.execute(statement, execution_options={"yield_per": _ROWS_AT_ONCE}))

    def redirects(self) -> dict[int, int]:
        """From key to key."""
        return dict(self._connection.execute(_MOVED.where(links.c.crawl_id == self._crawl)).all())

    def fit_now(self, link_ids: Iterable[int]) -> dict[int, tuple[str, str]]:
        """The URL and title of those that may be suggested."""
        return {id: (url, title) for id, url, title in self._connection.execute(_FIT, {"batch": pack(link_ids)})}

    def version(self) -> tuple[object, ...]:
        """It changes with the pages, the logs and the ratings. It takes a scan of the last two."""
        checksum = func.sum(ratings.c.value * (ratings.c.key % 1009 + ratings.c.visitor % 1013 + 2022))
        # Importing a log again can correct its views' pages and visitors, and leave their number as it was.
        of_views = func.sum(views.c.key % 1_000_003 + views.c.visitor % 1_000_033)
        statements = (
            select(crawls.c.last_cursor).where(crawls.c.id == self._crawl),
            select(func.count(), of_views).where(views.c.crawl_id == self._crawl),
            select(func.count(), checksum).where(ratings.c.crawl_id == self._crawl),
        )
        return tuple(value for statement in statements for value in self._connection.execute(statement).one())
