"""Connections and transactions, on SQLite or PostgreSQL."""

import json
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, exc, text

from silkline.errors import StoreError
from silkline.stores.database_errors import is_busy, translate_error
from silkline.stores.pipelining import enable_pipelining, end_stalled_transactions, pipelined_transaction
from silkline.stores.postgres_connections import check_connections, label_of, parameters_of
from silkline.stores.server_clock import ServerClock

LOCK_TIMEOUT = 15.0  # seconds to wait for SQLite's lock
OUTAGE_TIMEOUT = 120.0  # seconds to wait for PostgreSQL to come back
SCHEMA = "silkline"
"""On PostgreSQL the tables are kept in this schema, separate from the rest of the database."""

_LOCK_POLL_SECONDS = 0.2  # short, so that a stop is noticed while another program holds the lock
_LOCK_GAP_SECONDS = 0.75  # a lock that is met again after longer than this is taken for a new one
_IDLE_SECONDS = 15  # a frozen worker must not keep its locks
_SETTINGS = {
    # With NORMAL a commit survives a crash. A power cut can undo the last few, whose pages are then fetched again.
    "sqlite": ["PRAGMA synchronous = NORMAL", "PRAGMA cache_size = -32000", "PRAGMA wal_autocheckpoint = 20000"],
    "postgresql": [
        f"SET search_path = {SCHEMA}",
        f"SET idle_in_transaction_session_timeout = '{_IDLE_SECONDS}s'",
        # Every query has an index. Plans are prepared while the tables are tiny, and must still suit large ones.
        *(f"SET enable_{method} = off" for method in ("seqscan", "bitmapscan", "hashjoin", "mergejoin")),
        "SET jit = off",
        "SET max_parallel_workers_per_gather = 0",
    ],
}
_CONNECT_ARGS: dict[str, dict[str, Any]] = {
    "sqlite": {"isolation_level": None, "timeout": _LOCK_POLL_SECONDS},
    "postgresql": {
        "connect_timeout": 10,
        "keepalives_idle": 10,
        "tcp_user_timeout": 30_000,
        "application_name": "silkline",
    },
}
_TRY_LOCK = text("SELECT pg_try_advisory_xact_lock(hashtext('silkline ' || :purpose), :crawl)")
_ADVISORY_LOCK = text("SELECT pg_advisory_xact_lock(hashtext('silkline'), :lock_id)")


