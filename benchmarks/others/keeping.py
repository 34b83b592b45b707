"""What the other crawlers do with a page, besides following its links. Each way leaves a row in `pages.db`."""

import sqlite3
from collections.abc import Callable
from functools import partial

SHINGLE_LENGTH = 5


class Keeper:
    """`work` is `links`, which notes only the URL, or `text` or `fast-text`, which add trafilatura and MinHash."""

    def __init__(self, work: str) -> None:
        self._pages = sqlite3.connect("pages.db", isolation_level=None)
        self._pages.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE pages (url PRIMARY KEY, text, duplicate_of)"
        )
        self._extract = None
        if work != "links":  # which must not pay for these imports
            import trafilatura
            from datasketch import MinHash, MinHashLSH

            self._extract = partial(trafilatura.extract, include_comments=False, fast=work == "fast-text")
            self._blank, self._index = MinHash(num_perm=128), MinHashLSH(threshold=0.8, num_perm=128)

    def keep(self, url: str, html: Callable[[], str]) -> None:
        text = self._extract(html()) if self._extract else None
        original = self._original_of(url, text) if text else None
        self._pages.execute("INSERT OR REPLACE INTO pages VALUES (?, ?, ?)", (url, text, original))

    def _original_of(self, url: str, text: str) -> str | None:
        words, signature = text.lower().split(), self._blank.copy()  # a new one would draw its permutations again
        if len(words) < SHINGLE_LENGTH or url in self._index:
            return None
        starts = range(len(words) - SHINGLE_LENGTH + 1)
        signature.update_batch([" ".join(words[start : start + SHINGLE_LENGTH]).encode() for start in starts])
        alike = self._index.query(signature)
        self._index.insert(url, signature)
        return min(alike, default=None)
