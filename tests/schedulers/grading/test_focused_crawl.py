"""Graded order and topics, in the real scheduler."""

import random

import pytest

from silkline.errors import UsageError
from silkline.model.fetches import Outcome
from silkline.model.links import State
from silkline.model.urls import parse
from silkline.schedulers.queues.levels import level_of
from tests.simulation import redirect
from tests.support.local_web import article, link_list, words
from tests.support.product import wait_until

STOCK = {
    "en": ("sail mast harbour keel rudder regatta hull anchor", "oven flour yeast dough crust loaf knead pastry"),
    "zh": ("帆船 桅杆 港口 龙骨 船舵 航海 船体 船锚", "烤箱 面粉 酵母 面团 面包 糕点 黄油 烘焙"),
}
SAILING = {"keywords": ["sail", "harbour"]}


def about(subject, key, *links, language="en", head=""):
    """Subject 0 is sailing and 1 is baking. A link is a path, or a path and the subject of its anchor."""
    rng, stock = random.Random(key), STOCK[language][subject].split()
    text = [" ".join(f"{rng.choice(stock)} {words(f'{key} {n} {k}', 1)}" for k in range(12)) + "." for n in range(4)]
    anchors = [
        (each, "next") if isinstance(each, str) else (each[0], rng.choice(STOCK[language][each[1]].split()))
        for each in links
    ]
    listed = "".join(f'<li><a href="{href}">{anchor}</a></li>' for href, anchor in anchors)
    return article(f"{stock[0]} {words(key, 1)}", text, f"<nav><ul>{listed}</ul></nav>", head)


def mixed_web(language="en", count=240):
    """One page in four is on sailing. Only the anchors tell."""

    def site(path):
        n = int(path[1:] or 0)
        targets = random.Random(n).sample(range(1, count), 12)
        return about(int(n % 4 > 0), n, *((f"/{k}", int(k % 4 > 0)) for k in targets), language=language)

    return site


def harvest(paths):
    return sum(int(path[1:] or 0) % 4 == 0 for path in paths) / len(paths)


def relevances(sim):
    return {each.page.url.removeprefix("http://a.test"): each.page.relevance for each in sim.stored()}


def row(sim, path):
    url = parse(path, "http://a.test/")
    with sim.store.read() as transaction:
        return transaction.links.by_url([url])[url.key]


@pytest.mark.parametrize(("language", "keywords"), [("en", ["sail"]), ("zh", ["帆船"]), ("en", [])])
def test_a_topic_is_followed_and_other_pages_are_labelled(sim, language, keywords):
    sim.otherwise = mixed_web(language)
    assert harvest(sim.restart(order="graded", topic={"keywords": keywords}).run(most=40)) >= 0.7
    assert sum(each.hidden == (harvest([each.link.url.path]) == 0) for each in sim.stored()) >= 36


def test_what_was_learnt_outlives_the_run_and_reaches_other_workers(sim):
    options = {"order": "graded", "topic": {"keywords": ["sail"]}}
    sim.otherwise = mixed_web()
    sim.restart(**options).run(most=25)
    assert harvest(sim.restart(**options).run(most=15)) >= 0.7
    second = sim.join(**options)
    sim.beat()
    assert len(sim.parts[second].topic_judge.fitted_on) == 40
    with sim.store.read() as transaction:
        assert transaction.examples.model()


def test_a_waiting_link_rises_with_each_good_parent(sim):
    sim.web = {"/": about(0, "seed", "/wanted"), "/2": about(0, 2, "/wanted"), "/3": about(0, 3, "/wanted")}
    sim.restart(order="graded", topic=SAILING, seeds=[f"http://a.test{path}" for path in sim.web]).run(most=1)
    first = level_of(row(sim, "/wanted").priority)
    sim.run(most=3)
    assert level_of(row(sim, "/wanted").priority) < first


def test_hard_focus_stops_at_the_tunnel_limit_until_a_shorter_route_is_found(sim):
    sim.web = {f"/{n or ''}": about(1, n, f"/{n + 1}") for n in range(6)} | {"/near": about(0, "near", "/3")}
    sim.web["/"] = link_list("/1")
    topic = {**SAILING, "focus": "hard", "tunnel": 1}
    assert sim.restart(topic=topic).run() == ["/", "/1", "/2"]
    assert "topic.tunnel" in sim.link("/3").reason
    assert sim.restart(topic=topic, seeds=["http://a.test/", "http://a.test/near"]).run() == ["/near", "/3", "/4"]
    assert sim.restart(topic=SAILING, seeds=["http://a.test/", "http://a.test/near"]).run() == ["/5", "/6"]


