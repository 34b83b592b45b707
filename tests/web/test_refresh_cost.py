"""A refresh of the dashboard stays cheap on a large crawl."""

import re
import sqlite3
from contextlib import closing
from functools import partialmethod

from sqlalchemy import Engine, event

from silkline.web import memo
from tests.support.dashboard_client import Dashboard
from tests.web.crawls import crawl_a_site


def test_a_refresh_scans_no_large_table(sqlite_sim, monkeypatch):
    monkeypatch.setattr(memo.Memo, "__init__", partialmethod(memo.Memo.__init__, clock=lambda: sqlite_sim.now))
    statements = []

    def note(connection, cursor, statement, parameters, *_):
        statements.append((statement, parameters))

    with Dashboard(crawl_a_site(sqlite_sim)) as dashboard:
        dashboard.page("/")
        sqlite_sim.now += 3600
        event.listen(Engine, "before_cursor_execute", note)
        try:
            for each in ("/metrics", "/", "/sites"):
                dashboard.page(each)
        finally:
            event.remove(Engine, "before_cursor_execute", note)
    with closing(sqlite3.connect(sqlite_sim.folder / "crawl.db")) as database:
        selects = [(statement, values) for statement, values in statements if statement.startswith("SELECT")]
        plans = {row[3] for text, values in selects for row in database.execute(f"EXPLAIN QUERY PLAN {text}", values)}
    large_table = re.compile(r"\w+ (links|pages|edges|pattern_stats|fingerprints|checks|changes)")
    large = set(filter(large_table.match, plans))
    assert large == {  # the newest few pages, and their URLs
        "SEARCH pages USING INDEX pages_cursor (crawl_id=?)",
        "SEARCH pages USING COVERING INDEX pages_cursor (crawl_id=?)",
        "SEARCH links USING INTEGER PRIMARY KEY (rowid=?)",
    }


def test_a_result_is_cached_for_a_multiple_of_its_cost_and_until_its_version_changes():
    now, began = [0.0], []

    def work():
        began.append(now[0])
        now[0] += 2

    kept = memo.Memo(100, clock=lambda: now[0])
    for now[0], version in [(0, "a"), (10, "b"), (211, "c"), (213, "c"), (9000, "c"), (9001, "d")]:
        kept.get(work, version)
    assert began == [0, 10, 213, 9001]
