"""The dashboard's pages and API."""

import time

import pytest
from sqlalchemy import update

from silkline.stores import tables
from tests.support.dashboard_client import Dashboard
from tests.support.local_web import article, paragraphs
from tests.web.crawls import AS_TEXT, MARKUP, A, crawl_a_site, metrics, store_of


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


def test_a_killed_crawl_has_no_request_in_flight(sqlite_sim, always_fresh):
    sqlite_sim.now = time.time() + 3600  # the dashboard goes by the real clock
    sqlite_sim.restart(store=store_of(sqlite_sim)).lease()
    with Dashboard(sqlite_sim.crawl_file.path) as dashboard:
        assert dashboard.api("sites")["sites"][0]["under_way"] == 1
        with sqlite_sim.database.write() as connection:
            connection.execute(update(tables.workers).values(heartbeat_at=0))
        status = dashboard.api("status")
        assert (status["running"], status["sites"][0]["under_way"]) == (False, 0)


def test_a_page_shows_what_changed_in_it(sqlite_sim):
    sim, options = sqlite_sim, {"recrawl": {"min": "1h", "max": "1h"}}
    path = crawl_a_site(sim, **options)
    sim.web["/n/1"] = article("Herring 1", [*paragraphs("Herring 1", 3), f"They have left. {AS_TEXT}"])
    sim.now += 7200
    sim.restart(deny=["/ads/"], store=store_of(sim), **options).run()
    with Dashboard(path) as dashboard:
        assert [each["change"] for each in dashboard.api("url", url=A + "/n/1")["changes"]] == ["changed", "new"]
        assert '<ins dir="auto">They have left. &lt;img' in dashboard.page("/url", url=A + "/n/1")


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