def test_hard_focus_follows_a_page_that_turns_on_topic(sim):
    sim.web = {"/": about(0, 0, "/1"), "/1": about(1, 1, "/2"), "/2": about(0, 2)}
    options = {"topic": {**SAILING, "focus": "hard", "tunnel": 0}, "recrawl": {"min": "1h", "max": "1h"}}
    assert sim.restart(**options).run() == ["/", "/1"]
    sim.web["/1"] = about(0, 1, "/2")
    sim.web["/"] = Outcome(State.FAILED, "HTTP 404")
    sim.now += 3601
    assert "/2" in sim.restart(**options).run()
    with sim.store.read() as transaction:
        assert [site.harvested for site in transaction.sites.in_use()] == [2]


def test_hard_focus_measures_its_detours_afresh_for_another_topic(sim):
    sim.web = {"/": link_list("/1"), "/1": about(1, 1, "/2"), "/2": article("Other", after=link_list("/3"))}
    focus = {"focus": "hard", "tunnel": 1}
    sim.restart(topic={"keywords": ["sail"], **focus}).run()
    assert sim.restart(topic={"keywords": ["oven", "flour"], **focus}).run() == ["/3"]


def test_the_copy_that_is_on_topic_is_the_original(sim):
    sim.otherwise = lambda url: article("Story")
    seeds = ["http://example.de/story", "http://example.fr/story"]
    for seed, region in ((seeds[1], "FR"), (seeds[0], "DE")):
        sim.restart(seeds=seeds, topic={"region": region}).run()
        assert [each.page.url for each in sim.stored() if not each.hidden] == [seed]


def test_a_topic_that_is_added_later_applies_to_what_is_known(sim):
    sim.otherwise = mixed_web()
    sim.restart(order="graded").run(most=30)
    assert set(relevances(sim).values()) == {None}
    fetched = sim.restart(order="graded", topic=SAILING).run(most=15)
    assert harvest(fetched) >= 0.7
    assert sum((relevance >= 0.5) == harvest([path]) for path, relevance in relevances(sim).items()) >= 42
    sim.restart(order="graded")
    assert set(relevances(sim).values()) == {None}
    assert not any(each.hidden for each in sim.stored())


def test_examples_are_urls_files_and_folders(sim):
    (sim.folder / "good").mkdir()
    (sim.folder / "good" / "one.html").write_text(about(0, "file"))
    (sim.folder / "bad.txt").write_text(STOCK["en"][1], "utf-16")
    sim.web = {"/": link_list("/sailing", "/baking"), "/sailing": about(0, 1), "/baking": about(1, 2)}
    sim.web |= {"http://b.test/yes": about(0, 3, "/more"), "http://b.test/no": about(1, 4)}
    examples = {"relevant": ["good", "http://b.test/yes"], "irrelevant": ["bad.txt", "http://b.test/no"]}
    assert "http://b.test/more" not in sim.restart(topic={"examples": examples}).run()
    found = relevances(sim)
    assert (found["http://b.test/yes"], found["http://b.test/no"]) == (1, 0)
    assert sorted(sim.fetched[:2]) == ["http://b.test/no", "http://b.test/yes"]
    assert found["/baking"] < 0.5 < found["/sailing"]
    with pytest.raises(UsageError, match="there is no example at"):
        sim.restart(topic={"examples": {"relevant": "missing.html"}})


def test_an_example_that_has_moved_is_followed_before_other_pages(sim):
    sim.web = {"/": about(1, 0), "http://b.test/old": redirect("http://c.test/new"), "http://c.test/new": about(0, 1)}
    fetched = sim.restart(order="graded", topic={"examples": {"relevant": "http://b.test/old"}}).run()
    assert fetched == ["http://b.test/old", "http://c.test/new", "/"]
    assert relevances(sim)["http://c.test/new"] == 1


def test_language_and_region(sim):
    def declared(tag):
        return about(1, tag, head=f'<meta http-equiv="content-language" content="{tag}">')

    sim.web = {
        "/": about(0, 0, "/at", "/de", "/fr"),
        "/at": declared("de-AT"),
        "/de": declared("de-DE"),
        "/fr": declared("fr-AT"),
    }
    sim.restart(topic={"language": "de", "region": "Austria"}).run()
    assert [path for path, relevance in relevances(sim).items() if relevance >= 0.5] == ["/at"]
    sim.restart(topic={"region": ["AT"]})
    assert sorted(path for path, relevance in relevances(sim).items() if relevance >= 0.5) == ["/at", "/fr"]


def test_a_run_stops_when_the_harvest_rate_has_fallen(sim):
    sim.otherwise = lambda path: about(int((n := int(path[1:] or 0)) > 30), n, f"/{n + 1}")
    assert 110 <= len(sim.restart(topic=SAILING, stop_after={"harvest_rate": 0.2}).run(most=200)) <= 115


