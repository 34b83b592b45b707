"""The dashboard's page and API for visits."""

import pytest

from tests.support.access_logs import SITE, crawl_owl_pages, import_lines, link_id, session_lines, use_small_batches
from tests.support.dashboard_client import Dashboard


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    use_small_batches(monkeypatch)


@pytest.fixture
def crawled(sqlite_sim):
    return crawl_owl_pages(sqlite_sim)


def test_the_visits_page_shows_queries_and_sessions_and_takes_labels(crawled):
    with crawled.store.write() as transaction:
        for query, hits in [("Owls", 3), ("owls", 3), ("<i>zebra", 0), ("night", 3)]:
            transaction.clicks.add_query(query, hits)
        transaction.clicks.add_click("Owls", link_id(transaction, "/a"), 1)
    with Dashboard(crawled.crawl_file.path) as dashboard:
        assert "No sessions yet" in dashboard.page("/visits")
    import_lines(crawled, session_lines(1, 0, "/", "/a", "/<i>"))
    with Dashboard(crawled.crawl_file.path) as dashboard:
        found = dashboard.api("visits")
        assert [(each["searches"], each["clicks"]) for each in found["queries"]] == [(2, 1), (1, 0), (1, 0)]
        assert [each["query"] for each in found["fruitless_queries"]] == ["<i>zebra", "night"]
        assert found["pages"][0]["next"] == [{"url": SITE + "/a", "chance": 1}]
        given = {"session": found["latest"][0]["id"], "label": '"><i>\x1b'}
        assert dashboard.ask("/visits/label", given).status == 303
        assert dashboard.api("visits")["latest"][0]["label"] == '"><i>'
        assert "<i>" not in dashboard.page("/visits")
        assert dashboard.ask("/api/visits/label", given | {"session": "none"}).status == 400
