"""The search file: an SQLite database that is made from the link store, and can be made again at any time.

It always lists the pages and indexes the anchor text that leads to them. It indexes their own words too,
unless a search server does. A page's `doc` is the cursor at which its words were indexed.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Connection, exc

from silkline.errors import StoreError
from silkline.search.ranking import FIELD_WEIGHTS
from silkline.search.words import indexable
from silkline.stores.database import Database
from silkline.stores.faults import is_busy
from silkline.stores.search.feed import Place

VERSION = 1
"""Raise it with any change to the tables, or to how text becomes tokens. The file is then made again."""

LISTED = "IN (SELECT value FROM json_each(?))"
"""For a parameter that `pack` has filled."""

_OWN_FIELDS = [name for name in FIELD_WEIGHTS if name != "anchors"]

_TOKENIZE = "tokenize = \"porter unicode61 remove_diacritics 2 categories 'L* N* M* Co'\""
_GAP = " \ue000 "  # a token that no query has
_LOCK_PATIENCE = 2.0
_TABLES = [
    "CREATE TABLE progress (state TEXT NOT NULL)",
    """CREATE TABLE documents (doc INTEGER PRIMARY KEY, key INTEGER, digest INTEGER, site TEXT, link_id INTEGER UNIQUE,
        url TEXT, title TEXT, date TEXT, language TEXT, labels TEXT, content_type TEXT, duplicate_of TEXT,
        duplicate_kind TEXT)""",
    "CREATE INDEX documents_key ON documents (key)",
    # These keep no text, so they cannot forget any. A `doc` that has left `documents` is passed over.
    *(f"CREATE VIRTUAL TABLE {name} USING fts5(words, content = '', {_TOKENIZE})" for name in _OWN_FIELDS),
    f"CREATE VIRTUAL TABLE anchors USING fts5(words, {_TOKENIZE})",
    # A whole batch becomes one segment, and segments are merged seldom.
    "INSERT INTO body (body, rank) VALUES ('hashsize', 33554432), ('automerge', 16), ('crisismerge', 32)",
    "CREATE TABLE leaving (link_id INTEGER PRIMARY KEY, anchors TEXT)",
    """CREATE TABLE mentions (target INTEGER, site TEXT, text TEXT, pages INTEGER, PRIMARY KEY (target, site, text))
        WITHOUT ROWID""",
    "CREATE TABLE redirects (source INTEGER PRIMARY KEY, target INTEGER)",
    "CREATE INDEX redirects_target ON redirects (target)",
    # Links for which `anchors` is out of date. It is empty at every commit.
    "CREATE TABLE stale (link_id INTEGER)",
    "CREATE TRIGGER mentioned AFTER INSERT ON mentions BEGIN INSERT INTO stale VALUES (new.target); END",
    "CREATE TRIGGER unmentioned AFTER DELETE ON mentions BEGIN INSERT INTO stale VALUES (old.target); END",
]


class Busy(StoreError):
    """Another thread or process is writing to the file."""


class Damaged(StoreError):
    pass


class Progress(NamedTuple):
    has_words: bool
    place: Place | None = None  # of the last page
    redirects_at: float = 0.0  # when they were last read, on the link store's clock
    dead: int = 0  # documents whose words are still in the index

    @property
    def cursor(self) -> int:
        return self.place.cursor if self.place else 0


class Tables:
    """The file within one transaction. Many rows go in and out as one JSON value, which takes the GIL only once."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def run(self, statement: str, *values: object) -> None:
        self._connection.exec_driver_sql(statement, values).close()

    def value(self, statement: str, *values: object) -> Any:
        return self._connection.exec_driver_sql(statement, values).scalar()

    def rows(self, statement: str, *values: object) -> list[Any]:
        return list(self._connection.exec_driver_sql(statement, values).all())

    def json(self, statement: str, *values: object) -> Any:
        return json.loads(self.value(statement, *values))

    def insert(self, into: str, rows: list[tuple[Any, ...]], then: str = "") -> None:
        for start in range(0, len(rows), 1000):
            some = rows[start : start + 1000]
            marks = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
            self.run(f"INSERT INTO {into} VALUES {marks} {then}", *[value for row in some for value in row])

    def progress(self) -> Progress | None:
        """None for a file that is new, or of another version."""
        if self.value("PRAGMA user_version") != VERSION:
            return None
        has_words, place, *rest = self.json("SELECT state FROM progress")
        return Progress(has_words, place and Place(*place), *rest)

    def save_progress(self, progress: Progress) -> None:
        self.run("UPDATE progress SET state = ?", json.dumps(progress))

    def start_afresh(self, progress: Progress) -> None:
        for kind in ("CREATE VIRTUAL TABLE%", "CREATE TABLE%"):  # the first take their own tables with them
            for (name,) in self.rows(
                "SELECT name FROM sqlite_master WHERE sql LIKE ? AND name NOT GLOB 'sqlite_*'", kind
            ):
                self.run(f'DROP TABLE "{name}"')
        for statement in _TABLES:
            self.run(statement)
        self.run("INSERT INTO progress VALUES (?)", json.dumps(progress))
        self.run(f"PRAGMA user_version = {VERSION}")


class SearchFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._database = Database.in_file(path)
        self._database.patience = _LOCK_PATIENCE

    @contextmanager
    def read(self) -> Iterator[Tables]:
        with self._faults(), self._database.read() as connection:
            yield Tables(connection)

    @contextmanager
    def write(self) -> Iterator[Tables]:
        with self._faults():
            self._database.allow_readers_while_writing()
            with self._database.write() as connection:
                yield Tables(connection)

    def discard(self) -> None:
        self.close()
        for ending in ("-wal", "-shm", ""):
            Path(f"{self.path}{ending}").unlink(missing_ok=True)

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(
                f"The search index's folder {self.path.parent} cannot be made: {error.strerror}."
            ) from None
        try:
            yield
        except StoreError as error:
            cause = error.__cause__
            if isinstance(cause, exc.DBAPIError) and str(self.path) in str(error):  # and not the link store's
                if is_busy(cause):
                    raise Busy(f"The search index {self.path} is locked by another program.") from None
                if type(cause.orig) is sqlite3.DatabaseError:
                    raise Damaged(f"The search index {self.path} is damaged. Delete it: it is made again.") from None
            raise


def apart(texts: Iterable[str]) -> str:
    """Several texts for one field, such that no phrase runs from one into the next."""
    return _GAP.join(map(indexable, texts))


def stems(words: set[str]) -> dict[str, str]:
    """As the index has them."""
    listed = list(words)
    with closing(sqlite3.connect(":memory:")) as scratch:
        scratch.execute(f"CREATE VIRTUAL TABLE given USING fts5(word, content = '', {_TOKENIZE})")
        scratch.execute("CREATE VIRTUAL TABLE tokens USING fts5vocab(given, instance)")
        scratch.executemany("INSERT INTO given (rowid, word) VALUES (?, ?)", enumerate(listed))
        tokens = scratch.execute("SELECT doc, CAST(term AS BLOB) FROM tokens")
        return {listed[number]: stem.decode(errors="ignore") for number, stem in tokens}
