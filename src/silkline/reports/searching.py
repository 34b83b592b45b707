"""Searches a crawl's pages, in the local index or on the search server."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from silkline.errors import StoreError
from silkline.pipelines.storing.indexing import Indexer
from silkline.pipelines.storing.relay import Relay
from silkline.rules.crawl_file import CrawlFile
from silkline.search.query import Query, parse_query
from silkline.search.ranking import SearchMatch, content_parts, rank
from silkline.search.results import Hit, Results
from silkline.search.snippets import snippets
from silkline.stores.search.feed import PageFeed
from silkline.stores.search.file_queries import FileSearch
from silkline.stores.search.index_file import stems
from silkline.stores.search.server_queries import ServerSearch
from silkline.stores.store import Store

_RELAY_TIMEOUT_SECONDS = 10.0  # how long a search waits for pages to reach the server


def search_page(
    crawl_file: CrawlFile,
    store: Store,
    text: str,
    *,
    limit: int,
    page: int,
    on_indexing: Callable[[int], None] | None = None,
) -> Results:
    """Run one search, and return that page of its results, counting from 1."""
    with closing(Searcher(crawl_file, store, on_indexing)) as searcher:
        return searcher.search(text, limit=limit, offset=(page - 1) * limit)


class Searcher:
    """Runs full-text searches. It is thread-safe, and a search sees every page committed before it began.

    If pages must be indexed first, `on_indexing` is called with the number that remain.
    """

    def __init__(self, crawl_file: CrawlFile, store: Store, on_indexing: Callable[[int], None] | None = None) -> None:
        self._store = store
        self._indexer = Indexer(crawl_file, store)
        self._on_indexing = on_indexing
        self._visible_cursor = 0  # the last cursor known to be searchable on the server

    def search(self, text: str, *, limit: int = 10, offset: int = 0) -> Results:
        """Return the ranked hits for a query, with snippets and with duplicates collapsed."""
        query = parse_query(text)
        if query.is_empty:
            return Results(0, [], 0)
        with self._searching(query) as search, self._store.read() as transaction:
            total, matches = search.matches()
            ids = [match.page.link_id for match in matches]
            clicks, visits = transaction.clicks.counts(ids), transaction.audiences.visits(ids)
            ranked = rank(matches, query.words, transaction.ranks.standings(ids), clicks, visits)
            shown = ranked[max(offset, 0) :][: max(limit, 0)]
            by_field = search.field_scores([each.best.page for each in shown])
            texts = transaction.pages.texts([each.page.link_id for each in shown])
        hit_snippets = snippets([texts.get(each.page.link_id, "") for each in shown], query.terms, stems)
        hits = []
        for (page, _, score, parts, duplicates), fields, snippet in zip(shown, by_field, hit_snippets, strict=True):
            metadata = page.date, page.language, page.labels, page.content_type
            hits.append(Hit(page.link_id, page.url, page.title, snippet, score, fields | parts, duplicates, *metadata))
        return Results(total - len(matches) + len(ranked), hits, len(ranked))

    def matching(self, text: str, count: int) -> list[int]:
        """Return the link ids of the best matches by content alone, at most 1,000. Duplicates are not collapsed."""
        query = parse_query(text)
        if query.is_empty:
            return []

        def order(match: SearchMatch) -> tuple[float, int]:
            return -match.bm25 - sum(content_parts(match, query.words).values()), match.page.link_id

        with self._searching(query) as search:
            return [match.page.link_id for match in sorted(search.matches()[1], key=order)[:count]]

    def close(self) -> None:
        self._indexer.file.close()

    @contextmanager
    def _searching(self, query: Query) -> Iterator[FileSearch | ServerSearch]:
        """Bring the index up to date, and yield a search over it."""
        self._check_index_location()
        while True:
            cursor = self._indexer.catch_up(self._report_progress)
            if cursor != self._visible_cursor:
                self._flush_outbox(cursor)
            with self._indexer.file.read() as tables:
                if (progress := tables.progress()) and progress.cursor >= cursor:  # otherwise a rebuild has just begun
                    in_file = FileSearch(tables, query)
                    yield ServerSearch(self._store.search, in_file, query) if self._store.search else in_file
                    return

    def _check_index_location(self) -> None:
        """Raise StoreError if the crawl's pages are not in the search index that the crawl file names."""
        with self._store.read() as transaction:
            config_digests = transaction.crawl.config_digests()
        configured_index = self._store.search.index if self._store.search else None
        if config_digests.judging_digest is None or config_digests.search_index == configured_index:
            return
        if config_digests.search_index is None:
            raise StoreError("This crawl's pages are not on the search server yet. `silkline migrate` sends them.")
        raise StoreError(
            f'This crawl\'s pages are on a search server, in the index "{config_digests.search_index}": '
            "set store.pages and store.index as they were."
        )

    def _report_progress(self, remaining: int) -> bool:
        if self._on_indexing:
            self._on_indexing(remaining)
        return True

    def _flush_outbox(self, cursor: int) -> None:
        """Send the outbox's pages up to `cursor` to the search server, within a timeout.

        Pages stay in the outbox briefly during a crawl, and for longer after a stop.
        """
        if not (server := self._store.search):
            return
        relay, deadline = Relay(self._store, server), time.monotonic() + _RELAY_TIMEOUT_SECONDS
        with suppress(StoreError):  # a read-only user can still search what the server has
            while not (is_sent := self._has_sent(cursor)) and not relay.problem and time.monotonic() < deadline:
                time.sleep(min(relay.send_batch(), 0.05))
            server.refresh()
            self._visible_cursor = cursor if is_sent else 0

    def _has_sent(self, cursor: int) -> bool:
        with PageFeed.of(self._store) as feed:
            return feed.has_sent(cursor)
