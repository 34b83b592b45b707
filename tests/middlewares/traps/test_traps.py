"""Endless URL spaces are cut off, reported and retried."""

import itertools
import re
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from silkline.model.fetches import Outcome
from silkline.model.links import State
from tests.middlewares.traps.sites import listing, notice, number_in, on_sqlite_alone, traps
from tests.simulation import redirect
from tests.support.local_web import article, link_list, page, paragraphs, words

MONTHS = ["January", "February", "March", "April", "May", "June"]
STORIES = [f"/{words(n, 1)}" for n in range(12)]
_tokens = itertools.count(10**12, 7919)


def calendar(path):
    n = number_in(path)
    text = f"Nothing is planned for {MONTHS[n % 6]} {2000 + n // 6}. Made in 0.{next(_tokens) % 9973} seconds."
    return notice(f"Month {n}", text, f"/trap/{n + 1}", f"/trap/{n - 1}")


def months_and_days(path):
    n = number_in(path)
    return listing(n, f"/day?d={n + 1}", f"/day?d={n - 1}") if "trap" in path else listing(n, f"/trap/{3 * n}")


def facets(path):
    chosen = dict(parse_qsl(urlsplit(path).query))
    options = [chosen | {name: value} for name in ("colour", "size", "make", "sort") for value in MONTHS]
    return notice("Shop", f"You chose {chosen}.", *(f"/trap?{urlencode(each)}" for each in options))


def facets_in_the_path(path):
    return notice("Shop", f"You chose {path}.", *(f"{path}/{words(f'{path} {n}', 1)}" for n in range(4)))


def nested(path):
    return article("Help", after=link_list("trap/help/", "trap/faq/"))


def missing(path):
    return notice("Page not found", "Sorry.", *(f"/{words(f'{path} {n}', 1)}" for n in range(3)))


def endless_paging(path):
    return listing("Results", *STORIES[:3], f"/trap?page={number_in(path) + 1}")


def agenda(path):
    n = number_in(path)
    days = [f"{day} {MONTHS[n % 6]} {2000 + n // 6}: no events. Served as {next(_tokens)}." for day in range(1, 4)]
    days += [f"On {day} {MONTHS[n % 6]} {2000 + n // 6} nothing is planned." for day in range(4, 29)]
    return article(f"{n}", [*days, f"Token {words(path, 1)}."], after=link_list(f"/trap/{n + 1}"))


def unindexed(path):
    return '<meta name="robots" content="noindex">' + calendar(path)


def through_redirects(path):
    n = number_in(path)
    return redirect(f"/trap/{n}") if "next" in path else listing("Month", f"/next?after={n + 1}")


TRAPS = [
    calendar,
    months_and_days,
    facets,
    facets_in_the_path,
    nested,
    missing,
    endless_paging,
    agenda,
    unindexed,
    through_redirects,
]


def with_stories(sim, trap):
    chain = zip(["/", *STORIES], [*STORIES, "/"], strict=True)
    sim.web = {path: article(path, after=link_list(following, "/trap")) for path, following in chain}
    sim.otherwise = trap


@pytest.mark.parametrize("trap", TRAPS)
@pytest.mark.parametrize(
    ("database", "order"),
    [("sqlite", "breadth"), ("sqlite", "graded"), pytest.param("postgresql", "graded", marks=pytest.mark.slow)],
    indirect=["database"],
)
def test_a_trap_is_cut_off_and_every_real_page_is_fetched(sim, trap, order):
    with_stories(sim, trap)
    fetched = sim.restart(order=order).run(most=300)
    assert set(STORIES) <= set(fetched)
    assert len(fetched) < 130
    assert traps(sim)


@on_sqlite_alone
def test_the_empty_days_of_empty_months_are_not_all_fetched(sim):
    def site(path):
        n = number_in(path)
        return (
            notice("Day", "No events.")
            if "day" in path
            else listing(n, *(f"/day/{30 * n + k}" for k in range(28)), f"/month/{n + 1}")
        )

    sim.otherwise = site
    assert len(sim.restart().run()) < 220