class Database:
    """A connection pool for an SQLite file or a PostgreSQL database. Database errors are raised as `StoreError`."""

    def __init__(self, url: URL, label: str, parameters: Mapping[str, str] | None = None) -> None:
        self._backend = url.get_backend_name()
        self.embedded = self._backend == "sqlite"
        self.label = label
        self.retry_timeout = LOCK_TIMEOUT if self.embedded else OUTAGE_TIMEOUT
        self.locked_at = 0.0  # when another program was last found to hold the lock, by time.monotonic()
        self._locked_since = 0.0
        self._server_clock = ServerClock()
        self._settings = _SETTINGS[self._backend]
        self._engine = create_engine(
            url,
            json_serializer=partial(json.dumps, ensure_ascii=False),
            hide_parameters=True,
            connect_args={**_CONNECT_ARGS[self._backend], **(parameters or {})},
        )
        # This process's threads queue up here, where they cannot be taken for another program that holds the lock.
        self._write_lock = threading.RLock() if self.embedded else nullcontext()
        if not self.embedded:
            enable_pipelining(self._engine)
            check_connections(self._engine, label)

    @classmethod
    def in_file(cls, path: Path) -> "Database":
        """Return the SQLite database at `path`."""
        return cls(URL.create("sqlite", database=str(path)), str(path))

    @classmethod
    def on_server(cls, url: str) -> "Database":
        """Return the PostgreSQL database at `url`."""
        parameters = parameters_of(url) | {"client_encoding": "utf8"}
        return cls(URL.create("postgresql+psycopg"), label_of(parameters), parameters)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Open a read transaction on a consistent snapshot. It blocks no writer, so it may stay open for long."""
        with ExitStack() as stack:
            try:
                connection = stack.enter_context(self._begin_read())
            except StoreError as error:
                # A firewall drops an idle connection in silence. The pool has now discarded all that it had.
                if not getattr(error.__cause__, "connection_invalidated", False):
                    raise
                connection = stack.enter_context(self._begin_read())
            yield connection

    @contextmanager
    def write(self, *, pipelined: bool = False) -> Iterator[Connection]:
        """Open a write transaction, and commit it unless the block raises.

        SQLite admits one writer at a time. On PostgreSQL writers lock rows, and a `pipelined` one saves round
        trips: see pipelining.py.
        """
        with self._write_lock, self._connect() as connection:
            if self.embedded:
                self._execute_when_unlocked(connection, "BEGIN IMMEDIATE")
            with pipelined_transaction(connection) if pipelined and not self.embedded else nullcontext():
                yield connection
            connection.commit()

    def lock_exclusively(self, connection: Connection, lock_id: int) -> None:
        """Take an advisory lock until the transaction ends, waiting for any other holder. For rare, long work.

        SQLite needs no such lock, as it has one writer at a time.
        """
        if not self.embedded:
            self.disable_idle_timeout(connection)
            connection.execute(_ADVISORY_LOCK, {"lock_id": lock_id})

    def try_lock(self, connection: Connection, purpose: str, crawl: int) -> bool:
        """Take a crawl's advisory lock for `purpose` until the transaction ends. Return False if it is taken."""
        return self.embedded or bool(connection.execute(_TRY_LOCK, {"purpose": purpose, "crawl": crawl}).scalar())

    def disable_idle_timeout(self, connection: Connection) -> None:
        """Let this transaction stay idle for any time without PostgreSQL ending it."""
        if not self.embedded:
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")

    def end_stalled_transactions(self) -> bool:
        """Free the locks of frozen workers that PostgreSQL will not free itself. Return True if there may be more."""
        if self.embedded:
            return False
        with self._connect() as connection:
            return end_stalled_transactions(connection, _IDLE_SECONDS)

    def now(self, connection: Connection) -> float:
        """Return the time on the database's clock, which all workers share."""
        return time.time() if self.embedded else self._server_clock.now(connection)

    def keep_temp_files_in_memory(self) -> None:
        """Keep SQLite's statement journals in memory, instead of writing a temporary file for every batch.

        Use this only where every statement is small.
        """
        if self.embedded:
            self._settings = [*_SETTINGS["sqlite"], "PRAGMA temp_store = MEMORY"]

    def use_small_cache(self) -> None:
        """Shrink SQLite's cache for a single scan, which would fill it with pages that are never read again."""
        if self.embedded:
            self._settings = [*_SETTINGS["sqlite"], "PRAGMA cache_size = -4000"]

    def enable_wal(self) -> None:
        """Switch SQLite to write-ahead logging, so that reads can run during a write."""
        if self.embedded:
            with self._connect() as connection:
                self._execute_when_unlocked(connection, "PRAGMA journal_mode = WAL")

    @property
    def is_locked_out(self) -> bool:
        """Whether another program has held SQLite's lock for `retry_timeout`. All threads share that wait."""
        is_locked = time.monotonic() - self.locked_at <= _LOCK_GAP_SECONDS
        return is_locked and self.locked_at - self._locked_since > self.retry_timeout

    def close(self) -> None:
        self._engine.dispose()

    def _execute_when_unlocked(self, connection: Connection, statement: str) -> None:
        """Execute a statement, retrying for up to `retry_timeout` while SQLite is locked."""
        while True:
            try:
                connection.exec_driver_sql(statement).close()
            except exc.OperationalError as error:
                if not is_busy(error):
                    raise
                if time.monotonic() - self.locked_at > _LOCK_GAP_SECONDS:
                    self._locked_since = time.monotonic()
                self.locked_at = time.monotonic()
                if self.is_locked_out:
                    raise
                time.sleep(0.01)
            else:
                return

    @contextmanager
    def _begin_read(self) -> Iterator[Connection]:
        with self._connect() as connection:
            if self.embedded:
                connection.exec_driver_sql("BEGIN")
                self._execute_when_unlocked(connection, "PRAGMA schema_version")
            else:
                connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
                self.disable_idle_timeout(connection)
            yield connection

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                if connection.info.get("settings") is not self._settings:
                    for setting in self._settings:
                        self._execute_when_unlocked(connection, setting)
                    connection.commit()
                    connection.info["settings"] = self._settings
                yield connection
        except exc.DBAPIError as error:
            if store_error := translate_error(error, f"The store {self.label}"):
                raise store_error from error
            raise


def make_folder_for(file: Path) -> None:
    """Create the parent folder of an SQLite file, or raise `StoreError`."""
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StoreError(f"The store's folder {file.parent} cannot be made: {error.strerror}.") from None
