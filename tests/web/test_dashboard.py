"""`silkline serve`: its pages and API on both databases, its history, its guard, and all of it in a browser."""

import re
import shutil
import signal
import sqlite3
import threading
import time
from base64 import b64encode
from contextlib import closing
from functools import partialmethod

import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import Engine, event, select, update

from silkline.cli.serve import serve_dashboard
from silkline.errors import SilklineError, UsageError
from silkline.model.fetches import Outcome
from silkline.model.links import State, Traffic
from silkline.schedulers.progress_samples import ProgressSampler
from silkline.stores import tables
from silkline.stores.database import Database
from silkline.stores.sample_log import ProgressSample
from silkline.web import guard, memo
from silkline.web.charts import brief, charts_of, round_ceiling
from silkline.web.history import steps_between
from tests.conftest import unavailable
from tests.simulation import Simulation, redirect
from tests.support.dashboard_client import Dashboard
from tests.support.local_web import Answer, article, linking, page, paragraphs
from tests.support.product import wait_until

A = "http://a.test"
TOKEN = "a-token-for-these-tests"
MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"
AS_TEXT = MARKUP.replace("<", "&lt;")
OWN_PAGE = {"Sec-Fetch-Site": "same-origin"}


@pytest.fixture
def always_fresh(monkeypatch):
    monkeypatch.setattr(memo.Memo, "get", lambda self, work, version=None: work())


def store_of(sim):
    return {"links": "sqlite:///crawl.db" if sim.database.embedded else sim.database.label}


def crawl_a_site(sim, *, with_trap=False, **options):
    story = [*paragraphs("story", 4), "The oysters are back on the reef."]
    sim.robots = b"User-agent: *\nDisallow: /private"
    sim.web = {
        "/": linking(
            "/story", "/copy", "/old", "/dead", "/ads/1", "/private", "/day/1", *(f"/n/{n}" for n in range(12))
        ),
        "/story": article(f"Oysters {AS_TEXT}", story),
        "/copy": article(f"Oysters {AS_TEXT}", story),
        "/private": Outcome(State.SKIPPED, "robots.txt disallows it"),
        "/old": redirect("/story"),
        "/dead": Outcome(State.FAILED, f"HTTP 404 {MARKUP}"),
        **{f"/n/{n}": article(f"Herring {n}") for n in range(12)},
    }
    if with_trap:
        sim.otherwise = lambda path: f'<title>Day</title><p>No events.<p><a href="/day/{int(path[5:]) + 1}">Next</a>'
    options = {"deny": ["/ads/"], "store": store_of(sim), **options}
    sim.restart(**options).run()
    sim.now += 10
    sim.frontier.leave()
    sim.frontier = None
    return sim.crawl_file.path


def rows(sim, *columns):
    with sim.database.read() as connection:
        return [tuple(row) for row in connection.execute(select(*columns))]


def metrics(dashboard):
    families = text_string_to_metric_families(dashboard.page("/metrics"))
    return {(each.name, *sorted(each.labels.values())): each.value for family in families for each in family.samples}


