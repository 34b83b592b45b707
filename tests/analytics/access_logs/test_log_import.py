"""Importing access logs into the store, and the sessions that result."""

import itertools
from collections import Counter
from random import Random

import pytest
from sqlalchemy import select

from silkline.analytics.access_logs.readership import VisitReport
from silkline.model.sessions import printed_id
from silkline.stores.database import Database
from silkline.stores.store import Store
from silkline.stores.tables import logged_urls, views
from silkline.stores.transfer import copy_crawl
from tests.simulation import redirect
from tests.support.access_logs import SITE, START, import_lines, link_id, log_line, session_lines, use_small_batches


def session_paths(store):
    return sorted([url.removeprefix(SITE) for url in each["urls"]] for each in VisitReport(store).sessions())


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    use_small_batches(monkeypatch)


class TestAnImportedLog:
    @pytest.fixture(scope="class")
    @staticmethod
    def log(class_sim):
        """The simulation, the lines of the log, and the counts that importing them returned."""
        sim = class_sim
        sim.web = {"/": ["/a", "/old", "/b?x=1"], "/old": redirect("/older"), "/older": redirect("/new")}
        sim.restart().run()
        lines = [
            *session_lines(1, 0, "/", "/", "/old", "/new", "/unknown?email=ann", "/a?from=ann", "/b?x=1"),
            *session_lines(2, 0, "/", "/a", pause=1800),
            *session_lines(2, 3601, "/a", "/"),
            *(log_line(3 + n, n, "/a", more=f' "n={n}; sid=secret"') for n in range(2)),
            log_line(5, 0, "/robots.txt", 404),
            *session_lines(5, 1, "/", "/a"),
            log_line(1, 5, "/new", agent="Another browser"),
        ]
        Random(1).shuffle(lines)
        with pytest.MonkeyPatch.context() as patch:
            use_small_batches(patch)
            return sim, lines, import_lines(sim, [*lines, "a line cut sho"])

    def test_its_lines_are_counted_by_kind(self, log):
        _, _, counts = log
        assert counts == Counter(lines=18, views=16, new=16, with_cookie=2, robots=1, bad=1)

    def test_its_views_are_grouped_into_sessions(self, log):
        sim, _, _ = log
        assert session_paths(sim.store) == [
            ["/", "/a"],
            ["/", "/new", "/unknown", "/a", "/b?x=1"],
            ["/a"],
            ["/a", "/"],
            ["/new"],
        ]

    def test_urls_that_the_crawl_does_not_know_are_listed(self, log):
        sim, _, _ = log
        assert VisitReport(sim.store).unknown_urls() == [{"url": SITE + "/unknown", "sessions": 1}]

    def test_a_visitor_is_found_by_cookie_or_by_printed_id(self, log):
        sim, _, _ = log
        with sim.store.read() as transaction:
            [visitor] = {transaction.usage.visitor_id(text) for text in ("secret", "sid=secret")}
            assert transaction.usage.visitor_id(printed_id(visitor)) == visitor
            assert (visitor, START, [link_id(transaction, "/a")]) in list(transaction.usage.sessions())

    def test_no_personal_data_is_stored(self, log):
        sim, _, _ = log
        with sim.database.read() as connection:
            kept = str([connection.execute(select(table)).all() for table in (views, logged_urls)])
        assert not any(private in kept for private in ("ann", "secret", "db8", "Mozilla"))

    def test_its_sessions_survive_a_migration_and_are_not_imported_twice(self, log, monkeypatch):
        sim, lines, _ = log
        copy = Store.open(Database.in_file(sim.folder / "copy.db"), "crawl")
        copy_crawl(sim.store, copy, lambda table, count: None)
        assert list(VisitReport(copy).sessions()) == list(VisitReport(sim.store).sessions())
        monkeypatch.setattr(sim, "store", copy)
        assert import_lines(sim, lines)["new"] == 0
        copy.close()


def test_rotated_and_overlapping_files_count_once_in_any_order(sim):
    lines = [
        *session_lines(1, 0, "/1"),
        *session_lines(1, 9, "/2", "/3", "/2", "/4", "/5", "/6", pause=0),
        *session_lines(1, 20, "/7"),
    ]
    for number, files in enumerate([*itertools.permutations([lines[:4], lines[4:], lines]), [lines[4:], lines[:4]]]):
        sim.store = Store.open(sim.database, f"order{number}")
        assert sum(import_lines(sim, file)["new"] for file in files) == len(lines)
        assert session_paths(sim.store) == [["/1", "/2", "/3", "/2", "/4", "/5", "/6", "/7"]]


def test_importing_again_corrects_the_site_and_the_cookie(sim):
    sim.restart()
    lines = [log_line(n, n, f"/{n}", more=' "me=ann; theme=dark"') for n in range(2)]
    import_lines(sim, lines, site="https://wrong.test")
    assert len(session_paths(sim.store)) == 2
    with sim.store.read() as transaction:
        version = transaction.catalogue.version()
    assert import_lines(sim, lines, cookie="me")["new"] == 0
    assert session_paths(sim.store) == [["/0", "/1"]]
    with sim.store.read() as transaction:
        assert transaction.catalogue.version() != version  # or the dashboard would not fit again
