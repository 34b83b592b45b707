"""Stored pages and their cursors, and stores that cannot be used."""

import sqlite3
from dataclasses import replace
from pathlib import Path

import pytest
from sqlalchemy import text

from silkline.errors import StoreError
from silkline.model.fetches import Outcome
from silkline.model.links import State
from silkline.stores import versions
from silkline.stores.database import Database
from silkline.stores.page_table import NewPage
from silkline.stores.store import Store
from tests.simulation import page_at


@pytest.fixture
def sqlite_database(tmp_path):
    database = Database.in_file(tmp_path / "embedded.db")
    yield database
    database.close()


def test_a_page_comes_back_as_it_went_in(sim):
    [lease] = sim.restart().lease()
    page = page_at(lease.url, title="'; -- 新", fields={"a": None, "b": "é"}, body=bytes(range(256)), labels=["empty"])
    sim.answer([lease], outcome=Outcome(State.STORED, "", page=page))
    assert [stored.page for stored in sim.stored()] == [page]


def test_a_changed_page_gets_a_later_cursor(sim):
    sim.web = {"/": ["/a"]}
    sim.restart().run()
    first, last = sim.stored()
    with sim.store.write() as transaction:
        transaction.pages.save([NewPage(first.link.id, replace(first.page, text="new"), None)])
    assert [stored.page.text for stored in sim.stored(after=last.cursor)] == ["new"]


def test_a_page_that_gains_a_label_is_gone_in_an_incremental_export(sim):
    sim.restart().run()
    [first] = sim.stored()
    with sim.store.write() as transaction:
        transaction.pages.save([NewPage(first.link.id, replace(first.page, labels=["empty"]), None)])
        since_start, since_first = (
            list(transaction.pages.after(n, include_hidden=False, bodies=False)) for n in (0, first.cursor)
        )
    assert (since_start, [each.record(include_hidden=False)["gone"] for each in since_first]) == ([], [True])


def test_a_newer_store_is_refused_and_not_touched(sqlite_database):
    Store.open(sqlite_database, "crawl")
    with sqlite_database.write() as connection:
        connection.execute(text(f"UPDATE {versions.VERSION_TABLE} SET version_num = '9999'"))
    sqlite_database.close()
    before = Path(sqlite_database.label).read_bytes()
    for attempt in (Store.open, Store.find):
        with pytest.raises(StoreError, match="made by a newer silkline"):
            attempt(sqlite_database, "crawl")
    sqlite_database.close()
    assert Path(sqlite_database.label).read_bytes() == before


def test_a_file_that_is_no_store_is_refused_and_not_touched(sqlite_database):
    Path(sqlite_database.label).write_text("my notes " * 100)
    with pytest.raises(StoreError, match="not an SQLite file"):
        Store.open(sqlite_database, "crawl")
    assert Path(sqlite_database.label).read_text() == "my notes " * 100


def test_a_locked_store_says_so_and_can_still_be_read(sqlite_database):
    store = Store.open(sqlite_database, "crawl")
    other = sqlite3.connect(sqlite_database.label, isolation_level=None)
    other.execute("BEGIN IMMEDIATE")
    sqlite_database.retry_timeout = 0
    with pytest.raises(StoreError, match="locked by another program"), store.write():
        pass
    with store.read() as transaction:
        assert transaction.pages.last_cursor() == 0
    other.close()


def test_a_full_disk_says_so(sqlite_database):
    Store.open(sqlite_database, "crawl")

    def fill():
        with sqlite_database.write() as connection:
            connection.exec_driver_sql("PRAGMA max_page_count = 1")
            connection.exec_driver_sql("CREATE TABLE filler AS SELECT zeroblob(1000000)")

    with pytest.raises(StoreError, match="the disk is full"):
        fill()