@on_sqlite_alone
def test_two_sites_with_one_calendar_do_not_keep_each_other_going(sim):
    sim.otherwise = calendar
    assert len(sim.restart(seeds=["http://a.test/trap/0", "http://b.test/trap/0"]).run(most=400)) < 150


def test_a_trap_is_retried_with_backoff_and_lifted_by_new_content(sim):
    with_stories(sim, calendar)
    sim.restart().run()
    tried = []
    for _ in range(8):
        sim.now += 3601
        tried.append(len(sim.restart().run()))
    assert all(tried[:2])
    assert 0 < sum(map(bool, tried[4:])) < 3
    assert max(tried) <= 11
    sim.otherwise = lambda path: page(path, link_list(f"/trap/{min(abs(number_in(path)) + 1, 60)}"))
    sim.now += 86400
    assert "/trap/60" in sim.restart().run()
    assert not traps(sim)


def test_a_failed_retry_does_not_end_a_traps_retries(sim):
    with_stories(sim, facets)
    sim.restart().run()
    sim.otherwise = lambda path: Outcome(State.FAILED, "HTTP 404")
    for _ in range(2):
        sim.now += 86400
        assert 3 <= len(sim.restart().run()) <= 11


def test_exempting_a_trap_queues_its_links(sim):
    with_stories(sim, calendar)
    sim.restart().run()
    assert sim.restart(deny=["/never"]).run() == []
    assert len(sim.restart(traps={"exempt": ["/trap/"]}).run(most=100)) == 100
    assert not traps(sim)


@pytest.mark.parametrize("form", ["{}?sid={:x}", "{};jsessionid={:X}"])
def test_a_session_id_on_every_link_is_stripped(sim, form):
    paths = [f"/{words(n, 1)}" for n in range(30)]

    def with_session(path):
        bare, token = re.split("[?;]", path)[0], next(_tokens)
        place = paths.index(bare) if bare in paths else 0
        return article(
            bare, after=link_list(*(form.format(each, token) for each in paths[max(place - 3, 0) : place + 3]))
        )

    sim.otherwise = with_session
    fetched = sim.restart().run(most=300)
    assert {re.split("[?;]", path)[0] for path in fetched} == {"/", *paths}
    assert len(fetched) < 65
    assert list(traps(sim)) == [f'"{re.search("[a-z]+", form)[0]}" in /**']


def test_a_parameter_that_changes_nothing_is_stripped(sim):
    def story(path):
        n = int(re.search(r"\d+", f"{path} 0")[0])
        return article(
            n, after=link_list(*(f"/news/{min(n + 1, 59)}?from={place}" for place in ("top", "side", "end")))
        )

    sim.otherwise = story
    fetched = sim.restart().run()
    assert len(fetched) < 90
    assert "/news/59" in fetched


def test_junk_lowers_its_patterns_priority_and_slows_its_site(sim):
    junk, good = [f"/offer/{n}" for n in range(40)], [f"/news/{n}" for n in range(3)]
    sim.web = {"/": listing("All", *junk, *good)}
    sim.otherwise = lambda path: article(path, [*paragraphs(path, 1), "Cheap boat hire, " * 40] * ("offer" in path))
    began = sim.now
    assert sim.restart().run()[6:9] == good
    assert sim.now - began > 1


def test_status_and_explain_show_a_trap(web, project):
    site = web.site({"/": article("Home", after=link_list("/trap/0"))})
    site.otherwise = lambda hit: calendar(hit.path)
    assert "Cut off for giving nothing new: 1 URL pattern" in project.write(seeds=[site.url + "/"]).crawl().stderr
    [trap] = project.status()[0]["traps"]
    assert (trap["pattern"], trap["held"]) == ("/trap/*", 2)
    assert "/trap/*" in project.run("status").stdout
    explained = project.explain(f"{site.url}/trap/{max(map(number_in, site.asked())) + 1}")
    assert (explained["state"], explained["trap"]) == ("rejected", "/trap/*")
    assert trap["next_try"] in explained["next_visit"]
    assert f"'{trap['exempt']}'" in explained["to_fetch_it"]
    assert re.search(trap["exempt"], explained["url"])
    assert not re.search(trap["exempt"], site.url + "/other/1")
