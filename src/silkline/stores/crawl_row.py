"""The crawl's own row."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import Connection, Text, bindparam, case, func, select, update

from silkline.stores.statements import for_dialect
from silkline.stores.tables import crawls

HARVEST_WINDOW = 100

_ADD = for_dialect(lambda insert: insert(crawls).on_conflict_do_nothing())
_THIS = crawls.c.id == bindparam("crawl")
_CHANGE = update(crawls).where(_THIS).returning(crawls.c.last_cursor)
_TAKE_CURSORS = _CHANGE.values(last_cursor=crawls.c.last_cursor + bindparam("count"))
_COUNT_PAGES = _CHANGE.values(
    run_pages=crawls.c.run_pages + bindparam("count"), run_checks=crawls.c.run_checks + bindparam("checks")
)
_harvest = crawls.c.run_harvest + bindparam("hits", type_=Text)
_too_many = func.length(_harvest) - HARVEST_WINDOW
_NOTE_HARVEST = _CHANGE.values(run_harvest=func.substr(_harvest, case((_too_many > 0, _too_many + 1), else_=1)))
_HISTORY = select(crawls.c.history).where(_THIS)
_LOCK_RUN_PAGES = select(crawls.c.run_pages).where(_THIS).with_for_update()


class ConfigDigests(NamedTuple):
    """Which crawl file the stored links and pages follow."""

    judging_digest: str | None
    access_digest: str | None
    reading_digest: str | None
    planning_digest: str | None
    topic_digest: str | None
    seeds_digest: str | None
    seed_count: int
    search_index: str | None  # where the pages go, if not into this database


class Run(NamedTuple):
    """From when a worker joins a crawl that has none, until it has none again."""

    began_at: float
    pages: int  # fetched or checked
    checks: int
    watches: bool  # it goes on until it is stopped
    harvest: str  # 1 or 0 for each of its last pages: whether it was on topic

    @property
    def harvest_rate(self) -> float | None:
        return self.harvest.count("1") / len(self.harvest) if self.harvest else None


def find_crawl(connection: Connection, name: str) -> int | None:
    return connection.execute(select(crawls.c.id).where(crawls.c.name == name)).scalar()


def add_crawl(connection: Connection, name: str) -> int:
    while (crawl := find_crawl(connection, name)) is None:
        connection.execute(_ADD(connection), {"name": name})
    return crawl


class CrawlRow:
    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._this = {"crawl": crawl}

    def config_digests(self) -> ConfigDigests:
        statement = select(*(crawls.c[name] for name in ConfigDigests._fields)).where(_THIS)
        return ConfigDigests._make(self._connection.execute(statement, self._this).one())

    def save_config_digests(self, config_digests: ConfigDigests) -> None:
        self._set(**config_digests._asdict())

    def run(self) -> Run:
        statement = select(*(crawls.c[f"run_{name}"] for name in Run._fields)).where(_THIS)
        return Run._make(self._connection.execute(statement, self._this).one())

    def begin_run(self, now: float, *, watch: bool) -> None:
        self._set(run_began_at=now, run_pages=0, run_checks=0, run_watches=watch, run_harvest="")

    def note_harvest(self, hits: Iterable[bool]) -> None:
        self._connection.execute(_NOTE_HARVEST, self._this | {"hits": "".join("01"[hit] for hit in hits)}).close()

    def take_corrections(self) -> bool:
        """Whether the topic was corrected since this was last asked."""
        return bool(
            self._connection.execute(_CHANGE.where(crawls.c.corrected).values(corrected=False), self._this).all()
        )

    def note_correction(self) -> None:
        self._set(corrected=True)

    def history(self) -> list[float]:
        return list(self._connection.execute(_HISTORY, self._this).scalar_one())

    def save_history(self, history: list[float]) -> None:
        self._connection.execute(_CHANGE, self._this | {"history": history}).close()

    def lock_run_pages(self) -> int:
        """The pages stored in this run. No other worker stores one until the commit."""
        return int(self._connection.execute(_LOCK_RUN_PAGES, self._this).scalar_one())

    def count_pages(self, count: int, checks: int) -> int:
        """Add to the pages of this run, and lock the row until the commit. Gives the last cursor."""
        return int(
            self._connection.execute(_COUNT_PAGES, {**self._this, "count": count, "checks": checks}).scalar_one()
        )

    def take_cursors(self, count: int) -> range:
        """The row stays locked until the commit, so cursors become visible in rising order and no reader skips one."""
        last = self._connection.execute(_TAKE_CURSORS, {**self._this, "count": count}).scalar_one()
        return range(last - count + 1, last + 1)

    def _set(self, **columns: Any) -> None:
        self._connection.execute(update(crawls).where(_THIS), self._this | columns)
