"""Visits and clicks make a page's revisits more frequent."""

import pytest
from sqlalchemy import select

from silkline.analytics.access_logs.demand import update_demand
from silkline.stores.tables import checks, links
from tests.support.access_logs import SITE, import_lines, link_id, log_line, use_small_batches
from tests.support.local_web import article, link_list, paragraphs
from tests.support.watching import watch


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    use_small_batches(monkeypatch)


def test_pages_that_are_visited_or_clicked_are_checked_more_often(sim):
    paths = [f"/{n}" for n in range(8)]
    sim.web = {"/": link_list(*paths)} | {path: article(path, paragraphs(path, 4)) for path in paths}
    sim.restart(watch=True, recrawl={"min": "1s", "max": "1d", "budget": "1/s"})
    watch(sim, 27)

    def speed_ups():
        waits = select(links.c.url, checks.c.due_at - checks.c.visited_at).join(checks, checks.c.link_id == links.c.id)
        with sim.database.read() as connection:
            waits = dict(connection.execute(waits).all())
        return [waits[SITE + "/5"] / waits[SITE + path] for path in ("/0", "/7")]

    before = speed_ups()
    import_lines(sim, [log_line(n, n, path) for n in range(60) for path in paths[: 1 if n else 8]])
    with sim.store.write() as transaction:
        for _ in range(60):
            transaction.clicks.add_click("seven", link_id(transaction, "/7"), 1)
    assert update_demand(sim.store) == 8
    sim.beat()
    assert all(now > 1.5 * then for now, then in zip(speed_ups(), before, strict=True))
