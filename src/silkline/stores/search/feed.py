"""Reads updates for the search file from the link store: pages by cursor, and redirects by time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Text, bindparam, cast, func, literal, null, select, text

from silkline.errors import StoreError
from silkline.model.field_values import field_texts
from silkline.model.links import Relation
from silkline.model.pages import with_topic_label
from silkline.search.ranking import PageFacts
from silkline.stores.store import Store
from silkline.stores.tables import edges, links, outbox, pages

PAGES_PER_BATCH = 500
_CHARACTERS_PER_BATCH = 8_000_000
_REDIRECTED = text("links.state = 'redirected'")
_OF_CRAWL = pages.c.crawl_id == bindparam("crawl")
_WITH_LINKS = pages.join(links, links.c.id == pages.c.link_id)
_LAST_CURSOR = select(pages.c.cursor).where(_OF_CRAWL).order_by(pages.c.cursor.desc()).limit(1)
_POSITION = select(pages.c.cursor, links.c.id, links.c.key, links.c.first_seen).select_from(_WITH_LINKS)
_POSITION = _POSITION.where(_OF_CRAWL, pages.c.link_id == bindparam("link"))
_REDIRECTS = (
    select(links.c.id, edges.c.target_id)
    .join_from(links, edges, edges.c.source_id == links.c.id)
    .where(links.c.crawl_id == bindparam("crawl"), _REDIRECTED, links.c.fetched_at >= bindparam("since"))
    .where(edges.c.relation == Relation.REDIRECT)
)
_OLDEST_UNSENT = select(func.min(outbox.c.cursor)).where(
    outbox.c.crawl_id == bindparam("crawl"), outbox.c.refused.is_(None)
)


class FeedPosition(NamedTuple):
    """A page's cursor, with enough of its identity to detect that the link store has been replaced."""

    cursor: int
    link_id: int
    key: int
    first_seen: float


class FeedPage(NamedTuple):
    """The parts of a page that the search file indexes."""

    position: FeedPosition
    facts: PageFacts
    site: str
    text_hash: str
    anchors: str  # a JSON object: the texts of the page's outgoing links, by target link id
    # These are empty if a search server holds the text.
    text: str
    headings: list[str]
    emphasis: list[str]
    fields: list[str]  # the texts in the fields' values


class PageFeed:
    """A snapshot of the link store from which to update the search file."""

    def __init__(self, store: Store, connection: Connection) -> None:
        self._connection = connection
        self._crawl = {"crawl": store.crawl}
        self.now = store.database.now(connection)
        self.has_words = store.search is None

    @classmethod
    @contextmanager
    def of(cls, store: Store) -> Iterator["PageFeed"]:
        """Open a feed on a read transaction of the store."""
        with store.database.read() as connection:
            yield cls(store, connection)

    def last_cursor(self) -> int:
        return self._connection.execute(_LAST_CURSOR, self._crawl).scalar() or 0

    def has_sent(self, cursor: int) -> bool:
        """Return whether the search server has accepted or refused every page up to `cursor`."""
        oldest = self._connection.execute(_OLDEST_UNSENT, self._crawl).scalar()
        return oldest is None or oldest > cursor

    def has_passed(self, position: FeedPosition) -> bool:
        """Return whether the store still has this page, at this cursor or a later one.

        It does not if the store was recreated, was restored from a backup, or has other ids since a migration.
        """
        row = self._connection.execute(_POSITION, self._crawl | {"link": position.link_id}).first()
        return row is not None and row.cursor >= position.cursor and tuple(row[1:]) == position[1:]

    def redirects(self, since: float) -> dict[int, int]:
        """Map source to target link id for the redirects that were fetched from `since` on."""
        return dict(self._connection.execute(_REDIRECTS, self._crawl | {"since": since}).all())

    def pages_after(self, cursor: int) -> list[FeedPage]:
        """Return the next batch of pages after `cursor`, limited in number and in total size."""
        words = (pages.c.text, pages.c.headings, pages.c.emphasis, pages.c.fields)
        statement = (
            select(pages.c.cursor, links.c.id, links.c.key, links.c.first_seen, links.c.url, links.c.site)
            .add_columns(pages.c.title, pages.c.published_at, pages.c.language, pages.c.labels, pages.c.relevance)
            .add_columns(pages.c.content_type, pages.c.duplicate_of, pages.c.duplicate_kind, pages.c.text_hash)
            .add_columns(self._anchors(), *(words if self.has_words else [literal(""), null(), null(), null()]))
            .select_from(_WITH_LINKS)
            .where(_OF_CRAWL, pages.c.cursor > cursor)
            .order_by(pages.c.cursor)
            .limit(PAGES_PER_BATCH)
        )
        found, size = [], 0
        with self._connection.execute(statement, self._crawl) as rows:
            for row in rows:
                url, site, title, published_at, language, labels, relevance, *rest = row[4:14]
                text_hash, anchors, body, headings, emphasis, fields = row[14:]
                if body is None:
                    raise StoreError("This crawl's pages are on a search server: set store.pages.")
                labels = with_topic_label(labels, relevance)
                facts = PageFacts(row.id, url, title, published_at and published_at[:10], language, labels, *rest)
                lists = [each for _, each in headings or ()], emphasis or [], field_texts(fields or {})
                found.append(FeedPage(FeedPosition(*row[:4]), facts, site, text_hash, anchors or "{}", body, *lists))
                size += len(body) + len(anchors or "")
                if size > _CHARACTERS_PER_BATCH:
                    break
        return found

    def _anchors(self) -> ColumnElement[str]:
        """Return a subquery that aggregates a page's anchor texts as one JSON value.

        A row for each edge would cost more than indexing the page's text.
        """
        aggregate = func.json_group_object if self._connection.dialect.name == "sqlite" else func.json_object_agg
        return (
            select(cast(aggregate(cast(edges.c.target_id, Text), edges.c.anchor), Text))
            .where(edges.c.source_id == pages.c.link_id, edges.c.anchor != "")
            .where(edges.c.relation == Relation.ANCHOR)
            .scalar_subquery()
        )
