"""Connections and transactions, on SQLite or PostgreSQL."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, exc, make_url, text

from silkline.errors import StoreError, UsageError
from silkline.stores.faults import explained, is_busy

LOCK_PATIENCE = 15.0
OUTAGE_PATIENCE = 120.0
SCHEMA = "silkline"
"""On PostgreSQL the tables are kept in this schema, apart from whatever else the database holds."""

_LOCK_POLL = 0.2  # short, so that a stop is noticed while another program holds the lock
_SETTINGS = {
    # With NORMAL a commit survives the process's death. A power cut can undo the last few, which are fetched again.
    "sqlite": ["PRAGMA synchronous = NORMAL", "PRAGMA cache_size = -32000", "PRAGMA wal_autocheckpoint = 20000"],
    "postgresql": [
        f"SET search_path = {SCHEMA}",
        # A frozen worker must not keep its locks.
        "SET idle_in_transaction_session_timeout = '15s'",
        # Every query has an index. Plans are prepared while the tables are tiny, and must still suit them when not.
        *(f"SET enable_{method} = off" for method in ("seqscan", "bitmapscan", "hashjoin", "mergejoin")),
        "SET jit = off",
        "SET max_parallel_workers_per_gather = 0",
    ],
}
_CONNECTING: dict[str, dict[str, Any]] = {
    "sqlite": {"isolation_level": None, "timeout": _LOCK_POLL},
    "postgresql": {
        "connect_timeout": 10,
        "keepalives_idle": 10,
        "tcp_user_timeout": 30_000,
        "application_name": "silkline",
        "client_encoding": "utf8",
    },
}
_NOW = text("SELECT extract(epoch FROM clock_timestamp())::float8")
_TAKE_TURNS = text("SELECT pg_advisory_xact_lock(hashtext('silkline'), :purpose)")


class Database:
    def __init__(self, url: URL) -> None:
        self._kind = url.get_backend_name()
        self.embedded = self._kind == "sqlite"
        shown = url.set(drivername=self._kind, query={}).render_as_string(hide_password=True)
        self.label = str(url.database) if self.embedded else shown
        self.patience = LOCK_PATIENCE if self.embedded else OUTAGE_PATIENCE
        self.locked_at = 0.0  # when another program was last found to hold the lock, by time.monotonic()
        self._settings = _SETTINGS[self._kind]
        self._engine = create_engine(
            url,
            json_serializer=partial(json.dumps, ensure_ascii=False),
            hide_parameters=True,
            connect_args={name: value for name, value in _CONNECTING[self._kind].items() if name not in url.query},
        )

    @classmethod
    def in_file(cls, path: Path) -> "Database":
        return cls(URL.create("sqlite", database=str(path)))

    @classmethod
    def on_server(cls, url: str) -> "Database":
        if find_spec("psycopg") is None:
            raise UsageError('A PostgreSQL store needs psycopg. Install silkline with its extra "postgresql".')
        try:
            return cls(make_url(url).set(drivername="postgresql+psycopg"))
        except (exc.ArgumentError, ValueError):
            raise UsageError("The PostgreSQL URL has a port or a parameter that cannot be read.") from None

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent view. It holds no writer back, so its reader may take its time."""
        with self._connect() as connection:
            if self.embedded:
                connection.exec_driver_sql("BEGIN")
                self._when_unlocked(connection, "PRAGMA schema_version")
            else:
                connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
                self.allow_pauses(connection)
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """All of it is committed, or none. SQLite lets one writer in at a time; on PostgreSQL writers lock rows."""
        with self._connect() as connection:
            if self.embedded:
                self._when_unlocked(connection, "BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def lock_exclusively(self, connection: Connection, purpose: int) -> None:
        """Wait for every other transaction that has called this with the same `purpose`. For rare, long work."""
        if not self.embedded:
            self.allow_pauses(connection)
            connection.execute(_TAKE_TURNS, {"purpose": purpose})

    def allow_pauses(self, connection: Connection) -> None:
        if not self.embedded:
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")

    def now(self, connection: Connection) -> float:
        return time.time() if self.embedded else float(connection.execute(_NOW).scalar_one())

    def expect_small_statements(self) -> None:
        """SQLite can then keep each statement's undo log in memory, where it would write a file for every batch."""
        if self.embedded:
            self._settings = [*_SETTINGS["sqlite"], "PRAGMA temp_store = MEMORY"]

    def expect_one_pass(self) -> None:
        """SQLite's cache would fill with pages that are never read again."""
        if self.embedded:
            self._settings = [*_SETTINGS["sqlite"], "PRAGMA cache_size = -4000"]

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
                if not is_busy(error) or time.monotonic() - began > self.patience:
                    raise
                self.locked_at = time.monotonic()
                time.sleep(0.01)
            else:
                return

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                if connection.info.get("settings") is not self._settings:
                    for setting in self._settings:
                        self._when_unlocked(connection, setting)
                    connection.commit()
                    connection.info["settings"] = self._settings
                yield connection
        except exc.DBAPIError as error:
            if fault := explained(error, f"The store {self.label}"):
                raise fault from error
            raise


def make_folder_for(file: Path) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StoreError(f"The store's folder {file.parent} cannot be made: {error.strerror}.") from None
