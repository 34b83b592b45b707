"""Tracks the crawl that the dashboard shows, whose file may be edited and store created or deleted at any time."""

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


class CrawlContext:
    """One version of the crawl file with one store, and a cache of results computed from them."""

    def __init__(self, file: CrawlFile, store: Store | None) -> None:
        self.file = file
        self.store = store  # None until the crawl has run
        self.searcher = Searcher(file, store) if store else None
        self._memos: dict[str, Memo[Any]] = {}

    def cached(self, name: str, compute: Callable[[], _Value], *, ttl_factor: float, version: object = None) -> _Value:
        """Return the result cached under `name`, computing it if needed. See `Memo`."""
        memo: Memo[_Value] = self._memos.setdefault(name, Memo(ttl_factor))
        return memo.get(compute, version)

    def invalidate(self, name: str) -> None:
        self._memos.pop(name, None)


class WatchedCrawl:
    """Keeps a `CrawlContext` up to date with the crawl file and the store."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.problem: str | None = None  # an error in the crawl file, while its last valid version is in use
        self._file_stamp = _stamp(path)
        self._crawl = CrawlContext(CrawlFile(path, fetching=False), None)
        self._store_inode: int | None = None
        self._lock = threading.RLock()

    @property
    def name(self) -> str:
        return self._crawl.file.name

    def current(self) -> CrawlContext:
        """Return the current context, reloading the file and reopening the store if they have changed.

        Blocks. Raises SilklineError if the store cannot be opened.
        """
        with self._lock:
            self._reload_if_edited()
            if self._crawl.store and _inode(self._crawl.store) != self._store_inode:
                self.close_store()
            if not self._crawl.store and (store := find_store(self._crawl.file)):
                self._crawl, self._store_inode = CrawlContext(self._crawl.file, store), _inode(store)
            return self._crawl

    def close_store(self) -> None:
        """Close the store, so that the next request reopens it."""
        with self._lock:
            old, self._crawl = self._crawl, CrawlContext(self._crawl.file, None)
        if old.store:
            old.store.close()
        if old.searcher:
            old.searcher.close()

    def _reload_if_edited(self) -> None:
        stamp = _stamp(self.path)
        if stamp == self._file_stamp and not self.problem:  # an error may be in a file that this one refers to
            return
        self._file_stamp = stamp
        try:
            file = CrawlFile(self.path, fetching=False)
        except UsageError as error:
            location = re.match(r".*?:\d+(?=:)", str(error))  # the rest may quote a password
            self.problem = f"{location[0] if location else self.path} has a mistake. `silkline check` says what it is."
            return
        if (file.name, file.options.store) != (self.name, self._crawl.file.options.store):
            self.close_store()
        self._crawl, self.problem = CrawlContext(file, self._crawl.store), None


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


def _inode(store: Store) -> int | None:
    """Return the inode of an SQLite store, to detect its deletion: an open file stays readable afterwards."""
    stamp = _stamp(Path(store.database.label)) if store.database.embedded else None
    return stamp[0] if stamp else None
