"""The entry point to a crawl's storage: `Store`, and the `Transaction` that exposes its tables."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from sqlalchemy import Connection

from silkline.model.links import MAX_REDIRECTS, Link, State
from silkline.model.urls import Url
from silkline.stores.change_log import ChangeLog
from silkline.stores.check_table import CheckTable
from silkline.stores.click_log import ClickLog
from silkline.stores.cookie_table import CookieTable
from silkline.stores.crawl_row import CrawlRow, add_crawl, find_crawl
from silkline.stores.database import Database
from silkline.stores.database_errors import TransactionInterrupted
from silkline.stores.edge_table import EdgeTable
from silkline.stores.example_table import ExampleTable
from silkline.stores.fingerprint_index import FingerprintIndex
from silkline.stores.lease_table import LeaseTable
from silkline.stores.link_scans import LinkScans
from silkline.stores.link_table import LinkTable
from silkline.stores.outbox import Outbox
from silkline.stores.page_table import PageTable
from silkline.stores.pattern_stats_table import HeldLinks, PatternStatsTable
from silkline.stores.proximity_table import ProximityTable
from silkline.stores.rank_table import RankTable
from silkline.stores.rate_clocks import RateClocks
from silkline.stores.rendering_table import RenderingTable
from silkline.stores.report_queries import Reports
from silkline.stores.robots_table import RobotsTable
from silkline.stores.sample_log import SampleLog
from silkline.stores.search.server_index import SearchServer
from silkline.stores.site_table import SiteTable
from silkline.stores.unsettled_table import UnsettledTable
from silkline.stores.versions import migrate, stored_revision

if TYPE_CHECKING:
    from silkline.stores.audience_table import AudienceTable
    from silkline.stores.catalogue import Catalogue
    from silkline.stores.rating_table import RatingTable
    from silkline.stores.usage_log import UsageLog

_Result = TypeVar("_Result")


class Transaction:
    """The tables of one crawl, at one moment on the database's clock.

    Lock order. On SQLite one transaction writes at a time. On PostgreSQL there are three kinds of writer:

    - Leasing locks sites and links, and skips any that are locked. A site's row guards its pace and its schedule.
    - Committing and settling lock no site: they change drafts of the sites, which are stored as deltas. They lock the
      links that they change. Settling also holds an advisory lock, which guards the pages, the duplicate index, the
      pattern statistics and the change rates, and then the crawl's row, which orders export cursors.
    - Rare work, such as an edit or a command, waits for its locks, in this order:

    1. The crawl's advisory lock, for long work: `Store.write(exclusive=True)`.
    2. Workers' rows, then the leases being released: `leases.remove_worker`, `leases.release`.
    3. Sites, sorted by key and in one call where possible: `sites.open`.
    4. Links, sorted by id; new ones sorted by identity. `links.apply` drops a change of state that comes too late.
    5. The crawl's row.

    A transaction that locks links in several statements can meet a deadlock. PostgreSQL then breaks it, and
    `Store.with_retries` repeats the transaction.
    """

    def __init__(self, store: Store, connection: Connection, crawl: int, *, drafts: bool = False) -> None:
        self.now = now = store.database.now(connection)
        self.began = time.monotonic()  # the same moment on this process's clock
        self.crawl = CrawlRow(connection, crawl)
        self.sites = SiteTable(connection, crawl, now, as_drafts=drafts)
        self.links = LinkTable(connection, crawl, now, self.sites, defers_attributes=drafts)
        self.link_scans = LinkScans(connection, crawl, self.sites)
        self.held = HeldLinks(connection, crawl, now, self.sites)
        self.pattern_stats = PatternStatsTable(connection, crawl)
        self.edges = EdgeTable(connection)
        self.pages = PageTable(connection, crawl, now, store.search)
        self.unsettled = UnsettledTable(connection, crawl)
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
        self._database, self._connection, self._crawl = store.database, connection, crawl

    @property
    def elapsed(self) -> float:
        """The seconds that have passed since `now`."""
        return time.monotonic() - self.began

    def try_lock(self, purpose: str) -> bool:
        """Take the crawl's advisory lock for `purpose`, unless another transaction has it."""
        return self._database.try_lock(self._connection, purpose, self._crawl)

    def link_behind_redirects(self, url: Url) -> Link | None:
        """Follow stored redirects from `url` and return the final link, or None if it is unknown or they never end."""
        for _ in range(MAX_REDIRECTS + 1):
            link = self.links.by_url([url]).get(url.key)
            if not (link and link.state is State.REDIRECTED and (edges := self.edges.outgoing([link.id])[link.id])):
                return link
            url = edges[0].url
        return None

    @cached_property
    def usage(self) -> UsageLog:
        from silkline.stores.usage_log import UsageLog

        return UsageLog(self._connection, self._crawl)

    @cached_property
    def audiences(self) -> AudienceTable:
        from silkline.stores.audience_table import AudienceTable

        return AudienceTable(self._connection, self._crawl)

    @cached_property
    def ratings(self) -> RatingTable:
        from silkline.stores.rating_table import RatingTable

        return RatingTable(self._connection, self._crawl)

    @cached_property
    def catalogue(self) -> Catalogue:
        from silkline.stores.catalogue import Catalogue

        return Catalogue(self._connection, self._crawl)


