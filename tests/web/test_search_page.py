"""Searches and clicks on the dashboard."""

import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import select

from silkline.stores import tables
from tests.support.dashboard_client import Dashboard
from tests.support.product import wait_until
from tests.web.crawls import OWN_PAGE, A, crawl_a_site


def rows(sim, *columns):
    with sim.database.read() as connection:
        return [tuple(row) for row in connection.execute(select(*columns))]


class TestSearching:
    @pytest.fixture(scope="class")
    @staticmethod
    def dashboard(class_sim):
        with Dashboard(crawl_a_site(class_sim)) as dashboard:
            yield dashboard

    def test_a_query_is_recorded_once_and_only_from_the_dashboards_own_pages(self, dashboard, class_sim):
        sim = class_sim
        first, second = dashboard.api("search", q="herring"), dashboard.api("search", q="herring", offset=10)
        assert [hit["position"] for hit in first["hits"] + second["hits"]] == list(range(1, 13))
        elsewhere = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
        assert "<mark>" in dashboard.page("/search", q="reef", headers=elsewhere)
        wait_until(lambda: rows(sim, tables.queries.c.query, tables.queries.c.hits) == [("herring", 12)])

    def test_a_click_is_recorded_and_leads_only_to_a_stored_page(self, dashboard, class_sim):
        sim, elsewhere = class_sim, {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}

        def click(url, headers):
            reply = dashboard.ask("/click", headers=headers, q="herring", url=url, position=3)
            return reply.status, reply.headers.get("Location", "").partition("?")[0]

        assert click("http://b.test/", OWN_PAGE) == click(A + "/ads/1", OWN_PAGE) == (404, "")
        assert click(A + "/n/1", elsewhere) == click("http://b.test/", {}) == (303, "/url")
        assert click(A + "/n/1?utm_source=x", OWN_PAGE) == (303, A + "/n/1")
        assert click(A + "/n/1", {"Referer": dashboard.url + "/search"}) == (303, A + "/n/1")
        assert dashboard.api("click", body={"q": "herring", "url": A + "/n/1", "position": 3}) == {"url": A + "/n/1"}
        wait_until(lambda: rows(sim, tables.clicks.c.query, tables.clicks.c.position) == [("herring", 3)] * 3)
        assert dashboard.api("url", url=A + "/n/1")["clicks"] == 3


def test_a_locked_store_stops_no_search(sqlite_sim):
    with Dashboard(crawl_a_site(sqlite_sim)) as dashboard:
        with closing(sqlite3.connect(sqlite_sim.folder / "crawl.db")) as other:
            other.execute("BEGIN IMMEDIATE")
            assert dashboard.api("search", q="reef")["total"] == 1
        wait_until(lambda: rows(sqlite_sim, tables.queries.c.query) == [("reef",)])
