"""Page views imported from access logs, and the visitor sessions built from them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, Connection, Integer, Subquery, Table, Text, bindparam, case, func, select, true

from silkline.model.links import MAX_REDIRECTS, Relation, State
from silkline.model.sessions import Destination, Session, sessions_of, visitor_id
from silkline.stores.statements import Insert, among, batch, for_dialect, listed, pack, upsert
from silkline.stores.tables import crawls, edges, links, logged_urls, session_labels, views

ROBOTS_TXT = 0
"""The `key` of a view that is a request for robots.txt."""

_ROWS_PER_BATCH = 5000
_MAX_CACHED_URLS = 20_000


class PageView(NamedTuple):
    """One request from an access log. The fields are the columns of `views`."""

    at: int
    line: int
    position: int
    visitor: int
    key: int


class LoggedUrl(NamedTuple):
    """A URL from an access log. The fields are the columns of `logged_urls`."""

    key: int
    site: str
    url: str
    url_key: int


class PageSession(NamedTuple):
    """A visitor's session, reduced to the stored pages that were viewed."""

    visitor: int
    began: int
    pages: list[int]  # link ids


def _insert_batch(table: Table, rows: Subquery, insert: Callable[[Table], Insert]) -> Insert:
    of_crawl = select(bindparam("crawl", type_=Integer), rows).where(true())  # SQLite's grammar needs a WHERE here
    return insert(table).from_select(["crawl_id", *rows.c.keys()], of_crawl)


def _upsert_views(insert: Callable[[Table], Insert]) -> Insert:
    """Build an upsert for views that were imported before.

    The latest import decides a view's URL and visitor. Its position comes from the file that has more lines of that
    second.
    """
    statement = _insert_batch(views, _views, insert)
    new, old = statement.excluded, views.c
    position = case((new.position < old.position, new.position), else_=old.position)
    return statement.on_conflict_do_update(
        index_elements=list(views.primary_key),
        set_={"key": new.key, "visitor": new.visitor, "position": position},
        where=(new.key != old.key) | (new.visitor != old.visitor) | (new.position < old.position),
    )


def _link_id_for(key: Any) -> Any:
    conditions = links.c.crawl_id == logged_urls.c.crawl_id, links.c.site == logged_urls.c.site, links.c.key == key
    return select(links.c.id).where(*conditions).scalar_subquery()


_views = batch(at=BigInteger, line=BigInteger, position=Integer, visitor=BigInteger, key=BigInteger)
_urls = batch(key=BigInteger, site=Text, url=Text, url_key=BigInteger)
_ADD_VIEWS = for_dialect(
    lambda insert: _insert_batch(views, _views, insert).on_conflict_do_nothing().returning(views.c.key)
)
_CORRECT_VIEWS = for_dialect(_upsert_views)
_ADD_URLS = for_dialect(lambda insert: _insert_batch(logged_urls, _urls, insert).on_conflict_do_nothing())
_LABEL = upsert(session_labels)
_LOGGED = select(
    logged_urls.c.key, logged_urls.c.url, _link_id_for(logged_urls.c.key), _link_id_for(logged_urls.c.url_key)
)
_LOGGED = _LOGGED.where(logged_urls.c.crawl_id == bindparam("crawl"), among(logged_urls.c.key, listed(BigInteger)))
_redirect_target = select(edges.c.target_id).where(
    edges.c.source_id == links.c.id, edges.c.relation == Relation.REDIRECT
)
_LINKS = select(links.c.id, links.c.url, links.c.state, _redirect_target.limit(1).scalar_subquery())
_LINKS = _LINKS.where(among(links.c.id, listed(BigInteger)))


