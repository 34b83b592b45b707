"""The search file: an SQLite full-text index that is built from the link store, and can be rebuilt at any time.

The file always lists the pages and indexes their incoming anchor text. It also indexes their own text, unless a search
server does. A page's `doc` is the cursor at which its text was indexed. A document is dead once it has left `documents`
while its words remain in the index.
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
from silkline.stores.database_errors import is_busy
from silkline.stores.search.feed import FeedPosition

VERSION = 1
"""Increase this with any change to the tables or to tokenization. The file is then rebuilt."""

IN_LIST = "IN (SELECT value FROM json_each(?))"
"""SQL that tests membership in a list parameter, which `pack` encodes."""

_OWN_FIELDS = [name for name in FIELD_WEIGHTS if name != "anchors"]

_TOKENIZE = "tokenize = \"porter unicode61 remove_diacritics 2 categories 'L* N* M* Co'\""
_GAP = " \ue000 "  # a token that no query has
_LOCK_TIMEOUT = 2.0
_TABLES = [
    "CREATE TABLE progress (state TEXT NOT NULL)",
    """CREATE TABLE documents (doc INTEGER PRIMARY KEY, key INTEGER, digest INTEGER, site TEXT, link_id INTEGER UNIQUE,
        url TEXT, title TEXT, date TEXT, language TEXT, labels TEXT, content_type TEXT, duplicate_of TEXT,
        duplicate_kind TEXT)""",
    "CREATE INDEX documents_key ON documents (key)",
    # These tables are contentless, so rows cannot be deleted. Queries skip dead documents.
    *(f"CREATE VIRTUAL TABLE {name} USING fts5(words, content = '', {_TOKENIZE})" for name in _OWN_FIELDS),
    f"CREATE VIRTUAL TABLE anchors USING fts5(words, {_TOKENIZE})",
    # A whole batch becomes one segment, and segments are merged rarely.
    "INSERT INTO body (body, rank) VALUES ('hashsize', 33554432), ('automerge', 16), ('crisismerge', 32)",
    "CREATE TABLE leaving (link_id INTEGER PRIMARY KEY, anchors TEXT)",
    """CREATE TABLE mentions (target INTEGER, site TEXT, text TEXT, pages INTEGER, PRIMARY KEY (target, site, text))
        WITHOUT ROWID""",
    "CREATE TABLE redirects (source INTEGER PRIMARY KEY, target INTEGER)",
    "CREATE INDEX redirects_target ON redirects (target)",
    # Links for which `anchors` is out of date. The table is empty at every commit.
    "CREATE TABLE stale (link_id INTEGER)",
    "CREATE TRIGGER mentioned AFTER INSERT ON mentions BEGIN INSERT INTO stale VALUES (new.target); END",
    "CREATE TRIGGER unmentioned AFTER DELETE ON mentions BEGIN INSERT INTO stale VALUES (old.target); END",
]


class IndexBusy(StoreError):
    """Another thread or process is writing to the search file."""


class IndexDamaged(StoreError):
    """The search file is corrupt and must be rebuilt."""


class IndexProgress(NamedTuple):
    """How far the search file has caught up with the link store. Stored as a JSON array in field order."""

    has_words: bool  # whether the pages' own text is indexed here
    position: FeedPosition | None = None  # of the last page
    redirects_at: float = 0.0  # when redirects were last read, on the link store's clock
    dead: int = 0  # documents whose words are still in the index

    @property
    def cursor(self) -> int:
        return self.position.cursor if self.position else 0


class IndexTables:
    """Runs SQL on the search file within one transaction.

    Large sets of rows are passed as one JSON value, which takes the GIL only once.
    """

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
        """Insert rows in batches. `then` is appended to each statement, for an ON CONFLICT clause."""
        for start in range(0, len(rows), 1000):
            chunk = rows[start : start + 1000]
            placeholders = ",".join([f"({','.join('?' * len(chunk[0]))})"] * len(chunk))
            self.run(f"INSERT INTO {into} VALUES {placeholders} {then}", *[value for row in chunk for value in row])

    def progress(self) -> IndexProgress | None:
        """Return the stored progress, or None for a file that is new or of another version."""
        if self.value("PRAGMA user_version") != VERSION:
            return None
        has_words, position, *rest = self.json("SELECT state FROM progress")
        return IndexProgress(has_words, position and FeedPosition(*position), *rest)

    def save_progress(self, progress: IndexProgress) -> None:
        self.run("UPDATE progress SET state = ?", json.dumps(progress))

    def reset(self, progress: IndexProgress) -> None:
        """Drop and recreate all tables, and store `progress`."""
        for kind in ("CREATE VIRTUAL TABLE%", "CREATE TABLE%"):  # virtual tables first: they drop their shadow tables
            for (name,) in self.rows(
                "SELECT name FROM sqlite_master WHERE sql LIKE ? AND name NOT GLOB 'sqlite_*'", kind
            ):
                self.run(f'DROP TABLE "{name}"')
        for statement in _TABLES:
            self.run(statement)
        self.run("INSERT INTO progress VALUES (?)", json.dumps(progress))
        self.run(f"PRAGMA user_version = {VERSION}")


class SearchFile:
    """Opens transactions on the search file, and raises `IndexBusy` or `IndexDamaged` when it is unusable."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._database = Database.in_file(path)
        self._database.retry_timeout = _LOCK_TIMEOUT

    @contextmanager
    def read(self) -> Iterator[IndexTables]:
        with self._translate_errors(), self._database.read() as connection:
            yield IndexTables(connection)

    @contextmanager
    def write(self) -> Iterator[IndexTables]:
        with self._translate_errors():
            self._database.enable_wal()
            with self._database.write() as connection:
                yield IndexTables(connection)

    def discard(self) -> None:
        """Close and delete the file."""
        self.close()
        for suffix in ("-wal", "-shm", ""):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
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
                    raise IndexBusy(f"The search index {self.path} is locked by another program.") from None
                if type(cause.orig) is sqlite3.DatabaseError:
                    raise IndexDamaged(
                        f"The search index {self.path} is damaged. Delete it: it is made again."
                    ) from None
            raise


def join_texts(texts: Iterable[str]) -> str:
    """Join several texts for one field, so that no phrase can match across two of them."""
    return _GAP.join(map(indexable, texts))


def stems(words: set[str]) -> dict[str, str]:
    """Map each word to its stem, as the index's tokenizer produces it."""
    listed = list(words)
    with closing(sqlite3.connect(":memory:")) as scratch:
        scratch.execute(f"CREATE VIRTUAL TABLE given USING fts5(word, content = '', {_TOKENIZE})")
        scratch.execute("CREATE VIRTUAL TABLE tokens USING fts5vocab(given, instance)")
        scratch.executemany("INSERT INTO given (rowid, word) VALUES (?, ?)", enumerate(listed))
        tokens = scratch.execute("SELECT doc, CAST(term AS BLOB) FROM tokens")
        return {listed[number]: stem.decode(errors="ignore") for number, stem in tokens}