def test_an_index_pages_value_comes_from_the_pages_it_links_to(sim):
    sim.web = {"/": link_list("/one", "/two")}
    for subject, index in enumerate(("/one", "/two")):
        sim.web[index] = link_list(*(f"{index}/{n}" for n in range(8)))
        sim.web |= {f"{index}/{n}": about(subject, f"{index} {n}") for n in range(8)}
    sim.restart(order="graded", topic=SAILING).run()
    assert row(sim, "/two").value < 0.2 < 0.6 < row(sim, "/one").value


def test_without_a_topic_patterns_that_give_new_pages_go_first_without_starving_others(sim):
    sim.web = {"/": link_list(*(f"/{kind}/{n}" for n in range(200) for kind in ("print", "story")))}
    sim.otherwise = lambda path: article(path if "story" in path else "Always the same")
    fetched = sim.restart(order="graded").run(most=200)
    assert 0 < sum("print" in path for path in fetched[30:]) < 20
    stories = [path for path in fetched if "story" in path]
    assert stories != sorted(stories, key=lambda path: int(path[7:]))


def test_pagerank_order_takes_the_most_linked_first(sim):
    sim.web = {"/": ["/a", "/b"], "/a": ["/x", "/y", "/popular"], "/b": ["/z", "/w", "/popular"]}
    assert sim.restart(order="pagerank").run()[:4] == ["/", "/a", "/b", "/popular"]


@pytest.mark.parametrize("kind", ["link_scorer", "page_classifier", "revisit_policy"])
def test_a_faulty_plugin_is_named_once_and_costs_no_page(sim, caplog, kind):
    methods = "".join(
        f"    def {name}(self, *given): return 'x'\n" for name in ("score", "fit", "relevance", "interval")
    )
    (sim.folder / "faulty_numbers.py").write_text(f"class Faulty:\n{methods}")
    sim.web = {"/": link_list("/a", "/b"), "/a": about(0, 1), "/b": about(0, 2)}
    sim.restart(order="graded", topic=SAILING, plugins={kind: "faulty_numbers.Faulty"}).run()
    assert len(sim.stored()) == 3
    assert caplog.text.count("faulty_numbers.Faulty failed with") == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"topic": {"tunnel": 1}}, 'tunnel goes with "focus: hard"'),
        ({"topic": {"language": "cn"}}, "not a language code"),
        ({"topic": "battery"}, "keywords: "),
        ({"topic": {"examples": {"relevant": "a.txt", "irrelevant": "a.txt"}}}, "both relevant and irrelevant"),
        ({"plugins": {"link_scorer": "x.Y"}}, 'goes with "order: graded"'),
        ({"plugins": {"page_classifier": "topic"}}, "needs a topic"),
        ({"recrawl": {"min": "2d", "max": "1d"}}, "is more than max"),
        ({"traffic": {"update_chk": {"min": 0.6}, "coverage_get": {"min": 0.6}}}, "add up to more than 1"),
    ],
)
def test_options_that_would_do_nothing_are_refused(sim, options, message):
    with pytest.raises(UsageError, match=message):
        sim.restart(**options)


def test_manual_labels_apply_to_new_pages_at_once_and_to_old_ones_in_the_next_run(web, project):
    site = web.site({"/": link_list("/1", "/2", "/3"), **{f"/{n}": about(1, n) for n in range(1, 5)}})
    options = {"seeds": [site.url + "/"], "topic": SAILING, "recrawl": {"min": "0.5s", "max": "0.5s"}}
    process = project.write(**options, stop_after={"pages": 10_000}).start("--watch")
    wait_until(lambda: len(site.asked()) > 4)
    assert not project.pages(labelled_too=False)
    assert "not a stored page" in project.run("label", site.url + "/none", "--relevant", status=1).stderr
    project.run("label", site.url + "/1", "--relevant")
    project.run("label", site.url + "/2", "--relevant")
    assert project.pages(labelled_too=False).keys() == {site.url + "/1", site.url + "/2"}
    asked = len(site.asked())
    wait_until(lambda: len(site.asked()) > asked + 12)
    site.pages["/"] = link_list("/1", "/2", "/3", "/4")
    wait_until(lambda: site.url + "/4" in project.pages())
    assert project.pages()[site.url + "/4"]["relevance"] >= 0.5
    process.terminate()
    process.wait()
    project.crawl()
    assert site.url + "/3" in project.pages(labelled_too=False)
    assert "Harvest rate: 80% of the pages are on topic" in project.run("status").stdout
    explained = project.explain(site.url + "/4")
    assert explained["level"] in range(1, 13)
    assert explained["evidence"]