class UsageLog:
    """Reads and writes the `views`, `logged_urls` and `session_labels` tables."""

    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl

    @cached_property
    def salt(self) -> str:
        return str(self._connection.execute(select(crawls.c.salt).where(crawls.c.id == self._crawl)).scalar_one())

    def visitor_id(self, text: str) -> int:
        """Return the visitor id for a printed id, a cookie, or a name in a ratings file."""
        return visitor_id(self.salt, text)

    def add(self, chunk: Sequence[PageView], urls: Iterable[LoggedUrl]) -> int:
        """Insert views and their URLs, and return the number of new page views.

        Rows are inserted in sorted order, so that two imports cannot deadlock.
        """
        connection, rows = self._connection, {"crawl": self._crawl, "batch": pack(sorted(chunk))}
        connection.execute(_ADD_URLS(connection), {"crawl": self._crawl, "batch": pack(sorted(urls))})
        new = connection.execute(_ADD_VIEWS(connection), rows).scalars().all()
        if len(new) < len(chunk):
            connection.execute(_CORRECT_VIEWS(connection), rows)
        return len(new) - new.count(ROBOTS_TXT)

    def latest(self, before: float) -> int:
        """Return the time of the latest view up to `before`, or 0."""
        statement = select(func.max(views.c.at)).where(views.c.crawl_id == self._crawl, views.c.at <= int(before))
        return self._connection.execute(statement).scalar() or 0

    def has_view(self, visitor: int, at: int) -> bool:
        conditions = views.c.crawl_id == self._crawl, views.c.at == at, views.c.visitor == visitor
        return self._connection.execute(select(views.c.at).where(*conditions).limit(1)).first() is not None

    def is_any_known(self, keys: set[int]) -> bool:
        """Return whether the crawl has a link for any of these logged URLs."""
        return any(each.is_known for each in self._destinations(keys).values())

    def sessions(self, since: int = 0) -> Iterator[PageSession]:
        """Iterate over the sessions that viewed a stored page, in the order in which they ended."""
        for session in self.full_sessions(since):
            if ids := [id for id, _ in groupby(page.page_id for page in session.pages if page.page_id)]:
                yield PageSession(session.visitor, session.began, ids)

    def full_sessions(self, since: int = 0) -> Iterator[Session]:
        """Iterate over all sessions, including their views of URLs that are not stored pages."""
        return sessions_of(self._views(since))

    def label(self, visitor: int, at: int, label: str) -> None:
        """Label the visitor's session that includes the time `at`."""
        row = {"crawl_id": self._crawl, "visitor": visitor, "at": at, "label": label}
        self._connection.execute(_LABEL(self._connection), row)

    def labels(self) -> list[tuple[int, int, str]]:
        """Return (visitor, a time within the session, label) for each session label."""
        table = session_labels
        statement = select(table.c.visitor, table.c.at, table.c.label).where(table.c.crawl_id == self._crawl)
        return list(self._connection.execute(statement.order_by(table.c.visitor, table.c.at)))

    def _views(self, since: int) -> Iterator[tuple[int, int, Destination | None]]:
        statement = select(views.c.at, views.c.visitor, views.c.key).order_by(
            views.c.at, views.c.position, views.c.line
        )
        statement = statement.where(views.c.crawl_id == self._crawl, views.c.at >= since)
        pages: dict[int, Destination] = {}
        for chunk in self._connection.execute(statement.execution_options(yield_per=_ROWS_PER_BATCH)).partitions():
            if len(pages) > _MAX_CACHED_URLS:
                pages.clear()
            pages |= self._destinations({key for _, _, key in chunk if key not in pages})
            yield from ((at, visitor, pages.get(key)) for at, visitor, key in chunk)

    def _destinations(self, keys: set[int]) -> dict[int, Destination]:
        """Resolve the keys of logged URLs to the crawl's links.

        This is done at each read, since the crawl may have reached a URL after the import.
        """
        logged = self._connection.execute(_LOGGED, {"crawl": self._crawl, "batch": pack(keys)}).all()
        known = self._follow_redirects({exact or bare for _, _, exact, bare in logged} - {None})
        return {key: known.get(exact or bare) or Destination(url, None, False) for key, url, exact, bare in logged}

    def _follow_redirects(self, ids: set[int], hops: int = MAX_REDIRECTS) -> dict[int, Destination]:
        """Map each link id to its destination, following up to `hops` redirects."""
        rows = self._connection.execute(_LINKS, {"batch": pack(ids)}).all()
        redirects = {id: target for id, _, state, target in rows if state == State.REDIRECTED and target and hops}
        resolved = self._follow_redirects(set(redirects.values()), hops - 1) if redirects else {}
        return {
            id: resolved[redirects[id]]
            if id in redirects
            else Destination(url, id if state == State.STORED else None, True)
            for id, url, state, _ in rows
        }
