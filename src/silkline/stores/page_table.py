"""The page store. A page is committed with the outcome of its fetch, and only then sent to any search server."""

from base64 import b64decode
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, Connection, Row, Select, bindparam, select, update

from silkline.errors import StoreError
from silkline.model.fingerprints import Kind
from silkline.model.pages import GONE, Page, is_off_topic
from silkline.model.urls import split
from silkline.stores.crawl_row import CrawlRow
from silkline.stores.edge_table import EdgeTable
from silkline.stores.link_table import LINK_COLUMNS, link_from, link_ids
from silkline.stores.outbox import Outbox
from silkline.stores.search.server_index import SearchServer
from silkline.stores.statements import among, listed, pack, upsert
from silkline.stores.stored_pages import DuplicateMark, StoredPage, compress, decompress
from silkline.stores.tables import links, pages, unsettled

_PAGES_PER_BATCH = 100
_VERBATIM_FIELDS = (
    "title",
    "text",
    "language",
    "published_at",
    "fields",
    "labels",
    "content_type",
    "headers",
    "encoding",
    "relevance",
    "details",
    "emphasis",
)
_SAVE = upsert(pages, keep=["first_cursor"])
_unsettled_body = select(unsettled.c.body).where(unsettled.c.id == bindparam("unsettled_id")).scalar_subquery()
_SAVE_UNSETTLED = upsert(pages, keep=["first_cursor"], body=_unsettled_body)
_LABELS = select(pages.c.link_id, links.c.key, pages.c.labels, pages.c.relevance).join_from(
    pages, links, links.c.id == pages.c.link_id
)
_LABELS = _LABELS.where(among(pages.c.link_id, link_ids))
_TEXTS = select(pages.c.link_id, pages.c.text, pages.c.packed_text).where(among(pages.c.link_id, listed(BigInteger)))
_UPDATE = update(pages).where(pages.c.link_id == bindparam("link"))


class NewPage(NamedTuple):
    """A page to store, with its verdict."""

    link_id: int
    page: Page
    copy: DuplicateMark | None
    body: bytes | int | None = None  # already compressed, or the id of the `unsettled` row that has it


class PageTable:
    """Reads and writes the `pages` table. Every write gives the page a new export cursor."""

    def __init__(self, connection: Connection, crawl: int, now: float, search: SearchServer | None) -> None:
        self._search = search
        self._connection = connection
        self._crawl = crawl
        self._now = now

    def save(self, batch: Sequence[NewPage]) -> None:
        """Store each page under its link's id, with a new cursor."""
        if not batch:
            return
        rows: dict[bool, list[dict[str, Any]]] = {True: [], False: []}
        for new, cursor in zip(batch, self._allocate_cursors([each.link_id for each in batch]), strict=True):
            page, is_unsettled = new.page, isinstance(new.body, int)
            row = self._row(new.link_id, page) | _visibility_columns(page.labels, page.relevance, new.copy)
            row |= {"unsettled_id": new.body} if is_unsettled else {"body": new.body or compress(page.body)}
            rows[is_unsettled].append(row | {"cursor": cursor, "first_cursor": cursor})
        if rows[False]:
            self._connection.execute(_SAVE(self._connection), rows[False])
        if rows[True]:
            self._connection.execute(_SAVE_UNSETTLED(self._connection), rows[True])

    def relabel(self, copies: Mapping[str, DuplicateMark | None]) -> None:
        """Set or clear the duplicate marks of pages, given by URL."""
        if not copies:
            return
        urls = list(map(split, copies))
        by_key = {url.key: copy for url, copy in zip(urls, copies.values(), strict=True)}
        params = {"crawl": self._crawl, "batch": pack((url.site, url.key) for url in urls)}
        found = self._connection.execute(_LABELS, params).all()
        self._update({id: _visibility_columns(labels, relevance, by_key[key]) for id, key, labels, relevance in found})

    def mark_gone(self, link_ids: Sequence[int]) -> None:
        gone = {"changed_at": self._now, **_visibility_columns([GONE], None, None), "labels": [GONE]}
        self._update(dict.fromkeys(link_ids, gone))

    def set_relevance(self, changes: Sequence[tuple[StoredPage, float | None]]) -> None:
        self._update(
            {each.link.id: _visibility_columns(each.page.labels, relevance, each.copy) for each, relevance in changes}
        )

    def texts(self, link_ids: Sequence[int]) -> dict[int, str]:
        """Return the text of each page by link id, without querying the search server."""
        rows = self._connection.execute(_TEXTS, {"batch": pack(link_ids)}).all() if link_ids else []
        return {
            id: decompress(compressed).decode() if text is None else text
            for id, text, compressed in rows
            if compressed or text is not None
        }

    def by_id(self, ids: Sequence[int]) -> list[StoredPage]:
        """Return the pages with these link ids.

        A page that is on the search server is read back from there, and omitted if the server has lost it.
        """
        rows = self._connection.execute(_select_pages(bodies=True).where(pages.c.link_id.in_(ids))).all()
        return self._load(rows, bodies=True, require_all=False)

    def last_cursor(self) -> int:
        newest = select(pages.c.cursor).where(pages.c.crawl_id == self._crawl).order_by(pages.c.cursor.desc()).limit(1)
        return self._connection.execute(newest).scalar() or 0

    def after(self, cursor: int, *, include_hidden: bool, bodies: bool) -> Iterator[StoredPage]:
        """Iterate in cursor order over the pages after `cursor`, up to the last that exists when iteration starts.

        A page that has become hidden since `cursor` is always included, as the reader may hold an earlier version.
        """
        for rows in self._batches_after(cursor, _select_pages(bodies=bodies), include_hidden=include_hidden):
            yield from self._load(rows, bodies=bodies)

    def field_names(self, cursor: int, *, include_hidden: bool) -> Counter[str]:
        """Count how many of the pages that `after` gives have a field of each name."""
        statement = select(pages.c.cursor.label("page_cursor"), pages.c.fields)
        batches = self._batches_after(cursor, statement, include_hidden=include_hidden)
        return Counter(name for rows in batches for row in rows for name in row.fields)

    def _batches_after(
        self, cursor: int, statement: Select[*tuple[Any, ...]], *, include_hidden: bool
    ) -> Iterator[Sequence[Row[*tuple[Any, ...]]]]:
        statement = (
            statement.where(pages.c.crawl_id == self._crawl, pages.c.cursor <= self.last_cursor())
            .where(*([] if include_hidden else [~pages.c.hidden | (pages.c.first_cursor <= cursor)]))
            .order_by(pages.c.cursor)
            .limit(_PAGES_PER_BATCH)
        )
        while rows := self._connection.execute(statement.where(pages.c.cursor > cursor)).all():
            yield rows
            cursor = rows[-1].page_cursor

    def _update(self, columns: Mapping[int, dict[str, Any]]) -> None:
        """Update the columns given for each link id, and give each page a new cursor."""
        if columns:
            cursors = zip(columns, self._allocate_cursors(list(columns)), strict=True)
            self._connection.execute(_UPDATE, [{"link": id, "cursor": cursor, **columns[id]} for id, cursor in cursors])

    def _allocate_cursors(self, link_ids: Sequence[int]) -> range:
        """Allocate a cursor for each page, and queue the pages for the search server if there is one."""
        cursors = CrawlRow(self._connection, self._crawl).allocate_cursors(len(link_ids))
        if self._search:
            Outbox(self._connection, self._crawl).add(dict(zip(link_ids, cursors, strict=True)))
        return cursors

    def _load(
        self, rows: Sequence[Row[*tuple[Any, ...]]], *, bodies: bool, require_all: bool = True
    ) -> list[StoredPage]:
        """Build pages from rows, adding their outgoing links and any content that is on the search server."""
        anchors = EdgeTable(self._connection).anchors(row.id for row in rows)
        remote_ids = [link_from(row).url.id for row in rows if row.page_text is None]
        sources = self._search.get(remote_ids, bodies=bodies) if remote_ids and self._search else {}
        if require_all and (missing := len(remote_ids) - len(sources)):
            where = (
                f"are missing from {self._search.label}" if self._search else "are on a search server: set store.pages"
            )
            raise StoreError(f"{missing} or more of this crawl's pages {where}.")
        available = (row for row in rows if row.page_text is not None or link_from(row).url.id in sources)
        return [_stored_page(row, anchors.get(row.id, {}), sources) for row in available]

    def _row(self, link_id: int, page: Page) -> dict[str, Any]:
        return {
            **{name: getattr(page, name) for name in _VERBATIM_FIELDS},
            "link_id": link_id,
            "crawl_id": self._crawl,
            "depth": page.depth,
            "headings": page.headings,
            "text_hash": page.text_hash,
            "fetched_at": page.fetched_at.timestamp(),
            "changed_at": self._now,
        }


