"""Endless URL spaces are cut off, and deep ones are not."""

import itertools
import re
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from silkline.model.fetches import Outcome
from silkline.model.links import State
from silkline.model.url_patterns import REPEATED_PATH, patterns_of, without
from silkline.model.urls import parse
from tests.simulation import redirect
from tests.support.local_web import article, link_list, page, paragraphs, words

MONTHS = ["January", "February", "March", "April", "May", "June"]
STORIES = [f"/{words(n, 1)}" for n in range(12)]
_tokens = itertools.count(10**12, 7919)

# For long crawls that test where the rules draw the line. The others test the same statements on both databases.
on_sqlite_alone = pytest.mark.parametrize("database", ["sqlite"], indirect=True)


def number_in(path):
    return int(re.findall(r"-?\d+", f"0 {path}")[-1])


def listing(title, *hrefs):
    return f"<title>{title}</title>{link_list(*hrefs)}"


def notice(title, text, *hrefs):
    return f"<title>{title}</title><main><p>{text}</p></main><nav>{link_list(*hrefs)}</nav>"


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


def traps(sim):
    with sim.store.read() as transaction:
        return {str(trap.key): held for trap, held in transaction.pattern_stats.traps()}


@pytest.mark.parametrize("trap", TRAPS)
@pytest.mark.parametrize("order", ["breadth", "graded"])
def test_a_trap_is_cut_off_and_costs_no_story(sim, trap, order):
    with_stories(sim, trap)
    fetched = sim.restart(order=order).run(most=300)
    assert set(STORIES) <= set(fetched)
    assert len(fetched) < 130
    assert traps(sim)


@pytest.mark.parametrize("order", ["breadth", "depth", "graded"])
@on_sqlite_alone
def test_a_deep_archive_with_a_gap_is_no_trap(sim, order):
    def archive(path):
        n = number_in(path)
        if "read" in path:
            return page(path)
        items = [] if 30 < n < 85 else [f"/index.php?read={n}"]
        return listing("Archive", f"/index.php?page={min(n + 1, 110)}", *items)

    sim.otherwise = archive
    assert sum("read" in path for path in sim.restart(order=order).run()) == 57


def dated_archive(path):
    depth = path.count("/") - 2
    if path.endswith(".html"):
        return article(path)
    below = [[f"archive/{year}/" for year in range(2015, 2021)], range(1, 13), ["01", "15"], ["wanted.html"]][
        max(depth, 0)
    ]
    return listing(path, *(f"{path}{each}{'/' * (depth in (1, 2))}" for each in below))


def categories(path):
    n = number_in(path)
    if "wanted" in path:
        return article(path)
    return listing(
        path, *([f"/c/{k}" for k in range(1, 61)] if n == 0 else [f"/c/{100 + n}" if n < 100 else f"/wanted/{n}"])
    )


def first_pages_have_a_number(path):
    n, part = int(re.search(r"\d+", f"{path} 0")[0]), int(re.search(r"wanted=(\d)", f"{path} wanted=1")[1])
    onward = (
        [f"/thread/{n}?wanted={k}" for k in range(1, 2 if n < 15 else 4)]
        if n
        else [f"/thread/{k}" for k in range(1, 31)]
    )
    return article(f"{n} {part}", after=link_list(*onward))


def records_that_open_alike(path):
    n = number_in(path)
    texts = [f"The register of the court records under heading {k} that {words(f'{n} {k}', 25)}." for k in "abcdefgh"]
    return article(f"Case {n}", texts, after=link_list(f"/wanted/{min(n + 1, 150)}"))


def brief_products(path):
    n = number_in(path)
    if "wanted" in path:
        return article(words(path, 1), [f"Price: {10 + n % 80}.99. In stock."])
    return listing("Shop", f"/wanted/{n}", f"/shop?page={min(n + 1, 119)}")


@pytest.mark.parametrize(
    ("site", "count"),
    [
        (dated_archive, 144),
        (categories, 60),
        (first_pages_have_a_number, 62),
        (records_that_open_alike, 150),
        (brief_products, 120),
    ],
)
@pytest.mark.parametrize("order", ["breadth", "graded"])
@on_sqlite_alone
def test_a_real_site_is_crawled_whole(sim, site, count, order):
    sim.otherwise = site
    assert sum("wanted" in path for path in sim.restart(order=order).run()) == count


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


