"""Revisits in a crawl: changes, removals, hubs and budgets."""

from collections import Counter

import pytest

from silkline.model.fetches import Outcome
from silkline.model.links import Retry, State, Traffic
from silkline.schedulers.cluster import liveness
from tests.simulation import redirect
from tests.support.local_web import article, link_list, moved, paragraphs
from tests.support.watching import watch

HOURLY = {"recrawl": {"min": "1h", "max": "1h"}}
STORY = paragraphs("story", 4)


@pytest.fixture
def crawled(sim):
    sim.web = {"/": link_list("/a", "/b"), "/a": article("A", STORY), "/b": article("B")}
    sim.restart(**HOURLY).run()
    return sim


def crawl_an_hour_later(sim, **options):
    sim.now += 3601
    return sorted(sim.restart(**HOURLY | options).run())


def changes(sim):
    with sim.store.read() as transaction:
        return [
            (each.url.removeprefix("http://a.test"), each.change, each.diff)
            for each in transaction.changes.since(sim.now - 1)
        ]


def cursors(sim):
    return {each.link.url.path: each.cursor for each in sim.stored()}


def test_a_second_run_fetches_only_what_is_due(crawled):
    assert crawled.restart(**HOURLY).run() == []
    before = cursors(crawled)
    assert crawl_an_hour_later(crawled) == ["/", "/a", "/b"]
    assert (cursors(crawled), changes(crawled)) == (before, [])


def test_a_run_ends_however_short_the_intervals(crawled):
    assert crawl_an_hour_later(crawled, recrawl={"min": "1ms", "max": "1ms"}, politeness={"delay": "1s"}) == [
        "/",
        "/a",
        "/b",
    ]


def test_only_the_main_text_counts_as_a_change(crawled):
    crawled.web["/a"] = article("A", [*STORY[:3], "A new last line."])
    crawled.web["/b"] = article("B", after="<footer>Served at noon</footer>")
    before = cursors(crawled)
    crawl_an_hour_later(crawled)
    assert changes(crawled) == [("/a", "changed", f"-{STORY[3]}\n+A new last line.")]
    assert [path for path, cursor in cursors(crawled).items() if cursor != before[path]] == ["/a"]


@pytest.mark.parametrize(
    "answer", [Outcome(State.FAILED, "HTTP 404"), redirect("/b"), '<meta name="robots" content="noindex">']
)
def test_a_page_that_is_gone_leaves_the_export_and_can_come_back(crawled, answer):
    last, crawled.web["/a"] = max(cursors(crawled).values()), answer
    crawl_an_hour_later(crawled)
    assert changes(crawled) == [("/a", "removed", None)]
    [gone] = crawled.stored(after=last)
    assert (gone.hidden, gone.record(include_hidden=True)["gone"]) == (True, True)
    crawl_an_hour_later(crawled, extraction="precise")
    assert (changes(crawled), crawled.stored(after=last)[0].hidden) == ([], True)
    crawled.web["/a"] = article("A", STORY)
    crawl_an_hour_later(crawled)
    assert changes(crawled) == [("/a", "new", None)]
    assert not any(each.hidden for each in crawled.stored())


def test_the_copy_of_a_page_that_is_gone_takes_its_place(crawled):
    crawled.web["/b"] = crawled.web["/a"]
    crawl_an_hour_later(crawled)
    assert [each.link.url.path for each in crawled.stored() if each.hidden] == ["/b"]
    crawled.web["/a"] = Outcome(State.FAILED, "HTTP 410")
    crawl_an_hour_later(crawled)
    assert [each.link.url.path for each in crawled.stored() if each.hidden] == ["/a"]


def test_a_check_that_fails_loses_nothing_and_is_tried_again(crawled):
    crawled.web["/a"] = Outcome(State.FAILED, "HTTP 503", Retry.SOON)
    assert crawl_an_hour_later(crawled) == crawl_an_hour_later(crawled) == ["/", "/a", "/b"]
    assert crawled.fate("/a") == ("stored", "its last check failed: HTTP 503")
    assert not any(each.hidden for each in crawled.stored())


def test_a_temporary_redirect_replaces_a_page_on_the_third_visit(crawled):
    for wanted in ("stored", "stored", "redirected"):
        crawled.now += 3601
        for lease in crawled.restart(**HOURLY, politeness={"connections": 4}).lease():
            crawled.answer([lease], **({"outcome": redirect("/b"), "status": 302} if lease.url.path == "/a" else {}))
        assert crawled.link("/a").state == wanted


def test_failures_do_not_count_as_redirects(crawled):
    crawled.web["/a"] = Outcome(State.FAILED, "HTTP 503", Retry.SOON)
    crawl_an_hour_later(crawled)
    crawl_an_hour_later(crawled)
    crawled.now += 3601
    for lease in crawled.restart(**HOURLY, politeness={"connections": 4}).lease():
        crawled.answer([lease], **({"outcome": redirect("/b"), "status": 302} if lease.url.path == "/a" else {}))
    assert changes(crawled) == []


def test_a_soft_404_is_removed_once(crawled):
    log = []
    for n in range(2):
        crawled.web["/a"] = f"<title>Page not found</title><p>Sorry, this page does not exist. Request {n}.</p>"
        crawl_an_hour_later(crawled)
        log += changes(crawled)
    assert log == [("/a", "removed", None)]