def _visibility_columns(labels: Sequence[str], relevance: float | None, copy: DuplicateMark | None) -> dict[str, Any]:
    """Return the columns that say whether a page is a duplicate, is relevant and is hidden."""
    of, kind, hides = copy or (None, None, False)
    hidden = hides or bool(labels) or is_off_topic(relevance)
    return {
        "duplicate_of": of,
        "duplicate_kind": kind,
        "hidden_as_copy": hides,
        "relevance": relevance,
        "hidden": hidden,
    }


def _select_pages(*, bodies: bool) -> Select[*tuple[Any, ...]]:
    omitted = ("packed_text",) if bodies else ("packed_text", "body")
    columns = [column.label(f"page_{column.name}") for column in pages.c if column.name not in omitted]
    return select(*LINK_COLUMNS, links.c.first_seen, links.c.fetched_at, *columns).join_from(
        pages, links, links.c.id == pages.c.link_id
    )


def _stored_page(row: Row[*tuple[Any, ...]], anchors: dict[str, str], sources: dict[str, dict[str, Any]]) -> StoredPage:
    link, columns = link_from(row), row._asdict()
    if source := sources.get(link.url.id):
        columns |= {"page_text": source["text"], "page_headers": source["headers"]}
        columns |= {"page_headings": [(each["level"], each["text"]) for each in source["headings"]]}
        columns |= {"page_body": b64decode(source["body"])} if "page_body" in columns else {}
    page = Page(
        id=link.url.id,
        url=link.url.href,
        headings=[(level, text) for level, text in columns["page_headings"]],
        depth=row.page_depth if link.depth is None else link.depth,
        links=anchors,
        body=decompress(columns["page_body"]) if "page_body" in columns else b"",
        fetched_at=datetime.fromtimestamp(row.page_fetched_at, UTC),
        **{name: columns[f"page_{name}"] for name in _VERBATIM_FIELDS},
    )
    copy = (
        DuplicateMark(row.page_duplicate_of, Kind(row.page_duplicate_kind), row.page_hidden_as_copy)
        if row.page_duplicate_of
        else None
    )
    times = row.first_seen, row.page_changed_at, max(row.fetched_at or 0, row.page_fetched_at)
    return StoredPage(link, page, row.page_cursor, *times, row.page_first_cursor, row.page_hidden, copy)