@pytest.mark.usefixtures("always_fresh")
class TestAFinishedCrawl:
    @pytest.fixture(scope="class")
    @staticmethod
    def dashboard(class_sim):
        with Dashboard(crawl_a_site(class_sim, with_trap=True, topic={"keywords": ["oysters"]})) as dashboard:
            yield dashboard

    def test_status_has_the_counts_reasons_traps_and_sites(self, dashboard, class_sim):
        sim = class_sim
        status, stored = dashboard.api("status"), len(sim.stored())
        assert (status["running"], status["states"]["stored"], status["states"]["failed"]) == (False, stored, 1)
        assert status["reasons"]["failed"] == [{"reason": f"HTTP 404 {MARKUP}", "links": 1, "example": A + "/dead"}]
        assert [(trap["site"], trap["held"]) for trap in status["traps"]] == [("a.test", 1)]
        assert [(site["site"], site["stored"], site["delay"]) for site in status["sites"]] == [("a.test", stored, 0)]
        assert status["latest_pages"][0]["url"] == sim.stored()[-1].page.url
        assert status["traffic"] == status["sites"][0]["traffic"]

    def test_the_history_adds_up_to_the_status(self, dashboard, class_sim):
        status, stored = dashboard.api("status"), len(class_sim.stored())
        steps = dashboard.api("history")["steps"]
        assert steps[-1]["states"] == status["states"]
        assert sum(step["pages_a_second"] * (step["to"] - step["from"]) for step in steps) == pytest.approx(
            stored, 0.01
        )

    def test_a_run_with_nothing_to_do_leaves_the_history_as_it_was(self, dashboard, class_sim):
        sim, steps = class_sim, dashboard.api("history")["steps"]
        sim.now += 60
        sim.restart(deny=["/ads/"], store=store_of(sim), topic={"keywords": ["oysters"]}).run()
        sim.frontier.leave()
        assert dashboard.api("history")["steps"] == steps, "a run with nothing to do hid the one before it"

    def test_the_metrics_agree_with_the_status_and_name_no_site(self, dashboard, class_sim):
        status, stored = dashboard.api("status"), len(class_sim.stored())
        found = metrics(dashboard)
        assert found["silkline_links", "crawl", "stored"] == stored
        assert found["silkline_fetches_total", "Coverage-GET", "crawl"] == status["traffic"]["Coverage-GET"] > stored
        assert "a.test" not in dashboard.page("/metrics")

    def test_a_urls_report_has_its_text_duplicates_and_redirect(self, dashboard):
        story, copy = (dashboard.api("url", url=A + path) for path in ("/story", "/copy"))
        assert "back on the reef" in story["page"]["text"]
        assert story["duplicates"] == [{"url": A + "/copy", "kind": "exact", "score": 1.0}]
        assert copy["explanation"]["duplicate_of"] == A + "/story"
        assert dashboard.api("url", url=A + "/old")["redirects_to"] == A + "/story"

    def test_a_label_on_a_redirect_goes_to_its_target(self, dashboard):
        assert dashboard.api("label", body={"url": A + "/old", "relevant": False})["url"] == A + "/story"
        story = dashboard.api("url", url=A + "/story")
        assert (story["labelled_relevant"], story["explanation"]["relevance"]) == (False, 0)

    def test_only_a_stored_page_can_be_labelled(self, dashboard):
        assert "not a stored page" in dashboard.api("label", 404, body={"url": A + "/dead", "relevant": True})["error"]

    def test_a_sites_markup_is_escaped_on_every_page(self, dashboard):
        paths = ("/", "/story", "/copy", "/old", "/dead", "/ads/1", "/private", "/day/2", f"/{MARKUP}")
        pages = [dashboard.page(each, url=A + path) for path in paths for each in ("/url", "/rules")]
        pages += [dashboard.page("/", span=span) for span in ("run", "10m", "1d", "30d")]
        pages += [dashboard.page("/search", q=q) for q in ("oysters", MARKUP)] + [dashboard.page("/sites", name=MARKUP)]
        assert not [html for html in pages if "<img src=x" in html or "<script>" in html]
        assert "&lt;img src=x" in dashboard.page("/")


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


def test_sites_are_filtered_and_paged_and_a_blocked_one_comes_first(sim):
    seeds = [f"http://s{n:02}.news.test/" for n in range(60)]
    sim.restart(seeds=[*seeds, "http://s59.news.test/2", "http://other.test/"], store=store_of(sim))
    with sim.database.write() as connection:
        connection.execute(
            update(tables.queues).where(tables.queues.c.site == "test.other").values(blocked_by="CAPTCHA")
        )
    with Dashboard(sim.crawl_file.path) as dashboard:

        def names(**query):
            found = dashboard.api("sites", **query)
            return [site["site"] for site in found["sites"]], found["more"]

        (first, more), (rest, no_more) = names(), names(offset=50)
        assert (first[:2], len({*first, *rest}), more, no_more) == (["other.test", "s59.news.test"], 61, True, False)
        assert names(troubled="true") == names(name="OTHER") == (["other.test"], False)
        assert names(name="s07.news.test") == (["s07.news.test"], False)
        assert names(name="%") == ([], False)
        assert dashboard.api("status")["site_counts"] == {"in_use": 61, "with_problem": 1, "paused": 1}


def test_a_killed_crawl_has_no_request_under_way(sqlite_sim, always_fresh):
    sqlite_sim.now = time.time() + 3600  # the dashboard goes by the real clock
    sqlite_sim.restart(store=store_of(sqlite_sim)).lease()
    with Dashboard(sqlite_sim.crawl_file.path) as dashboard:
        assert dashboard.api("sites")["sites"][0]["under_way"] == 1
        with sqlite_sim.database.write() as connection:
            connection.execute(update(tables.workers).values(heartbeat_at=0))
        status = dashboard.api("status")
        assert (status["running"], status["sites"][0]["under_way"]) == (False, 0)