def test_thin_pages_that_one_index_lists_are_all_fetched(sim):
    paths = [f"/item/{n}" for n in range(120)]
    sim.web = {"/": listing("All", *paths)} | {path: notice(path, "In stock.", "/") for path in paths}
    assert len(sim.restart().run()) == 121
    assert not traps(sim)


@on_sqlite_alone
def test_two_sites_with_one_calendar_do_not_keep_each_other_going(sim):
    sim.otherwise = calendar
    assert len(sim.restart(seeds=["http://a.test/trap/0", "http://b.test/trap/0"]).run(most=400)) < 150


@pytest.mark.parametrize("length", [3, 300])
def test_a_mirror_is_crawled_whole(sim, length):
    def site(path):
        n = number_in(path)
        return article(n, [words(n, length)], link_list(f"/{min(n + 1, 59)}"))

    sim.otherwise = site
    assert len(sim.restart(seeds=["http://a.test/0", "http://b.test/0"]).run()) == 120


def test_a_trap_is_tried_again_ever_more_rarely_and_revived_by_new_content(sim):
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


def test_a_try_that_fails_does_not_end_the_tries(sim):
    with_stories(sim, facets)
    sim.restart().run()
    sim.otherwise = lambda path: Outcome(State.FAILED, "HTTP 404")
    for _ in range(2):
        sim.now += 86400
        assert 3 <= len(sim.restart().run()) <= 11


def test_exempting_a_trap_takes_up_its_links(sim):
    with_stories(sim, calendar)
    sim.restart().run()
    assert sim.restart(deny=["/never"]).run() == []
    assert len(sim.restart(traps={"exempt": ["/trap/"]}).run(most=100)) == 100
    assert not traps(sim)


@pytest.mark.parametrize("form", ["{}?sid={:x}", "{};jsessionid={:X}"])
def test_a_session_id_on_every_link_is_left_off(sim, form):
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


def test_a_parameter_that_changes_nothing_is_left_off(sim):
    def story(path):
        n = int(re.search(r"\d+", f"{path} 0")[0])
        return article(
            n, after=link_list(*(f"/news/{min(n + 1, 59)}?from={place}" for place in ("top", "side", "end")))
        )

    sim.otherwise = story
    fetched = sim.restart().run()
    assert len(fetched) < 90
    assert "/news/59" in fetched


@pytest.mark.parametrize("form", ["{}", "17000000000.{}", "a81f3c99e0.{}"])
def test_ids_that_lead_to_one_notice_are_not_taken_for_idle(sim, form):
    paths = [f"/read?id={form.format(n)}" for n in range(40)]
    sim.web = {"/": listing("All", *paths)}
    sim.otherwise = lambda path: article("Members only" if number_in(path) < 30 else path)
    assert set(paths) <= set(sim.restart().run())


def test_junk_sends_its_pattern_to_the_end_and_slows_its_site(sim):
    junk, good = [f"/offer/{n}" for n in range(40)], [f"/news/{n}" for n in range(3)]
    sim.web = {"/": listing("All", *junk, *good)}
    sim.otherwise = lambda path: article(path, [*paragraphs(path, 1), "Cheap boat hire, " * 40] * ("offer" in path))
    began = sim.now
    assert sim.restart().run()[6:9] == good
    assert sim.now - began > 1


@pytest.mark.parametrize(
    ("path", "patterns"),
    [
        ("/", ["/"]),
        ("/about", ["/*"]),
        ("/news/world/", ["/news/*/", "/news/**"]),
        ("/2026/05/page12.html", ["/*/*/page*.html", "/*/**"]),
        ("/shop/list;s=1?size=2&colour=red", ["/shop/list?colour&size", "/shop/list?*"]),
        ("/a/b/a/b/a", [REPEATED_PATH, "/a/b/a/b/*", "/a/**"]),
    ],
)
def test_patterns(path, patterns):
    assert patterns_of(parse(path, "http://a.test/")) == (*patterns, "/**")


def test_a_parameter_is_taken_out_of_path_and_query():
    assert without(parse("http://a.test/a;s=1/b?s=2&t=%20"), {"s"}).href == "http://a.test/a/b?t=%20"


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
