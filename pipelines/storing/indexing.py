"""Keeping the search file up with the link store. Workers do it as they go, and a search does what is left."""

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
_PAUSE = 5.0  # seconds between a worker's rounds; a large batch costs less for each page
_PATIENCE = 60.0  # seconds for which another writer may get nowhere


class Indexer:
    """Any number of them may work on one file. Each step is a transaction that starts where the last one ended."""

    def __init__(self, crawl_file: CrawlFile, store: Store) -> None:
        self.file = SearchFile(crawl_file.data_folder / FILE_NAME)
        self._store = store

    def catch_up(self, go_on: Callable[[int], bool] = lambda behind: True) -> int:
        """Index all that is committed now, and give its last cursor.

        Before each step, `go_on` is told about how many pages are left.
        """
        try:
            return self._catch_up(go_on)
        except IndexDamaged:
            logger.warning("The search index %s is damaged: making it anew.", self.file.path)
            self.file.discard()
            return self._catch_up(go_on)

    def last_cursor(self) -> int:
        with PageFeed.of(self._store) as feed:
            return feed.last_cursor()

    def _catch_up(self, go_on: Callable[[int], bool]) -> int:
        goal, left, moved_at = self.last_cursor(), None, time.monotonic()
        while (behind := self._behind(goal)) and go_on(behind):
            if behind != left:
                left, moved_at = behind, time.monotonic()
            try:
                # The store is read once the lock is held, so it is never seen as older than the file.
                with self.file.write() as tables, PageFeed.of(self._store) as feed:
                    goal = min(goal, feed.last_cursor())
                    if advance(tables, feed).cursor >= goal:
                        break
            except IndexBusy:
                if time.monotonic() - moved_at > _PATIENCE:
                    raise
        return goal

    def _behind(self, goal: int) -> int:
        """It takes no lock, so a search that has nothing to add waits for nobody."""
        with self.file.read() as tables, PageFeed.of(self._store) as feed:
            progress = valid_progress(tables, feed)
            if progress is None:
                return goal + 1
            return max(goal - progress.cursor, 0) or int(bool(new_redirects(tables, feed, progress)))


class BackgroundIndexer:
    """A worker's indexer. A fault in it never stops the crawl, since the file can be made again."""

    def __init__(self, crawl_file: CrawlFile, store: Store, shutdown: Shutdown) -> None:
        self._indexer = Indexer(crawl_file, store)
        self._shutdown = shutdown
        self._thread = ThreadPool("index")
        self._has_warned = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Index in the background during a run, and index what is left at its end. An interrupt does not wait."""
        rounds = asyncio.create_task(self._keep_up())
        try:
            yield
            rounds.cancel()
            if not self._shutdown.error:
                last = self._thread.run(self._round)
                while not (last.done() or self._shutdown.interrupt.is_set()):
                    await asyncio.wait([last], timeout=0.1)
        finally:
            rounds.cancel()
            self._thread.close()
            self._indexer.file.close()

    async def _keep_up(self) -> None:
        while True:
            await asyncio.sleep(_PAUSE)
            await self._thread.run(self._round)

    def _round(self) -> None:
        try:
            if self._indexer.last_cursor():  # a project's own spider never stores a page, and gets no file
                self._indexer.catch_up(lambda behind: not self._shutdown.interrupt.is_set())
        except TransactionInterrupted:
            pass  # the link store is away, which the worker reports
        except Exception as error:
            if not self._has_warned:
                reason = str(error) if isinstance(error, StoreError) else describe(error)
                logger.warning("The search index is falling behind, and the crawl goes on. %s", reason)
            self._has_warned = True
