"""A crawl's row in the `crawls` table: its configuration digests, its current run and its export cursor."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import Connection, Text, bindparam, case, func, select, update

from silkline.stores.statements import for_dialect
from silkline.stores.tables import crawls, leases, unsettled

HARVEST_WINDOW = 100

_ADD = for_dialect(lambda insert: insert(crawls).on_conflict_do_nothing())
_THIS_CRAWL = crawls.c.id == bindparam("crawl")
_SET = update(crawls).where(_THIS_CRAWL)
_UPDATE = _SET.returning(crawls.c.last_cursor)
_ALLOCATE_CURSORS = _UPDATE.values(last_cursor=crawls.c.last_cursor + bindparam("count"))
_COUNT_PAGES = _UPDATE.values(
    run_pages=crawls.c.run_pages + bindparam("count"), run_checks=crawls.c.run_checks + bindparam("checks")
)
_harvest = crawls.c.run_harvest + bindparam("hits", type_=Text)
_excess = func.length(_harvest) - HARVEST_WINDOW
_RECORD_HARVEST = _SET.values(run_harvest=func.substr(_harvest, case((_excess > 0, _excess + 1), else_=1)))
_HISTORY = select(crawls.c.history).where(_THIS_CRAWL)
_LOCK = select(crawls.c.id).where(_THIS_CRAWL).with_for_update()
_pending = (select(func.count()).where(table.c.crawl_id == crawls.c.id) for table in (leases, unsettled))
_RUN_PROGRESS = select(crawls.c.run_pages, *(count.scalar_subquery() for count in _pending)).where(_THIS_CRAWL)


class ConfigDigests(NamedTuple):
    """Digests of the crawl file that the stored links and pages conform to."""

    judging_digest: str | None
    access_digest: str | None
    reading_digest: str | None
    planning_digest: str | None
    topic_digest: str | None
    seeds_digest: str | None
    seed_count: int
    search_index: str | None  # the search server's index, if the pages are stored there


class Run(NamedTuple):
    """The counters of one run. A run starts when the first worker joins a crawl, and ends when the last leaves."""

    began_at: float
    pages: int  # fetched or checked
    checks: int
    watches: bool  # whether the run continues until it is stopped
    harvest: str  # one character for each recent page: "1" if on topic, else "0"

    @property
    def harvest_rate(self) -> float | None:
        """The share of the run's recent pages that were on topic, or None before the first page."""
        return self.harvest.count("1") / len(self.harvest) if self.harvest else None


def find_crawl(connection: Connection, name: str) -> int | None:
    """Return the id of the crawl with this name, or None."""
    return connection.execute(select(crawls.c.id).where(crawls.c.name == name)).scalar()


def add_crawl(connection: Connection, name: str) -> int:
    """Return the id of the crawl with this name, inserting its row if there is none."""
    while (crawl := find_crawl(connection, name)) is None:
        connection.execute(_ADD(connection), {"name": name})
    return crawl


class CrawlRow:
    """Reads and updates one crawl's row. For the row's lock, see the lock order in `Transaction`."""

    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._params = {"crawl": crawl}

    def config_digests(self) -> ConfigDigests:
        statement = select(*(crawls.c[name] for name in ConfigDigests._fields)).where(_THIS_CRAWL)
        return ConfigDigests._make(self._connection.execute(statement, self._params).one())

    def save_config_digests(self, config_digests: ConfigDigests) -> None:
        self._set(**config_digests._asdict())

    def save_components_digest(self, digest: str) -> None:
        self._set(components_digest=digest)

    def components_digest(self) -> str | None:
        """Return the digest of the user's Scrapy components, as they were when a worker last started."""
        return self._connection.execute(select(crawls.c.components_digest).where(_THIS_CRAWL), self._params).scalar()

    def run(self) -> Run:
        statement = select(*(crawls.c[f"run_{name}"] for name in Run._fields)).where(_THIS_CRAWL)
        return Run._make(self._connection.execute(statement, self._params).one())

    def begin_run(self, now: float, *, watch: bool) -> None:
        self._set(run_began_at=now, run_pages=0, run_checks=0, run_watches=watch, run_harvest="")

    def record_harvest(self, hits: Iterable[bool]) -> None:
        """Record whether each new page was on topic, keeping the last `HARVEST_WINDOW` results."""
        self._connection.execute(_RECORD_HARVEST, self._params | {"hits": "".join("01"[hit] for hit in hits)}).close()

    def clear_corrected(self) -> bool:
        """Clear the flag that `mark_corrected` sets, and return whether it was set."""
        return bool(
            self._connection.execute(_UPDATE.where(crawls.c.corrected).values(corrected=False), self._params).all()
        )

    def mark_corrected(self) -> None:
        """Flag that a user has corrected the topic, so the stored pages must be classified again."""
        self._set(corrected=True)

    def history(self) -> list[float]:
        """Return the history of page changes, pooled over all pages of the crawl."""
        return list(self._connection.execute(_HISTORY, self._params).scalar_one())

    def save_history(self, history: list[float]) -> None:
        self._connection.execute(_SET, self._params | {"history": history}).close()

    def lock(self) -> None:
        self._connection.execute(_LOCK, self._params).close()

    def run_progress(self) -> tuple[int, int]:
        """Return this run's count of pages, and the fetches that may still add to it: those leased or unsettled."""
        pages, leased, committed = self._connection.execute(_RUN_PROGRESS, self._params).one()
        return pages, leased + committed

    def count_pages(self, count: int, checks: int) -> int:
        """Add to this run's page and check counts, lock the row until the commit, and return the last cursor."""
        return int(
            self._connection.execute(_COUNT_PAGES, {**self._params, "count": count, "checks": checks}).scalar_one()
        )

    def allocate_cursors(self, count: int) -> range:
        """Allocate the next `count` export cursors.

        The row stays locked until the commit, so cursors become visible in ascending order and no reader skips one.
        """
        last = self._connection.execute(_ALLOCATE_CURSORS, {**self._params, "count": count}).scalar_one()
        return range(last - count + 1, last + 1)

    def _set(self, **columns: Any) -> None:
        self._connection.execute(update(crawls).where(_THIS_CRAWL), self._params | columns)