@pytest.mark.slow
def test_it_outlives_a_restart_of_postgresql(postgres, tmp_path, always_fresh):
    with closing(Database.on_server(postgres.new_database())) as database:
        sim = Simulation(database, tmp_path)
        sim.restart(store=store_of(sim))
    with Dashboard(sim.crawl_file.path) as dashboard:
        assert dashboard.api("status")["has_run"]
        postgres.stop()
        try:
            assert all("cannot be reached" in dashboard.page(each, 503) for each in ("/", "/metrics"))
        finally:
            postgres.start()
        assert dashboard.api("status")["states"]["queued"] == 1


def test_a_page_shows_what_changed_in_it(sqlite_sim):
    sim, options = sqlite_sim, {"recrawl": {"min": "1h", "max": "1h"}}
    path = crawl_a_site(sim, **options)
    sim.web["/n/1"] = article("Herring 1", [*paragraphs("Herring 1", 3), f"They have left. {AS_TEXT}"])
    sim.now += 7200
    sim.restart(deny=["/ads/"], store=store_of(sim), **options).run()
    with Dashboard(path) as dashboard:
        assert [each["change"] for each in dashboard.api("url", url=A + "/n/1")["changes"]] == ["changed", "new"]
        assert '<ins dir="auto">They have left. &lt;img' in dashboard.page("/url", url=A + "/n/1")


@pytest.fixture
def path(sqlite_sim):
    """A crawl file that has never been crawled."""
    path = sqlite_sim.folder / "crawl.yaml"
    path.write_text(f"seeds: [{A}/]\nstore: {{links: 'sqlite:///crawl.db'}}")
    return path


@pytest.fixture
def dashboard(path, always_fresh):
    with Dashboard(path) as dashboard:
        yield dashboard


def test_before_the_first_crawl_every_page_works_and_no_store_is_made(sqlite_sim, path, dashboard):
    sim = sqlite_sim
    assert "Nothing has been fetched yet" in dashboard.page("/")
    assert all(dashboard.page(each, q="a", url=A) for each in ("/sites", "/search", "/url", "/rules"))
    assert metrics(dashboard)["silkline_links", "crawl", "stored"] == 0
    assert list(sim.folder.iterdir()) == [path]


def test_the_status_has_the_same_keys_before_and_after_the_first_crawl(sqlite_sim, dashboard):
    keys = dashboard.api("status").keys()
    crawl_a_site(sqlite_sim)
    assert dashboard.api("status").keys() == keys


def test_a_broken_crawl_file_is_reported_and_its_last_good_version_used(sqlite_sim, path, dashboard):
    good = crawl_a_site(sqlite_sim).read_text()
    assert not dashboard.api("rules", url=A + "/ads/2")["accepted"]
    for spoil in (lambda: path.write_text("seeds: *hunter2"), path.unlink):
        spoil()
        status = dashboard.api("status")
        assert (status["has_run"], "crawl.yaml" in status["file_problem"]) == (True, True)
        assert "hunter2" not in status["file_problem"]
        assert "its last good version is in use" in dashboard.page("/")
    path.write_text(good.replace("/ads/", "/offers/"))
    assert dashboard.api("rules", url=A + "/ads/2")["accepted"]
    assert dashboard.api("status")["file_problem"] is None


def test_an_edit_of_the_name_switches_to_that_crawl(sqlite_sim, path, dashboard):
    good = crawl_a_site(sqlite_sim).read_text()
    assert dashboard.api("status")["has_run"]
    path.write_text(good + "name: another\n")
    assert not dashboard.api("status")["has_run"]
    path.write_text(good)
    assert dashboard.api("status")["has_run"]


def test_a_store_that_is_deleted_damaged_and_made_again_is_followed(sqlite_sim, dashboard):
    sim = sqlite_sim
    crawl_a_site(sim)
    assert dashboard.api("status")["has_run"]
    sim.database.close()
    for file in sim.folder.glob("crawl.db*"):
        file.unlink()
    assert not dashboard.api("status")["has_run"]
    (sim.folder / "crawl.db").write_text("not a database, " * 100)
    assert all("is damaged" in dashboard.page(each, 503) for each in ("/", "/api/status", "/metrics"))
    (sim.folder / "crawl.db").unlink()
    sim.restart(store=store_of(sim))
    assert dashboard.api("status")["states"]["queued"] == 1


