"""Searching a crawl's pages, wherever they are kept."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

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

_RELAY_PATIENCE = 10.0  # seconds that a search waits for pages to reach the server


class Searcher:
    """Any thread may call it. A call sees every page that was committed before it began.

    `on_indexing` is told how many pages are left, whenever some must be indexed first.
    """

    def __init__(self, crawl_file: CrawlFile, store: Store, on_indexing: Callable[[int], None] | None = None) -> None:
        self._store = store
        self._indexer = Indexer(crawl_file, store)
        self._on_indexing = on_indexing
        self._visible = 0  # the last cursor that the search server is known to show

    def search(self, text: str, *, limit: int = 10, offset: int = 0) -> Results:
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
        passages = snippets([texts.get(each.page.link_id, "") for each in shown], query.terms, stems)
        hits = []
        for (page, _, score, parts, duplicates), fields, snippet in zip(shown, by_field, passages, strict=True):
            about = page.date, page.language, page.labels, page.content_type
            hits.append(Hit(page.link_id, page.url, page.title, snippet, score, fields | parts, duplicates, *about))
        return Results(total - len(matches) + len(ranked), hits, len(ranked))

    def matching(self, text: str, count: int) -> list[int]:
        """The link ids of the best pages by content alone, 1,000 at most. Duplicates are not folded."""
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
        self._check_whereabouts()
        while True:
            cursor = self._indexer.catch_up(self._report)
            if cursor != self._visible:
                self._bring_to_server(cursor)
            with self._indexer.file.read() as tables:
                if (progress := tables.progress()) and progress.cursor >= cursor:  # or it has just been begun afresh
                    in_file = FileSearch(tables, query)
                    yield ServerSearch(self._store.search, in_file, query) if self._store.search else in_file
                    return

    def _check_whereabouts(self) -> None:
        with self._store.read() as transaction:
            config_digests = transaction.crawl.config_digests()
        named = self._store.search.index if self._store.search else None
        if config_digests.judging_digest is None or config_digests.search_index == named:
            return
        if config_digests.search_index is None:
            raise StoreError("This crawl's pages are not on the search server yet. `silkline migrate` sends them.")
        raise StoreError(
            f'This crawl\'s pages are on a search server, in the index "{config_digests.search_index}": '
            "set store.pages and store.index as they were."
        )

    def _report(self, behind: int) -> bool:
        if self._on_indexing:
            self._on_indexing(behind)
        return True

    def _bring_to_server(self, cursor: int) -> None:
        """Pages wait in the outbox for a moment during a crawl, and for longer after a stop."""
        if not (server := self._store.search):
            return
        relay, until = Relay(self._store, server), time.monotonic() + _RELAY_PATIENCE
        with suppress(StoreError):  # whoever may only read can still search what the server has
            while not (is_sent := self._has_sent(cursor)) and not relay.problem and time.monotonic() < until:
                time.sleep(min(relay.send_batch(), 0.05))
            server.refresh()
            self._visible = cursor if is_sent else 0

    def _has_sent(self, cursor: int) -> bool:
        with PageFeed.of(self._store) as feed:
            return feed.has_sent(cursor)