@pytest.mark.parametrize("home", [lambda path: '<meta name="robots" content="noindex">' + link_list(path), redirect])
def test_noindex_pages_and_redirects_are_revisited_too(sim, home):
    sim.web = {"/": home("/issue/1")}
    sim.restart(**HOURLY).run()
    sim.web = {"/": home("/issue/2")}
    assert "/issue/2" in crawl_an_hour_later(sim)


def test_a_watch_keeps_retrying_a_failed_link(sim):
    sim.web = {"/": Outcome(State.FAILED, "HTTP 503", Retry.SOON)}
    sim.restart(watch=True, recrawl={"min": "10s", "max": "60s"})
    assert len(watch(sim, 50)) == 6
    sim.web = {}
    watch(sim, 40)
    assert sim.link("/").state == "stored"


def test_an_idle_watch_sleeps_whatever_its_budget(sim):
    sim.restart(watch=True, recrawl={"budget": "200/s"})
    watch(sim, 2)
    assert sim.turn().sleep > 0.5


def test_a_check_survives_the_death_of_its_worker(crawled):
    crawled.now += 3601
    [lease] = crawled.restart(**HOURLY).lease()
    with crawled.store.write() as transaction:
        liveness.remove_worker(transaction, crawled.frontier.me.id, died=True)
    assert lease.url.path in crawled.restart(**HOURLY).run()


def test_a_denied_page_is_not_checked_until_it_is_allowed_again(crawled):
    assert crawl_an_hour_later(crawled, deny=["/a$"]) == ["/", "/b"]
    assert crawl_an_hour_later(crawled) == ["/", "/a", "/b"]


def test_a_site_at_its_page_limit_is_still_revisited(crawled):
    crawled.web["/"] = link_list("/a", "/b", "/c")
    assert crawl_an_hour_later(crawled, limits={"pages_per_site": 3}) == ["/", "/a", "/b"]


def test_a_traffic_type_can_be_switched_off(crawled):
    assert crawl_an_hour_later(crawled, traffic={"update_chk": {"max": 0}}) == ["/"]


def test_a_hub_is_found_and_its_links_overtake_a_backlog(sim):
    began, backlog = sim.now, [f"/old/{n}" for n in range(300)]
    sim.otherwise = lambda path: link_list(*backlog, f"/post/{(sim.now - began) // 10:.0f}") if path == "/" else []
    sim.restart(watch=True, recrawl={"min": "2s", "max": "60s"}, politeness={"delay": "0.5s"})
    leases = watch(sim, 80)
    posts = {
        lease.url.path: (at - began, lease.traffic)
        for at, lease in leases
        if "post" in lease.url.path and not lease.check
    }
    assert [traffic for _, traffic in posts.values()].count(Traffic.FRESHNESS_GET) >= 4
    assert all(
        at - 10 * int(path[6:]) < 12 for path, (at, traffic) in posts.items() if traffic is Traffic.FRESHNESS_GET
    )
    assert [lease.traffic for _, lease in leases if lease.url.path == "/"][-1] is Traffic.FRESHNESS_CHK
    assert Counter(lease.traffic for _, lease in leases)[Traffic.COVERAGE_GET] > 40


@pytest.mark.parametrize(
    ("database", "workers"),
    [("sqlite", 1), pytest.param("postgresql", 2, marks=pytest.mark.slow)],
    indirect=["database"],
)
def test_a_budget_is_spent_mostly_on_what_changes_and_that_is_remembered(sim, workers):
    paths = [f"/item/{n}" for n in range(12)]
    sim.web = {"/": paths}
    sim.otherwise = lambda path: article(f"{path} {sim.now // 8 if path in paths[:2] else ''}")
    options = {"watch": True, "recrawl": {"min": "0.5s", "max": "300s", "budget": "2/s"}}
    sim.restart(**options)
    watch(sim, 90)
    sim.restart(**options)
    frontiers = [sim.frontier, sim.join(**options)] if workers == 2 else None
    visits = Counter(lease.url.path for _, lease in watch(sim, 30, frontiers))
    assert 54 <= visits.total() <= 62
    assert min(visits[path] for path in paths[:2]) > 1.5 * max(visits[path] for path in paths[2:])


def test_a_check_passes_a_cookie_gate_whose_cookie_has_run_out(web, project):
    valid = ["first"]

    def guarded(hit):
        return article("Home") if valid[0] in hit.headers.get("cookie", "") else moved("/gate")

    site = web.site({"/": guarded, "/gate": lambda hit: moved("/", **{"Set-Cookie": f"pass={valid[0]}"})})
    project.write(seeds=[site.url + "/"], recrawl={"min": "1ms", "max": "1ms"}).crawl()
    valid[0] = "second"
    for _ in range(3):
        project.crawl()
    assert [line["change"] for line in project.lines("changes")] == ["new"]
    assert project.fate(site.url + "/") == ("stored", "checked, and unchanged")


def test_a_page_that_loses_all_its_links_keeps_none(web, project):
    site = web.site({"/": article("home", after=link_list("/a")), "/a": article("a")})
    project.write(seeds=[site.url], recrawl={"min": "1ms", "max": "1ms"}).crawl()
    site.pages["/"] = article("home, rewritten")
    project.crawl()
    assert project.pages()[f"{site.url}/"]["links"] == []