class Store:
    """One crawl in a database, with its search server if it has one. `crawl` is the crawl's id."""

    def __init__(self, database: Database, crawl: int, search: SearchServer | None = None) -> None:
        self.database = database
        self.crawl = crawl
        self.search = search
        self.outage: TransactionInterrupted | None = None  # set while `with_retries` is waiting for the database

    @classmethod
    def open(cls, database: Database, name: str, search: SearchServer | None = None) -> Store:
        """Open the named crawl, creating or upgrading the tables and adding the crawl as needed."""
        migrate(database)
        with database.write() as connection:
            return cls(database, add_crawl(connection, name), search)

    @classmethod
    def find(cls, database: Database, name: str, search: SearchServer | None = None) -> Store | None:
        """Open the named crawl, or return None if it has never run."""
        if stored_revision(database) is None:
            return None
        migrate(database)
        with database.read() as connection:
            crawl = find_crawl(connection, name)
        return None if crawl is None else cls(database, crawl, search)

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        with self.database.read() as connection:
            yield Transaction(self, connection, self.crawl)

    @contextmanager
    def write(
        self, *, exclusive: bool = False, may_pause: bool = False, pipelined: bool = False, drafts: bool = False
    ) -> Iterator[Transaction]:
        """Open a write transaction, and commit it unless the block raises.

        A crawl's `exclusive` transactions run one at a time. These, and those with `may_pause`, may stay idle for long.
        On PostgreSQL, a `pipelined` one raises a write's error late, and one with `drafts` also locks no site.
        """
        with self.database.write(pipelined=(pipelined or drafts) and not may_pause) as connection:
            if exclusive:
                self.database.lock_exclusively(connection, self.crawl)
            elif may_pause:
                self.database.disable_idle_timeout(connection)
            transaction = Transaction(self, connection, self.crawl, drafts=drafts and not self.database.embedded)
            yield transaction
            transaction.links.save()
            transaction.sites.save()
            transaction.pattern_stats.save()

    def with_retries(self, work: Callable[[], _Result]) -> _Result:
        """Call `work`, retrying after deadlocks and lost connections. `work` must be safe to run twice."""
        began, delay = time.monotonic(), 0.01
        while True:
            try:
                result = work()
            except TransactionInterrupted as error:
                if time.monotonic() - began > self.database.retry_timeout or self.database.is_locked_out:
                    raise
                self.outage = error
                time.sleep(delay)
                delay = min(2 * delay, 0.5)
            else:
                self.outage = None
                return result

    def close(self) -> None:
        self.database.close()
        if self.search:
            self.search.close()
