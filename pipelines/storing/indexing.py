"""Keeps the embedded search index up to date with the link store.

Workers index as they crawl, and a search first indexes whatever remains.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from silkline.errors import StoreError, describe
from silkline.fetching.shutdown import Shutdown
from silkline.rules.crawl_file import CrawlFile
from silkline.stores.database_errors import TransactionInterrupted
from silkline.stores.search.feed import PageFeed
from silkline.stores.search.file_writing import advance, new_redirects, valid_progress
from silkline.stores.search.index_file import IndexBusy, IndexDamaged, SearchFile
from silkline.stores.store import Store
from silkline.threads import ThreadPool

logger = logging.getLogger(__name__)

FILE_NAME = "search.db"
_INTERVAL_SECONDS = 5.0  # a large batch costs less per page
_STALL_TIMEOUT_SECONDS = 60.0  # for another writer that holds the lock and makes no progress


class Indexer:
    """Adds committed pages to the search file.

    Any number of indexers may share a file: each step is a transaction that starts where the last one ended.
    """

    def __init__(self, crawl_file: CrawlFile, store: Store) -> None:
        self.file = SearchFile(crawl_file.data_folder / FILE_NAME)
        self._store = store

    def catch_up(self, should_continue: Callable[[int], bool] = lambda behind: True) -> int:
        """Index everything committed so far, and return the last cursor.

        Before each step, `should_continue` is called with the approximate number of pages left.
        """
        try:
            return self._catch_up(should_continue)
        except IndexDamaged:
            logger.warning("The search index %s is damaged: making it anew.", self.file.path)
            self.file.discard()
            return self._catch_up(should_continue)

    def last_cursor(self) -> int:
        with PageFeed.of(self._store) as feed:
            return feed.last_cursor()

    def _catch_up(self, should_continue: Callable[[int], bool]) -> int:
        target_cursor, left, progressed_at = self.last_cursor(), None, time.monotonic()
        while (behind := self._pages_behind(target_cursor)) and should_continue(behind):
            if behind != left:
                left, progressed_at = behind, time.monotonic()
            try:
                # The store is read once the lock is held, so it is never seen as older than the file.
                with self.file.write() as tables, PageFeed.of(self._store) as feed:
                    target_cursor = min(target_cursor, feed.last_cursor())
                    if advance(tables, feed).cursor >= target_cursor:
                        break
            except IndexBusy:
                if time.monotonic() - progressed_at > _STALL_TIMEOUT_SECONDS:
                    raise
        return target_cursor

    def _pages_behind(self, target_cursor: int) -> int:
        """Return roughly how many pages are left to index. Takes no lock, so an up-to-date search never waits."""
        with self.file.read() as tables, PageFeed.of(self._store) as feed:
            progress = valid_progress(tables, feed)
            if progress is None:
                return target_cursor + 1
            return max(target_cursor - progress.cursor, 0) or int(bool(new_redirects(tables, feed, progress)))


class BackgroundIndexer:
    """Runs an `Indexer` for a worker. Its errors never stop the crawl, since the search file can be rebuilt."""

    def __init__(self, crawl_file: CrawlFile, store: Store, shutdown: Shutdown) -> None:
        self._indexer = Indexer(crawl_file, store)
        self._shutdown = shutdown
        self._thread = ThreadPool("index")
        self._has_warned = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Index in the background during a run, and index what is left at its end. An interrupt does not wait."""
        task = asyncio.create_task(self._index_periodically())
        try:
            yield
            task.cancel()
            if not self._shutdown.error:
                last = self._thread.run(self._index_once)
                while not (last.done() or self._shutdown.interrupt.is_set()):
                    await asyncio.wait([last], timeout=0.1)
        finally:
            task.cancel()
            self._thread.close()
            self._indexer.file.close()

    async def _index_periodically(self) -> None:
        while True:
            await asyncio.sleep(_INTERVAL_SECONDS)
            await self._thread.run(self._index_once)

    def _index_once(self) -> None:
        try:
            if self._indexer.last_cursor():  # a project's own spider never stores a page, and gets no file
                self._indexer.catch_up(lambda behind: not self._shutdown.interrupt.is_set())
        except TransactionInterrupted:
            pass  # the link store is unreachable, which the worker reports
        except Exception as error:
            if not self._has_warned:
                reason = str(error) if isinstance(error, StoreError) else describe(error)
                logger.warning("The search index is falling behind, and the crawl goes on. %s", reason)
            self._has_warned = True
