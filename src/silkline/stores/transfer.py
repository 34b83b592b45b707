"""Copies a crawl from one database to another."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, func, insert, select, text, true, update

from silkline.stores import tables
from silkline.stores.statements import dialect_insert
from silkline.stores.store import Store

_ROWS_PER_BATCH = dict.fromkeys([tables.pages, tables.robots_files, tables.fingerprints, tables.phrases], 100)
_LINK_ID_COLUMNS = ("parent_id", "source_id", "target_id", "link_id")
_SHARED_TABLES = (tables.sites, tables.robots_files)  # with other crawls, so existing rows are kept
_WORKER_TABLES = (tables.workers, tables.leases, tables.proximities, tables.site_deltas, tables.unsettled)
_CRAWL_TABLES = [
    table for table in tables.metadata.tables.values() if table not in (tables.crawls, *_SHARED_TABLES, *_WORKER_TABLES)
]


def copy_crawl(source: Store, target: Store, report: Callable[[str, int], None]) -> None:
    """Copy a crawl in one transaction, so that an interrupted copy leaves nothing behind.

    The source must have no workers. `report` is called with each table's name and number of rows.
    """
    with source.database.read() as reader:
        last_id = reader.execute(select(func.max(tables.links.c.id))).scalar() or 0
        with target.database.write() as writer:
            offset = _reserve_link_ids(writer, last_id)
        with target.database.write() as writer:
            target.database.lock_exclusively(writer, target.crawl)
            for table in (*_SHARED_TABLES, *_CRAWL_TABLES):
                report(table.name, _copy(table, reader, writer, source.crawl, target.crawl, offset))
            crawl = reader.execute(select(tables.crawls).where(tables.crawls.c.id == source.crawl)).one()._asdict()
            writer.execute(
                update(tables.crawls).where(tables.crawls.c.id == target.crawl), crawl | {"id": target.crawl}
            )


def _reserve_link_ids(connection: Connection, count: int) -> int:
    """Reserve `count` link ids, as other crawls share the table. Return the offset to add to each copied id."""
    if connection.dialect.name == "sqlite":
        return connection.execute(select(func.max(tables.links.c.id))).scalar() or 0
    connection.execute(text("LOCK TABLE links IN EXCLUSIVE MODE"))  # briefly, so that no id is allocated meanwhile
    reserve = text("SELECT setval('links_id_seq', nextval('links_id_seq') + :count) - :count")
    return int(connection.execute(reserve, {"count": count}).scalar_one())


def _copy(table: Table, reader: Connection, writer: Connection, old_crawl: int, new_crawl: int, offset: int) -> int:
    """Copy a crawl's rows of one table, shifting link ids by `offset`, and return the number of rows."""
    shifted = [name for name in (*_LINK_ID_COLUMNS, *(["id"] if table is tables.links else [])) if name in table.c]
    statement = dialect_insert(writer)(table).on_conflict_do_nothing() if table in _SHARED_TABLES else insert(table)
    rows = reader.execute(select(table).where(_of_crawl(table, old_crawl))).mappings()
    count = 0
    for chunk in rows.partitions(_ROWS_PER_BATCH.get(table, 5000)):
        copies: list[dict[str, Any]] = [dict(row) for row in chunk]
        for copy in copies:
            copy.update({name: copy[name] + offset for name in shifted if copy[name] is not None})
            if "crawl_id" in copy:
                copy["crawl_id"] = new_crawl
        writer.execute(statement, copies)
        count += len(copies)
    return count


def _of_crawl(table: Table, crawl: int) -> ColumnElement[bool]:
    if table is tables.edges:
        return table.c.source_id.in_(select(tables.links.c.id).where(tables.links.c.crawl_id == crawl))
    return true() if table in _SHARED_TABLES else table.c.crawl_id == crawl
