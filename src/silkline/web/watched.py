"""The crawl that the dashboard shows. Its file can be edited, and its store made or deleted, at any moment."""

import re
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from silkline.crawl.storage import find_store
from silkline.errors import UsageError
from silkline.reports.searching import Searcher
from silkline.rules.crawl_file import CrawlFile
from silkline.stores.store import Store
from silkline.web.memo import Memo

_Value = TypeVar("_Value")


class Crawl:
    """One edition of the crawl file with one store, and what has been worked out from the two."""

    def __init__(self, file: CrawlFile, store: Store | None) -> None:
        self.file = file
        self.store = store  # None until the crawl has run
        self.searcher = Searcher(file, store) if store else None
        self._memos: dict[str, Memo[Any]] = {}

    def remembered(self, name: str, work: Callable[[], _Value], *, patience: float, version: object = None) -> _Value:
        memo: Memo[_Value] = self._memos.setdefault(name, Memo(patience))
        return memo.get(work, version)

    def forget(self, name: str) -> None:
        self._memos.pop(name, None)


class WatchedCrawl:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.problem: str | None = None  # with the file as it is now; its last good edition is then in use
        self._file_stamp = _stamp(path)
        self._crawl = Crawl(CrawlFile(path, fetching=False), None)
        self._store_inode: int | None = None
        self._lock = threading.RLock()

    @property
    def name(self) -> str:
        return self._crawl.file.name

    def current(self) -> Crawl:
        """It blocks. Raises SilklineError if the store cannot be opened."""
        with self._lock:
            self._follow_edits()
            if self._crawl.store and _inode(self._crawl.store) != self._store_inode:
                self.forget_store()
            if not self._crawl.store and (store := find_store(self._crawl.file)):
                self._crawl, self._store_inode = Crawl(self._crawl.file, store), _inode(store)
            return self._crawl

    def forget_store(self) -> None:
        """It is opened afresh at the next request."""
        with self._lock:
            old, self._crawl = self._crawl, Crawl(self._crawl.file, None)
        if old.store:
            old.store.close()
        if old.searcher:
            old.searcher.close()

    def _follow_edits(self) -> None:
        stamp = _stamp(self.path)
        if stamp == self._file_stamp and not self.problem:  # a problem may lie in another file, which it names
            return
        self._file_stamp = stamp
        try:
            file = CrawlFile(self.path, fetching=False)
        except UsageError as error:
            place = re.match(r".*?:\d+(?=:)", str(error))  # the rest may quote a password
            self.problem = f"{place[0] if place else self.path} has a mistake. `silkline check` says what it is."
            return
        if (file.name, file.options.store) != (self.name, self._crawl.file.options.store):
            self.forget_store()
        self._crawl, self.problem = Crawl(file, self._crawl.store), None


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


def _inode(store: Store) -> int | None:
    """An open SQLite file goes on answering after it was deleted."""
    stamp = _stamp(Path(store.database.label)) if store.database.embedded else None
    return stamp[0] if stamp else None