def test_the_rule_tester_gives_the_crawls_own_verdict(sqlite_sim):
    rules = [{"from": "test/$", "follow": "/(story|private|n/)", "kind": "detail"}, {"follow": "/ads/"}]
    filters = {"link_filters": [{"use": "anchor_text", "options": {"reject": ["log in"]}}]}
    with Dashboard(crawl_a_site(sqlite_sim, rules=rules, plugins=filters, limits={"depth": 1})) as dashboard:

        def verdict(path, **query):
            found = dashboard.api("rules", url=path if "//" in path else A + path, **query)
            return found["accepted"], found["reason"]

        for path in ("/ads/1", "/dead"):
            assert verdict(path, found_on=A) == (False, sqlite_sim.fate(path)[1])
        assert verdict("/") == (True, "a seed")
        assert verdict("http://b.test/story") == (False, "b.test is out of scope")
        assert verdict("/n/99") == (True, "rules[0] would follow a link to it from a page that matches 'test/$'")
        assert "link filter" in verdict("/n/99", found_on=A, anchor="Log in")[1]
        found = dashboard.api("rules", url=A + "/private", found_on=A + "/story")
        assert (found["accepted"], found["robots_allow"], found["state"]) == (False, False, "skipped")
        assert [(each["from_matches"], each["follow_matches"]) for each in found["rules"]] == [
            (False, True),
            (None, False),
        ]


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
        assert dashboard.ask("/static/../app.py").status == dashboard.ask("/api/nothing").status == 404

    def test_a_wrong_method_is_refused(self, dashboard):
        assert dashboard.ask("/label").status == 405

    def test_an_oversized_body_is_refused(self, dashboard):
        assert dashboard.ask("/api/label", body={"url": "x" * 300_000}).status == 413


def test_a_locked_store_stops_no_search(sqlite_sim):
    with Dashboard(crawl_a_site(sqlite_sim)) as dashboard:
        with closing(sqlite3.connect(sqlite_sim.folder / "crawl.db")) as other:
            other.execute("BEGIN IMMEDIATE")
            assert dashboard.api("search", q="reef")["total"] == 1
        wait_until(lambda: rows(sqlite_sim, tables.queries.c.query) == [("reef",)])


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
    large = {plan for plan in plans if re.search(r"^\w+ (links|pages|edges|tallies|fingerprints|checks|changes)", plan)}
    assert large == {  # the newest few pages, and their URLs
        "SEARCH pages USING INDEX pages_cursor (crawl_id=?)",
        "SEARCH pages USING COVERING INDEX pages_cursor (crawl_id=?)",
        "SEARCH links USING INTEGER PRIMARY KEY (rowid=?)",
    }


def test_an_answer_is_kept_for_a_multiple_of_its_cost_and_while_its_version_stands():
    now, began = [0.0], []

    def work():
        began.append(now[0])
        now[0] += 2

    kept = memo.Memo(100, clock=lambda: now[0])
    for now[0], version in [(0, "a"), (10, "b"), (211, "c"), (213, "c"), (9000, "c"), (9001, "d")]:
        kept.get(work, version)
    assert began == [0, 10, 213, 9001]


def test_old_samples_are_thinned_and_one_worker_takes_each(sim):
    sim.restart()
    began, samplers = sim.now, [ProgressSampler(sim.store), ProgressSampler(sim.store)]

    def sample_at(*offsets):
        with sim.store.write() as transaction:
            for transaction.now in (began + offset for offset in offsets):
                for sampler in samplers:
                    sampler.take(transaction)
                    transaction.now += 0.01
            return [int(sample.at - began) for sample in transaction.samples.since(0)]

    assert sample_at(0, 10, 20, 60, 70) == [0, 0, 10, 20, 60, 70]  # each worker's first, and then one of the two
    assert sample_at(3600, 3610) == [0, 60, 3600, 3610]
    assert sample_at(2 * 86_400) == [0, 3600, 2 * 86_400]
    assert sample_at(31 * 86_400) == [2 * 86_400, 31 * 86_400]


