"""Keeping the search file up with the link store. Workers do it as they go, and a search does what is left."""

import logging
import time
from collections.abc import Callable

from silkline.rules.crawl_file import CrawlFile
from silkline.stores.search_feed import Feed
from silkline.stores.search_file import Busy, Damaged, SearchFile
from silkline.stores.search_writing import advance, new_redirects, standing_progress
from silkline.stores.store import Store

logger = logging.getLogger(__name__)

FILE_NAME = "search.db"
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
        except Damaged:
            logger.warning("The search index %s is damaged: making it anew.", self.file.path)
            self.file.discard()
            return self._catch_up(go_on)

    def _catch_up(self, go_on: Callable[[int], bool]) -> int:
        with Feed.of(self._store) as feed:
            goal = feed.last_cursor()
        left, moved_at = None, time.monotonic()
        while (behind := self._behind(goal)) and go_on(behind):
            if behind != left:
                left, moved_at = behind, time.monotonic()
            try:
                # The store is read once the lock is held, so it is never seen as older than the file.
                with self.file.write() as tables, Feed.of(self._store) as feed:
                    goal = min(goal, feed.last_cursor())
                    if advance(tables, feed).cursor >= goal:
                        break
            except Busy:
                if time.monotonic() - moved_at > _PATIENCE:
                    raise
        return goal

    def _behind(self, goal: int) -> int:
        """It takes no lock, so a search that has nothing to add waits for nobody."""
        with self.file.read() as tables, Feed.of(self._store) as feed:
            progress = standing_progress(tables, feed)
            if progress is None:
                return goal + 1
            return max(goal - progress.cursor, 0) or int(bool(new_redirects(tables, feed, progress)))
