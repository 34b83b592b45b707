"""One crawl's view of the link store."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection

from silkline.errors import StoreError
from silkline.stores.cookies import CookieTable
from silkline.stores.crawls import CrawlRow, add_crawl, find_crawl
from silkline.stores.database import Database
from silkline.stores.edges import EdgeTable
from silkline.stores.leases import LeaseTable
from silkline.stores.links import LinkTable
from silkline.stores.pages import PageTable
from silkline.stores.rate_clocks import RateClocks
from silkline.stores.reports import Reports
from silkline.stores.robots_files import RobotsTable
from silkline.stores.sites import SiteBook
from silkline.stores.versions import bring_up_to_date, stored_revision

FILE_NAME = "crawl.db"


class Transaction:
    """The tables, as of one moment on the database's clock."""

    def __init__(self, connection: Connection, crawl: int, now: float) -> None:
        self.now = now
        self.began = time.monotonic()  # the same moment on this process's clock
        self.crawl = CrawlRow(connection, crawl)
        self.sites = SiteBook(connection, crawl)
        self.links = LinkTable(connection, crawl, now, self.sites)
        self.edges = EdgeTable(connection)
        self.pages = PageTable(connection, crawl, now)
        self.leases = LeaseTable(connection, crawl)
        self.robots = RobotsTable(connection)
        self.cookies = CookieTable(connection, crawl)
        self.rates = RateClocks(connection, crawl, now)
        self.reports = Reports(connection, crawl)


class Store:
    def __init__(self, database: Database, crawl: int) -> None:
        self.database = database
        self._crawl = crawl

    @classmethod
    def open(cls, database: Database, name: str) -> "Store":
        """Makes the store, and the crawl in it, where they are missing."""
        bring_up_to_date(database)
        with database.write() as connection:
            return cls(database, add_crawl(connection, name))

    @classmethod
    def find(cls, database: Database, name: str) -> "Store | None":
        """None if this crawl has never run."""
        if stored_revision(database) is None:
            return None
        bring_up_to_date(database)
        with database.read() as connection:
            crawl = find_crawl(connection, name)
        return None if crawl is None else cls(database, crawl)

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        with self.database.read() as connection:
            yield Transaction(connection, self._crawl, self.database.now(connection))

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        with self.database.write() as connection:
            transaction = Transaction(connection, self._crawl, self.database.now(connection))
            yield transaction
            transaction.sites.save()


def open_in_folder(folder: Path, name: str) -> Store:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StoreError(f"The store's folder {folder} cannot be made: {error.strerror}.") from None
    return Store.open(Database.in_file(folder / FILE_NAME), name)


def find_in_folder(folder: Path, name: str) -> Store | None:
    return Store.find(Database.in_file(folder / FILE_NAME), name) if (folder / FILE_NAME).exists() else None
