"""The statements of a running crawl use indexes."""

import sqlite3

from sqlalchemy import event

from tests.simulation import redirect
from tests.support.local_web import article, link_list, paragraphs


def test_no_statement_of_a_running_crawl_scans_a_large_table(sqlite_sim):
    sim, statements = sqlite_sim, {}
    sim.web = {
        "/": ["/a", "/b", "http://b.test/", "/part", "/whole", "/copy?x=1", "/0"],
        "/a": redirect("/a?"),
        "/b": ["/"],
    }
    sim.web |= {"/part": article("Part", paragraphs("x", 3)), "/whole": article("Whole", paragraphs("x", 9))}
    sim.web |= {
        "/copy?x=1": sim.web["/whole"],
        **{f"/{n}": article("Same", after=link_list(f"/{n + 1}")) for n in range(60)},
    }
    sim.restart(limits={"rate": "100/s"})

    @event.listens_for(sim.database._engine, "before_cursor_execute")
    def note(connection, cursor, statement, parameters, context, many):
        if "sum(queues.harvested)" not in statement:  # the dashboard's samples, which get rarer with more sites
            statements[statement] = parameters[0] if many else parameters

    sim.check_counts = lambda: None
    sim.run()
    with sqlite3.connect(sim.database.label) as connection:
        plans = [
            (row[3], sql)
            for sql, given in statements.items()
            for row in connection.execute(f"EXPLAIN QUERY PLAN {sql}", given)
        ]
    large = [
        (plan, sql)
        for plan, sql in plans
        if plan.split()[1]
        in (
            "links",
            "edges",
            "pages",
            "queues",
            "sites",
            "cookies",
            "fingerprints",
            "fingerprint_keys",
            "phrases",
            "pattern_stats",
        )
    ]
    assert len(large) > 10
    whole_crawl = ("(crawl_id=?)", "AUTOMATIC")
    assert [
        (plan, sql) for plan, sql in large if plan.startswith("SCAN") or any(map(plan.__contains__, whole_crawl))
    ] == []
