"""Rebuilding and sharing the search file."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from silkline.reports.searching import Searcher
from silkline.stores.database import Database
from silkline.stores.search import feed, file_writing, index_file
from silkline.stores.store import Store
from silkline.stores.transfer import copy_crawl
from tests.simulation import Simulation
from tests.support.searching import ALWAYS_DUE, HOME, crawl_badger_pages, found_paths, html, link_id, search


def test_the_file_is_made_again_when_it_is_missing_damaged_or_outdated(sqlite_sim, monkeypatch):
    monkeypatch.setattr(feed, "PAGES_PER_BATCH", 2)
    file = crawl_badger_pages(sqlite_sim, 5)
    before = search(sqlite_sim, "badger")
    assert before.total == 5
    for spoil in (file.unlink, lambda: file.write_bytes(b"junk" * 999), lambda: file.write_bytes(b"")):
        spoil()
        assert search(sqlite_sim, "badger") == before
    monkeypatch.setattr(index_file, "VERSION", index_file.VERSION + 1)
    assert search(sqlite_sim, "badger") == before


def test_the_file_follows_a_store_that_is_migrated_or_begun_afresh(sqlite_sim, tmp_path):
    crawl_badger_pages(sqlite_sim, 3)
    before = found_paths(sqlite_sim, "badger")
    other = Simulation(Database.in_file(tmp_path / "other"), tmp_path)
    other.now += 1
    other.otherwise = lambda path: html(path, "stoat")
    other.restart(seeds=[f"{HOME}/{n}" for n in range(5)]).run()
    assert (found_paths(other, "badger"), len(found_paths(other, "stoat"))) == ([], 5)
    assert found_paths(sqlite_sim, "badger") == before
    shared = Simulation(Database.in_file(tmp_path / "shared"), tmp_path)
    shared.join(name="earlier")  # its links have the first ids
    copy = Store.open(shared.database, "crawl")
    copy_crawl(sqlite_sim.store, copy, lambda table, rows: None)
    sqlite_sim.store = copy
    assert [hit.link_id for hit in search(sqlite_sim, "badger").hits] == [link_id(sqlite_sim, url) for url in before]


def test_old_versions_do_not_pile_up(sqlite_sim, monkeypatch):
    monkeypatch.setattr(file_writing, "_MIN_DEAD_TO_REBUILD", 1)
    file = crawl_badger_pages(sqlite_sim, 1, recrawl=ALWAYS_DUE)
    for version in range(8):
        sqlite_sim.web["/0"] = html(version, f"edition{version}")
        sqlite_sim.now += 7200
        sqlite_sim.restart(seeds=[f"{HOME}/0"], recrawl=ALWAYS_DUE).run()
        assert (found_paths(sqlite_sim, f"edition{version}"), found_paths(sqlite_sim, f"edition{version - 1}")) == (
            ["/0"],
            [],
        )
    with closing(sqlite3.connect(file)) as connection:
        assert connection.execute("SELECT count(*) FROM body_docsize").fetchone()[0] <= 3


def test_threads_share_the_indexing(sqlite_sim, monkeypatch):
    monkeypatch.setattr(feed, "PAGES_PER_BATCH", 3)
    crawl_badger_pages(sqlite_sim, 30)
    with closing(Searcher(sqlite_sim.crawl_file, sqlite_sim.store)) as searcher, ThreadPoolExecutor(6) as pool:
        results = list(pool.map(searcher.search, ["badger"] * 6))
    assert (results[0].total, results) == (30, results[:1] * 6)