def test_samples_get_rarer_with_more_sites(sqlite_sim):
    sqlite_sim.restart()
    sampler = ProgressSampler(sqlite_sim.store)
    with sqlite_sim.store.write() as transaction:
        transaction.sites.open(f"test.s{n}" for n in range(8000))
        for _ in range(9):
            sampler.take(transaction)
            transaction.now += 1
        assert [sample.at - sqlite_sim.now for sample in transaction.samples.since(0)] == [0, 4, 8]


def sample(at, run, stored):
    states = dict.fromkeys(State, 0) | {"stored": stored}
    return ProgressSample(at, run, stored, 0.5, states, dict.fromkeys(Traffic, 0) | {"Update-CHK": stored}, None)


SAMPLES = [sample(*each) for each in [(0, 0, 0), (10, 0, 100), (30, 30, 40), (35, 30, 60), (40, 30, 60)]]


def test_rates_are_right_over_gaps_between_runs_and_after_an_edit():
    steps = steps_between(SAMPLES, 0, 40)
    assert [step["pages_a_second"] for step in steps] == [10, 0, 0, 2]
    assert [step["states"]["stored"] for step in steps] == [100, 100, 40, 60]


def test_fewer_than_two_samples_make_no_step():
    assert steps_between(SAMPLES[:1], 0, 40) == steps_between([], 0, 40) == []


def test_charts_have_ticks_lines_and_figures():
    charts = charts_of(steps_between(SAMPLES, 0, 40))
    assert charts["pages"].ticks == ["10", "5", "0"]
    assert charts["pages"].series[0].line == "M0.0,0.0 12.5,0.0 37.5,100.0 62.5,100.0 87.5,80.0 100.0,80.0"
    assert [(each.name, each.figure) for name in ("harvest", "traffic") for each in charts[name].series] == [
        ("overall", "50%"),
        ("Update-CHK", "100%"),
    ]


def test_axis_numbers_are_short_and_round():
    assert list(map(brief, [0, 0.00123, 0.5, 12.34, 999.9, 1_250_000])) == ["0", "0.0012", "0.5", "12.3", "1k", "1.25M"]
    assert list(map(round_ceiling, [0, 1, 7, 101])) == [2, 1, 8, 120]


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "dashboard.test", "localhost.test", "0", ""])
def test_any_address_but_loopback_needs_a_token(host):
    with pytest.raises(UsageError):
        guard.token_for(host, "")
    assert not host or guard.token_for(host, TOKEN + "\n") == TOKEN


def test_loopback_needs_no_token_and_a_weak_one_is_refused():
    assert {guard.token_for(host, None) for host in ("127.0.0.1", "127.9.9.9", "::1", "[::1]", "LOCALHOST")} == {None}
    with pytest.raises(UsageError, match="16 to"):
        guard.token_for("127.0.0.1", "secret")


@pytest.mark.parametrize(
    ("method", "headers", "allowed"),
    [
        ("GET", {"Host": "localhost:9000"}, True),
        ("GET", {"Host": "[::1]:8470"}, True),
        ("GET", {"Host": "rebound.test:8470"}, False),
        ("GET", {"Host": "127.0.0.1.rebound.test"}, False),
        ("GET", {"Host": "localhost:80@rebound.test"}, False),
        ("GET", {"Host": ""}, False),
        ("POST", {"Origin": "http://127.0.0.1:8470", **OWN_PAGE}, True),
        ("POST", {"Origin": "http://127.0.0.1:8000"}, False),
        ("POST", {"Origin": "null"}, False),
        ("POST", {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"}, False),
        ("GET", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, True),
        ("GET", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, False),
    ],
)
def test_host_and_origin_are_checked(method, headers, allowed):
    assert (guard.check_access(method, {"Host": "127.0.0.1:8470", **headers}, None) is None) == allowed


def test_with_a_token_nothing_is_given_without_it(project):
    with Dashboard(project.write(seeds=[A], name="private-name").file, TOKEN) as dashboard:
        basic = f"Basic {b64encode(f'anyone:{TOKEN}'.encode()).decode()}"
        for path in ("/", "/api/status", "/metrics", "/static/live.js"):
            for wrong in ("", "Bearer", f"Bearer {TOKEN}x", "Basic ?é", "Bearer é", TOKEN):
                reply = dashboard.ask(path, headers={"Authorization": wrong})
                assert (reply.status, "private-name" in reply.text) == (401, False)
            for right in (f"Bearer {TOKEN}", basic):
                reply = dashboard.ask(path, headers={"Authorization": right, "Host": "dashboard.test"})
                assert (reply.status, "default-src 'none'" in reply.headers["Content-Security-Policy"]) == (200, True)
        assert dashboard.ask("/label", "", {"Authorization": basic, "Origin": "http://b.test"}).status == 403


def test_a_port_that_is_taken_is_named(project):
    with Dashboard(project.write(seeds=[A]).file) as first, pytest.raises(SilklineError, match="is in use"):
        serve_dashboard(project.file, host="127.0.0.1", port=first.port)


@pytest.fixture
def browser():
    from playwright.sync_api import sync_playwright

    executable = shutil.which("chromium") or unavailable("Chromium is not installed")
    flags = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.*"]
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=executable, args=flags)) as browser,
    ):
        yield browser


