"""The crawl's own row."""

from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select, update

from silkline.stores.schema import crawls
from silkline.stores.statements import for_dialect

_ADD = for_dialect(lambda insert: insert(crawls).on_conflict_do_nothing())
_THIS = crawls.c.id == bindparam("crawl")
_TAKE_CURSORS = (
    update(crawls)
    .where(_THIS)
    .values(last_cursor=crawls.c.last_cursor + bindparam("count"))
    .returning(crawls.c.last_cursor)
)


class Edition(NamedTuple):
    """Which crawl file the stored links and pages follow."""

    judging_digest: str | None
    access_digest: str | None
    reading_digest: str | None
    seeds_digest: str | None
    seed_count: int


def find_crawl(connection: Connection, name: str) -> int | None:
    return connection.execute(select(crawls.c.id).where(crawls.c.name == name)).scalar()


def add_crawl(connection: Connection, name: str) -> int:
    connection.execute(_ADD(connection), {"name": name})
    crawl = find_crawl(connection, name)
    assert crawl is not None
    return crawl


class CrawlRow:
    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl

    def lock_edition(self) -> Edition:
        statement = select(*(crawls.c[name] for name in Edition._fields)).where(_THIS).with_for_update()
        return Edition(*self._connection.execute(statement, {"crawl": self._crawl}).one())

    def save_edition(self, edition: Edition) -> None:
        self._connection.execute(update(crawls).where(_THIS), {"crawl": self._crawl, **edition._asdict()})

    def take_cursors(self, count: int) -> range:
        """The row stays locked until the commit, so cursors become visible in rising order and no reader skips one."""
        last = self._connection.execute(_TAKE_CURSORS, {"crawl": self._crawl, "count": count}).scalar_one()
        return range(last - count + 1, last + 1)
