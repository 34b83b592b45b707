"""Page views from access logs, and the sessions that they make."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, Connection, Integer, Select, Table, Text, bindparam, select, true

from silkline.links import Relation, State
from silkline.stores.schema import crawls, edges, links, logged_urls, session_labels, views
from silkline.stores.statements import Insert, among, batch, for_dialect, listed, pack, upsert
from silkline.usage.sessions import Destination, Session, sessions_of
from silkline.usage.visitors import visitor_id

ROBOTS_TXT = 0
"""In place of a URL's key."""

_ROWS_AT_ONCE = 10_000
_MOST_REDIRECTS = 20


class View(NamedTuple):
    at: int
    line: int
    position: int
    visitor: int
    key: int


class LoggedUrl(NamedTuple):
    key: int
    site: str
    url: str
    url_key: int


class PageSession(NamedTuple):
    visitor: int
    began: int
    pages: list[int]  # link ids


def _adding(table: Table, **columns: Any) -> Any:
    rows = select(bindparam("crawl", type_=Integer), batch(**columns)).where(true())  # SQLite's grammar needs a WHERE

    def build(insert: Any) -> Insert:
        statement: Insert = insert(table).from_select(["crawl_id", *columns], rows).on_conflict_do_nothing()
        return statement.execution_options(preserve_rowcount=True)

    return for_dialect(build)


def _link_with(key: Any) -> Any:
    same = links.c.crawl_id == logged_urls.c.crawl_id, links.c.site == logged_urls.c.site, links.c.key == key
    return select(links.c.id).where(*same).scalar_subquery()


_ADD_VIEWS = _adding(views, at=BigInteger, line=BigInteger, position=Integer, visitor=BigInteger, key=BigInteger)
_ADD_URLS = _adding(logged_urls, key=BigInteger, site=Text, url=Text, url_key=BigInteger)
_LABEL = upsert(session_labels)
_LOGGED = select(logged_urls.c.key, logged_urls.c.url, _link_with(logged_urls.c.key), _link_with(logged_urls.c.url_key))
_moved_to = select(edges.c.target_id).where(edges.c.source_id == links.c.id, edges.c.relation == Relation.REDIRECT)
_LINKS = select(links.c.id, links.c.url, links.c.state, _moved_to.limit(1).scalar_subquery())
_LINKS = _LINKS.where(among(links.c.id, listed(BigInteger)))


class UsageLog:
    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl

    @cached_property
    def salt(self) -> str:
        return str(self._connection.execute(select(crawls.c.salt).where(crawls.c.id == self._crawl)).scalar_one())

    def visitor_id(self, text: str) -> int:
        """For a printed id, a cookie, or a name in a ratings file. `visitors.printed_id` spells it for users."""
        return visitor_id(self.salt, text)

    def add(self, some: Iterable[View], urls: Iterable[LoggedUrl]) -> int:
        """Gives how many of the views were new. Rows go in sorted, so that two imports cannot deadlock."""
        connection = self._connection
        connection.execute(_ADD_URLS(connection), {"crawl": self._crawl, "batch": pack(sorted(urls))})
        return int(
            connection.execute(_ADD_VIEWS(connection), {"crawl": self._crawl, "batch": pack(sorted(some))}).rowcount
        )

    def sessions(self) -> Iterator[PageSession]:
        """Every session that saw a stored page, in the order in which they ended."""
        for session in self.whole_sessions():
            if ids := [id for id, _ in groupby(page.page_id for page in session.pages if page.page_id)]:
                yield PageSession(session.visitor, session.began, ids)

    def whole_sessions(self) -> Iterator[Session]:
        """With the URLs that are not stored pages too."""
        pages = self._destinations()
        statement = select(views.c.at, views.c.visitor, views.c.key).where(views.c.crawl_id == self._crawl)
        rows = self._stream(statement.order_by(views.c.at, views.c.position, views.c.line))
        return sessions_of((at, visitor, pages.get(key)) for at, visitor, key in rows)

    def label(self, visitor: int, at: int, label: str) -> None:
        row = {"crawl_id": self._crawl, "visitor": visitor, "at": at, "label": label}
        self._connection.execute(_LABEL(self._connection), row)

    def labels(self) -> list[tuple[int, int, str]]:
        """Each has a visitor, a moment of the session, and the label."""
        table = session_labels
        statement = select(table.c.visitor, table.c.at, table.c.label).where(table.c.crawl_id == self._crawl)
        return list(self._connection.execute(statement.order_by(table.c.visitor, table.c.at)).tuples())

    def _destinations(self) -> dict[int, Destination]:
        """By key. They are worked out at each reading, since the crawl may have come to a URL after its import."""
        logged = list(self._stream(_LOGGED.where(logged_urls.c.crawl_id == self._crawl)))
        known = self._followed({exact or bare for _, _, exact, bare in logged} - {None})
        return {key: known.get(exact or bare) or Destination(url, None, False) for key, url, exact, bare in logged}

    def _followed(self, ids: set[int], hops: int = _MOST_REDIRECTS) -> dict[int, Destination]:
        rows = self._connection.execute(_LINKS, {"batch": pack(ids)}).all()
        moved = {id: target for id, _, state, target in rows if state == State.REDIRECTED and target and hops}
        further = self._followed(set(moved.values()), hops - 1) if moved else {}
        return {
            id: further[moved[id]] if id in moved else Destination(url, id if state == State.STORED else None, True)
            for id, url, state, _ in rows
        }

    def _stream(self, statement: Select[*tuple[Any, ...]]) -> Iterator[Any]:
        return iter(self._connection.execute(statement, execution_options={"yield_per": _ROWS_AT_ONCE}))
