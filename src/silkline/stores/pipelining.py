"""Transactions on PostgreSQL that wait for the server only when they need an answer."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sqlalchemy import Connection, Engine, event, exc, text
from sqlalchemy.engine.default import DefaultExecutionContext

NEEDS_ROWCOUNT = {"needs_rowcount": True}
"""The execution options for a statement whose `rowcount` is read."""

_PIPELINE = "pipeline"
_END_STALLED = text("""
    SELECT CASE WHEN query_start < clock_timestamp() - make_interval(secs => :seconds)
        THEN pg_terminate_backend(pid) END
    FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user AND state = 'active' AND wait_event = 'ClientRead'
        AND query_start < clock_timestamp() - interval '1s' AND query NOT ILIKE 'COPY%' AND pid IN (
            SELECT pid FROM pg_locks JOIN pg_class ON pg_class.oid = relation
            WHERE relnamespace = to_regnamespace(current_schema())
        )
""")


def enable_pipelining(engine: Engine) -> None:
    event.listen(engine, "after_cursor_execute", _wait_if_needed)


@contextmanager
def pipelined_transaction(connection: Connection) -> Iterator[None]:
    """Run a transaction in libpq's pipeline mode, and commit it unless the block raises.

    BEGIN and each write travel with the next query, or with COMMIT. Their errors are raised there too.
    """
    import psycopg

    from silkline.stores.buffered_pipeline import buffered_pipeline

    driver: Any = connection.connection.driver_connection
    driver.autocommit = True  # psycopg would spend a round trip on its own BEGIN, and one on its own COMMIT
    try:
        with buffered_pipeline(driver) as pipeline:
            connection.info[_PIPELINE] = pipeline
            driver.execute("BEGIN")
            yield
            driver.execute("COMMIT")
    except psycopg.Error as error:
        raise exc.DBAPIError.instance("", (), error, psycopg.Error, connection_invalidated=driver.broken) from error
    finally:
        if not connection.invalidated:
            del connection.info[_PIPELINE]
            with suppress(psycopg.Error):
                driver.rollback()  # this sends nothing after a commit
                driver.autocommit = False
            if driver.closed or driver.autocommit:
                connection.invalidate()


def is_pipelined(connection: Connection) -> bool:
    return _PIPELINE in connection.info


def end_stalled_transactions(connection: Connection, seconds: float) -> bool:
    """End this role's transactions on the store whose clients have been silent for `seconds` in mid-pipeline.

    The server's timeout for idle transactions does not cover those. Return True if any has been silent for a second.
    """
    return bool(connection.execute(_END_STALLED, {"seconds": seconds}).all())


def _wait_if_needed(
    connection: Connection, cursor: object, sql: str, parameters: object, context: DefaultExecutionContext, many: bool
) -> None:
    if pipeline := connection.info.get(_PIPELINE):
        is_write = context.isinsert or context.isupdate or context.isdelete or sql.startswith("SET ")
        if not is_write or " RETURNING " in sql or NEEDS_ROWCOUNT.keys() & context.execution_options.keys():
            pipeline.sync()