@pytest.mark.slow
def test_a_person_watches_a_crawl_searches_it_and_labels_a_page(web, project, browser):
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    may_end = threading.Event()
    story = article(f"Oysters {AS_TEXT}", [*paragraphs("story", 3), f"Back on the reef. {AS_TEXT} {'w' * 300}"])
    site = web.site({"/": linking("/story", "/slow", "/dead"), "/story": story})
    site.pages["/slow"] = lambda hit: Answer(page("slow"), status=200 if may_end.wait(100) else 500)
    project.write(seeds=[site.url + "/"], topic={"keywords": ["oysters"]}, deny=["/ads/"])
    project.env["SILKLINE_TOKEN"] = TOKEN
    server = project.start(command=project.command("serve", "--port", "0"))
    wait_until(lambda: "password" in project.log())
    url = re.search(r"http://127.0.0.1:\d+", project.log())[0]

    login, alarms, asked = {"username": "me", "password": TOKEN, "origin": url}, [], set()
    tab = browser.new_page(http_credentials=login, viewport={"width": 360, "height": 700})
    tab.on("dialog", alarms.append)
    tab.on("pageerror", alarms.append)
    tab.on("console", lambda message: "Content Security Policy" in message.text and alarms.append(message.text))
    tab.on("request", lambda request: asked.add("/".join(request.url.split("/")[:3])))

    def fits():
        return tab.evaluate("document.documentElement.scrollWidth <= innerWidth")

    tab.goto(url)
    expect(tab.locator("#heading")).to_contain_text("Not crawled yet")
    crawl = project.start()
    expect(tab.locator("#workers")).to_contain_text(f":{crawl.pid}")
    expect(tab.locator("#latest")).to_contain_text(MARKUP)
    expect(tab.locator("#sites")).to_contain_text("1 request under way")
    may_end.set()
    expect(tab.locator("#heading")).to_contain_text("Not running")
    expect(tab.locator("#reasons")).to_contain_text("HTTP 404")
    expect(tab.locator("#charts svg")).to_have_count(4)
    assert fits()

    tab.get_by_role("link", name="Search").click()
    tab.get_by_label("Query").fill("reef")
    tab.keyboard.press("Enter")
    expect(tab.locator("mark")).to_have_text("reef")
    assert (fits(), asked) == (True, {url})
    tab.locator(".hits h2 a").click()
    expect(tab).to_have_url(site.url + "/story")
    assert not {"referer", "authorization"} & [hit for hit in site.hits if hit.path == "/story"][-1].headers.keys()
    tab.goto(f"{url}/url?url={site.url}/story")
    expect(tab.locator("#text")).to_contain_text(MARKUP)
    expect(tab.locator("#explanation")).to_contain_text(re.compile(r"clicks\s+1"))
    assert (fits(), alarms) == (True, [])

    plain = browser.new_page(http_credentials=login, java_script_enabled=False)
    plain.goto(tab.url)
    plain.get_by_role("button", name="Irrelevant").click()
    expect(plain.get_by_role("button", pressed=True)).to_have_text("Irrelevant")
    expect(plain.locator(".byline")).to_contain_text("off topic")
    plain.get_by_role("link", name="Try the rules on it").click()
    plain.get_by_label("The link's URL").fill(site.url + "/ads/1")
    plain.get_by_role("button", name="Try").click()
    expect(plain.locator("#verdict")).to_have_text("Rejected: deny matches '/ads/'")

    tab.goto(url)
    server.send_signal(signal.SIGINT)
    assert server.wait(20) == 0
    expect(tab.locator("#offline")).to_be_visible()
    assert "Traceback" not in project.log()
