"""The dashboard's answers to malformed requests."""

from contextlib import closing

import pytest

from silkline.stores.database import Database
from tests.simulation import Simulation
from tests.support.dashboard_client import Dashboard
from tests.web.crawls import A, crawl_a_site

JSON, FORM = ({"Content-Type": f"application/{each}"} for each in ("json", "x-www-form-urlencoded"))


class TestBadInput:
    @pytest.fixture(scope="class")
    @staticmethod
    def dashboard(tmp_path_factory):
        folder = tmp_path_factory.mktemp("dashboard")
        with (
            closing(Database.in_file(folder / "crawl.db")) as database,
            Dashboard(crawl_a_site(Simulation(database, folder))) as dashboard,
        ):
            yield dashboard

    @pytest.mark.parametrize(
        ("name", "query", "cause"),
        [
            ("url", {}, "url is missing"),
            ("url", {"url": "javascript:alert(1)"}, "not a valid http or https URL"),
            ("url", {"url": A + "/x" * 20_000}, "longer than 32,768"),
            ("history", {"span": "1y"}, "span must be one of"),
            ("search", {"q": "a", "limit": 101}, "limit must be a whole number from 1 to 100"),
            ("sites", {"offset": "²"}, "offset must be"),
            ("sites", {"troubled": "yes"}, "true or false"),
            ("rules", {"url": A, "anchor": "Next"}, "the page that holds the link"),
            ("label", {"body": {"url": A, "relevant": True}}, "no topic"),
            ("label", {"body": {"url": [A], "relevant": True}}, "url must be text"),
            ("label", {"body": "[" * 100_000, "headers": JSON}, "JSON object"),
            ("label", {"body": b"url=\xff", "headers": FORM}, "JSON object"),
            ("click", {"body": {"q": "\ud800", "url": A}}, "position must be"),
        ],
    )
    def test_the_api_names_what_is_wrong(self, dashboard, name, query, cause):
        assert cause in dashboard.api(name, 400, **query)["error"]

    def test_any_text_can_be_searched_for(self, dashboard):
        assert all(dashboard.page("/search", q=q) for q in ("\0", '"', "-", "OR", "x" * 5000, "site:", b"\xff"))
        assert dashboard.api("sites", name="\0")["sites"]

    def test_a_page_names_a_malformed_url(self, dashboard):
        assert "is not a URL" in dashboard.page("/url", 400, url="two words")

    def test_a_path_outside_the_routes_and_the_static_folder_is_not_found(self, dashboard):
        assert dashboard.ask("/static/../application.py").status == dashboard.ask("/api/nothing").status == 404

    def test_a_wrong_method_is_refused(self, dashboard):
        assert dashboard.ask("/label").status == 405

    def test_an_oversized_body_is_refused(self, dashboard):
        assert dashboard.ask("/api/label", body={"url": "x" * 300_000}).status == 413
