"""Connections and transactions, and what to tell the user when they fail."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, exc, text

from silkline.errors import StoreError

LOCK_PATIENCE = 15.0
_LOCK_POLL = 0.2  # short, so that a stop is noticed while another program holds the lock
# With NORMAL a commit survives the process's death. A power cut can undo the last few, which are then fetched again.
_SQLITE_SETTINGS = ("synchronous = NORMAL", "cache_size = -32000", "wal_autocheckpoint = 4000")
_POSTGRESQL_NOW = text("SELECT extract(epoch FROM clock_timestamp())::float8")


class Database:
    def __init__(self, url: URL) -> None:
        self.embedded = url.get_backend_name() == "sqlite"
        self.label = str(url.database) if self.embedded else url.render_as_string(hide_password=True)
        self.patience = LOCK_PATIENCE
        self.locked_at = 0.0  # when another program was last found to hold the lock, by time.monotonic()
        self._engine = create_engine(
            url,
            json_serializer=partial(json.dumps, ensure_ascii=False),
            hide_parameters=True,
            connect_args={"isolation_level": None, "timeout": _LOCK_POLL} if self.embedded else {},
        )

    @classmethod
    def in_file(cls, path: Path) -> "Database":
        return cls(URL.create("sqlite", database=str(path)))

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent view. It holds no writer back."""
        with self._connect() as connection:
            if self.embedded:
                connection.exec_driver_sql("BEGIN")
                self._when_unlocked(connection, "PRAGMA schema_version")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """All of it is committed, or none."""
        with self._connect() as connection:
            if self.embedded:
                self._when_unlocked(connection, "BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def now(self, connection: Connection) -> float:
        return time.time() if self.embedded else float(connection.execute(_POSTGRESQL_NOW).scalar_one())

    def allow_readers_while_writing(self) -> None:
        if self.embedded:
            with self._connect() as connection:
                self._when_unlocked(connection, "PRAGMA journal_mode = WAL")

    def close(self) -> None:
        self._engine.dispose()

    def _when_unlocked(self, connection: Connection, statement: str) -> None:
        began = time.monotonic()
        while True:
            try:
                connection.exec_driver_sql(statement).close()
            except exc.OperationalError as error:
                if not _sqlite_code(error).startswith("SQLITE_BUSY") or time.monotonic() - began > self.patience:
                    raise
                self.locked_at = time.monotonic()
                time.sleep(0.01)
            else:
                return

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                if self.embedded and not connection.info.get("tuned"):
                    for setting in _SQLITE_SETTINGS:
                        self._when_unlocked(connection, f"PRAGMA {setting}")
                    connection.info["tuned"] = True
                yield connection
        except exc.DBAPIError as error:
            cause = _sqlite_cause(error) if self.embedded else None
            if cause is None and not isinstance(error, exc.OperationalError):
                raise
            cause = cause or f"failed: {str(error.orig).splitlines()[0]}."
            raise StoreError(f"The store {self.label} {cause}") from error


def _sqlite_code(error: exc.DBAPIError) -> str:
    return str(getattr(error.orig, "sqlite_errorname", ""))


def _sqlite_cause(error: exc.DBAPIError) -> str | None:
    intact = "Nothing that was committed is lost."
    match _sqlite_code(error).split("_")[1:2]:
        case ["BUSY" | "LOCKED"]:
            return f"is locked by another program. {intact} Close that program and run the command again."
        case ["FULL"]:
            return f"cannot grow: the disk is full. {intact} Free some space and run the command again."
        case ["IOERR"]:
            return f"cannot be written: the disk is full, over a quota, or failing. {intact}"
        case ["READONLY" | "CANTOPEN" | "PERM"]:
            return "cannot be opened for writing. Check the permissions of the file and its folder, and the free space."
        case ["CORRUPT" | "NOTADB"]:
            return "is damaged, or is not an SQLite file. Restore it from a copy, or move it away to start afresh."
    return None
