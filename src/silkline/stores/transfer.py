"""Copying a whole crawl from one database to another."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, func, insert, select, text, true, update

from silkline.stores import tables
from silkline.stores.statements import dialect_insert
from silkline.stores.store import Store

_ROWS_AT_ONCE = dict.fromkeys([tables.pages, tables.robots_files, tables.fingerprints, tables.phrases], 100)
_LINK_IDS = ("parent_id", "source_id", "target_id", "link_id")
_SHARED = (tables.sites, tables.robots_files)  # with other crawls, whose rows stand
_OF_WORKERS = (tables.workers, tables.leases, tables.proximities)
_OWN = [table for table in tables.metadata.tables.values() if table not in (tables.crawls, *_SHARED, *_OF_WORKERS)]


def copy_crawl(source: Store, target: Store, report: Callable[[str, int], None]) -> None:
    """In one transaction, so that a copy which is cut short leaves nothing. The source must have no worker."""
    with source.database.read() as reading:
        last_id = reading.execute(select(func.max(tables.links.c.id))).scalar() or 0
        with target.database.write() as writing:
            offset = _reserve_link_ids(writing, last_id)
        with target.database.write() as writing:
            target.database.lock_exclusively(writing, target.crawl)
            for table in (*_SHARED, *_OWN):
                report(table.name, _copy(table, reading, writing, source.crawl, target.crawl, offset))
            crawl = reading.execute(select(tables.crawls).where(tables.crawls.c.id == source.crawl)).one()._asdict()
            writing.execute(
                update(tables.crawls).where(tables.crawls.c.id == target.crawl), crawl | {"id": target.crawl}
            )


def _reserve_link_ids(connection: Connection, count: int) -> int:
    """Other crawls have links here too. Gives the number to add to each id that is copied."""
    if connection.dialect.name == "sqlite":
        return connection.execute(select(func.max(tables.links.c.id))).scalar() or 0
    connection.execute(text("LOCK TABLE links IN EXCLUSIVE MODE"))  # for an instant: nobody may draw an id in between
    reserve = text("SELECT setval('links_id_seq', nextval('links_id_seq') + :count) - :count")
    return int(connection.execute(reserve, {"count": count}).scalar_one())


def _copy(table: Table, reading: Connection, writing: Connection, old_crawl: int, new_crawl: int, offset: int) -> int:
    shifted = [name for name in (*_LINK_IDS, *(["id"] if table is tables.links else [])) if name in table.c]
    statement = dialect_insert(writing)(table).on_conflict_do_nothing() if table in _SHARED else insert(table)
    rows = reading.execute(select(table).where(_of_crawl(table, old_crawl))).mappings()
    count = 0
    for some in rows.partitions(_ROWS_AT_ONCE.get(table, 5000)):
        copies: list[dict[str, Any]] = [dict(row) for row in some]
        for copy in copies:
            copy.update({name: copy[name] + offset for name in shifted if copy[name] is not None})
            if "crawl_id" in copy:
                copy["crawl_id"] = new_crawl
        writing.execute(statement, copies)
        count += len(copies)
    return count


def _of_crawl(table: Table, crawl: int) -> ColumnElement[bool]:
    if table is tables.edges:
        return table.c.source_id.in_(select(tables.links.c.id).where(tables.links.c.crawl_id == crawl))
    return true() if table in _SHARED else table.c.crawl_id == crawl
