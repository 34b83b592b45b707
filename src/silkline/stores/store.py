"""One crawl's view of the link store, and of its search server if it has one."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from sqlalchemy import Connection

from silkline.stores.changes import ChangeLog
from silkline.stores.checks import CheckTable
from silkline.stores.clicks import ClickLog
from silkline.stores.cookies import CookieTable
from silkline.stores.crawls import CrawlRow, add_crawl, find_crawl
from silkline.stores.database import Database
from silkline.stores.edges import EdgeTable
from silkline.stores.examples import ExampleTable
from silkline.stores.faults import Interrupted
from silkline.stores.fingerprints import FingerprintIndex
from silkline.stores.held_links import HeldLinks
from silkline.stores.leases import LeaseTable
from silkline.stores.links import LinkTable
from silkline.stores.outbox import Outbox
from silkline.stores.pages import PageTable
from silkline.stores.proximities import ProximityTable
from silkline.stores.ranks import RankTable
from silkline.stores.rate_clocks import RateClocks
from silkline.stores.renderings import RenderingTable
from silkline.stores.reports import Reports
from silkline.stores.robots_files import RobotsTable
from silkline.stores.samples import SampleLog
from silkline.stores.search_server import SearchServer
from silkline.stores.sites import SiteBook
from silkline.stores.tallies import TallyBook
from silkline.stores.versions import bring_up_to_date, stored_revision

if TYPE_CHECKING:
    from silkline.stores.audiences import AudienceTable
    from silkline.stores.catalogue import Catalogue
    from silkline.stores.ratings import RatingTable
    from silkline.stores.usage import UsageLog

_Result = TypeVar("_Result")


class Transaction:
    """The tables of one crawl, at one moment on the database's clock.

    Lock order. On SQLite one transaction writes at a time. On PostgreSQL a writer takes row locks in this order:

    1. The crawl's advisory lock, for rare and long work: `Store.write(exclusive=True)`.
    2. Workers' rows, then the leases that it ends: `leases.remove_worker`, `leases.redeem`.
    3. Sites, sorted by key and in one call where it can: `sites.open`. A site's row guards its pace, queues, links,
       checks and pattern statistics. Leasing skips locked sites (`sites.ready`, `sites.open_if_free`).
    4. The clocks of `limits.rate`: `rates`.
    5. The crawl's row: `crawl.count_pages`, `crawl.take_cursors`. It orders export cursors, and guards the index of
       duplicates and the change rates.

    Some writers must take a lock out of turn: one finds a further site while it follows redirects, or leases under
    `stop_after.pages`, which reads the crawl's row first. PostgreSQL then breaks any deadlock, and
    `Store.persistently` repeats the transaction.
    """

    def __init__(self, store: Store, connection: Connection, crawl: int) -> None:
        self.now = now = store.database.now(connection)
        self.began = time.monotonic()  # the same moment on this process's clock
        self.crawl = CrawlRow(connection, crawl)
        self.sites = SiteBook(connection, crawl)
        self.links = LinkTable(connection, crawl, now, self.sites)
        self.held = HeldLinks(connection, crawl, now, self.sites)
        self.tallies = TallyBook(connection, crawl)
        self.edges = EdgeTable(connection)
        self.pages = PageTable(connection, crawl, now, store.search)
        self.fingerprints = FingerprintIndex(connection, crawl)
        self.checks = CheckTable(connection, crawl)
        self.changes = ChangeLog(connection, crawl, now)
        self.examples = ExampleTable(connection, crawl)
        self.renderings = RenderingTable(connection, crawl)
        self.ranks = RankTable(connection, crawl)
        self.clicks = ClickLog(connection, crawl, now)
        self.outbox = Outbox(connection, crawl)
        self.leases = LeaseTable(connection, crawl)
        self.robots = RobotsTable(connection, crawl)
        self.cookies = CookieTable(connection, crawl)
        self.rates = RateClocks(connection, crawl, now)
        self.proximities = ProximityTable(connection)
        self.samples = SampleLog(connection, crawl)
        self.reports = Reports(connection, crawl)
        self._connection, self._crawl = connection, crawl

    @cached_property
    def usage(self) -> UsageLog:
        from silkline.stores.usage import UsageLog

        return UsageLog(self._connection, self._crawl)

    @cached_property
    def audiences(self) -> AudienceTable:
        from silkline.stores.audiences import AudienceTable

        return AudienceTable(self._connection, self._crawl)

    @cached_property
    def ratings(self) -> RatingTable:
        from silkline.stores.ratings import RatingTable

        return RatingTable(self._connection, self._crawl)

    @cached_property
    def catalogue(self) -> Catalogue:
        from silkline.stores.catalogue import Catalogue

        return Catalogue(self._connection, self._crawl)


class Store:
    def __init__(self, database: Database, crawl: int, search: SearchServer | None = None) -> None:
        self.database = database
        self.crawl = crawl
        self.search = search
        self.outage: Interrupted | None = None  # set while `persistently` is waiting for the database

    @classmethod
    def open(cls, database: Database, name: str, search: SearchServer | None = None) -> Store:
        """Makes the store, and the crawl in it, where they are missing."""
        bring_up_to_date(database)
        with database.write() as connection:
            return cls(database, add_crawl(connection, name), search)

    @classmethod
    def find(cls, database: Database, name: str, search: SearchServer | None = None) -> Store | None:
        """None if this crawl has never run."""
        if stored_revision(database) is None:
            return None
        bring_up_to_date(database)
        with database.read() as connection:
            crawl = find_crawl(connection, name)
        return None if crawl is None else cls(database, crawl, search)

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        with self.database.read() as connection:
            yield Transaction(self, connection, self.crawl)

    @contextmanager
    def write(self, *, exclusive: bool = False, unhurried: bool = False) -> Iterator[Transaction]:
        """`exclusive` transactions of one crawl run one after another. `unhurried` ones may pause for long."""
        with self.database.write() as connection:
            if exclusive:
                self.database.take_turns(connection, self.crawl)
            elif unhurried:
                self.database.allow_pauses(connection)
            transaction = Transaction(self, connection, self.crawl)
            yield transaction
            transaction.sites.save()
            transaction.tallies.save()

    def persistently(self, work: Callable[[], _Result]) -> _Result:
        """Repeat `work` through deadlocks and a restart of the database. It must be safe to do twice."""
        began, wait = time.monotonic(), 0.01
        while True:
            try:
                result = work()
            except Interrupted as error:
                if time.monotonic() - began > self.database.patience:
                    raise
                self.outage = error
                time.sleep(wait)
                wait = min(2 * wait, 0.5)
            else:
                self.outage = None
                return result

    def close(self) -> None:
        self.database.close()
        if self.search:
            self.search.close()
