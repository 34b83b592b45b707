"""Duplicates in a crawl."""

import asyncio
import json
import sys
from types import SimpleNamespace

import pytest
from scrapy import Spider
from scrapy.settings import Settings
from sqlalchemy import inspect, text

from silkline.pipelines.own_items import DuplicateItemPipeline
from tests.simulation import go_back_to
from tests.support.local_web import article, link_list, linking, paragraphs
from tests.support.product import BIN

STORY = paragraphs("story", 9)
WITH_HEADINGS = [*STORY[:3], "<h2>Second part</h2>", *STORY[3:6], "<p><b>Third part</b></p>", *STORY[6:]]


def copies(sim):
    return {each.page.url: each.copy[:2] for each in sim.stored() if each.copy}


def exported(sim, after=0):
    with sim.store.read() as transaction:
        pages = transaction.pages.after(after, include_hidden=False, bodies=False)
        return {each.link.url.path: each.record(include_hidden=False) for each in pages}


def test_a_part_is_relabelled_when_the_whole_arrives_in_a_later_run(sim):
    sim.web = {"/": article("Part", STORY[:3], link_list("/whole")), "/whole": article("Whole", STORY)}
    sim.restart().run(most=1)
    cursor = int(exported(sim)["/"]["cursor"])
    sim.restart().run()
    part = exported(sim, cursor)["/"]
    assert (part["duplicate_of"], part["duplicate_kind"]) == ("http://a.test/whole", "partial")
    assert (part["labels"], part["gone"]) == (["duplicate"], False)


def test_a_duplicates_links_are_followed(sim):
    sim.web = {"/": article("Story", STORY, link_list("/copy")), "/copy": article("Story", STORY, link_list("/on"))}
    assert sim.restart().run() == ["/", "/copy", "/on"]
    assert exported(sim).keys() == {"/", "/on"}


def test_a_preferred_copy_takes_over_and_the_earlier_one_is_gone(sim):
    story = article("Story", STORY, link_list("/copy", "http://www.b.test/"))
    sim.web = {"/": story, "/copy": story, "http://www.b.test/": story}
    sim.restart(scope="web", dedup={"prefer": ["b.test"]}).run(most=1)
    cursor = int(exported(sim)["/"]["cursor"])
    sim.run()
    assert copies(sim) == {f"http://a.test{path}": ("http://www.b.test/", "exact") for path in ("/", "/copy")}
    with sim.store.read() as transaction:
        later = transaction.pages.after(cursor, include_hidden=False, bodies=False)
        gone = [each.page.url for each in later if each.record(include_hidden=False)["gone"]]
    assert gone == ["http://a.test/"]


def test_preference_does_not_beat_a_fuller_page(sim):
    sim.web = {"/": article("Story", STORY, link_list("http://b.test/")), "http://b.test/": article("Cut", STORY[:4])}
    sim.restart(scope="web", dedup={"prefer": ["b.test"]}).run()
    assert copies(sim) == {"http://b.test/": ("http://a.test/", "partial")}


def test_canonical_is_believed_only_of_a_true_copy(sim):
    head = '<link rel="canonical" href="/story">'
    sim.web = {"/": ["/print", "/other", "/story"], "/story": article("Story", STORY)}
    sim.web |= {"/print": article("Story", STORY, head=head), "/other": article("Other", head=head)}
    sim.restart().run()
    assert copies(sim) == {"http://a.test/print": ("http://a.test/story", "exact")}


def test_index_pages_are_judged_by_their_links(sim):
    def index(*numbers):
        return "<title>Archive</title>" + "".join(f'<p><a href="/item{n}">Read the next item</a></p>' for n in numbers)

    sim.web = {"/": ["/1", "/2", "/sorted"], "/1": index(*range(9)), "/2": index(*range(9, 18))}
    sim.web["/sorted"] = index(*reversed(range(9)))
    sim.restart().run()
    assert copies(sim) == {"http://a.test/sorted": ("http://a.test/1", "exact")}


def test_products_with_one_description_are_no_duplicates(sim):
    paths = [f"/item/{n}" for n in range(12)]
    sim.web = {"/": [*paths, "/again"]} | {path: article(f"Kettle {path}", STORY[:1]) for path in paths}
    sim.web["/again"] = sim.web["/item/0"]
    sim.restart().run()
    assert copies(sim) == {"http://a.test/again": ("http://a.test/item/0", "exact")}


def test_pages_of_a_site_whose_fields_differ_are_no_duplicates(sim):
    sim.web = {"/": ["/1", "/2"]} | {f"/{n}": article("Kettle", STORY, f"<footer>{n}</footer>") for n in (1, 2)}
    sim.restart(rules=[{"follow": ".", "fields": {"number": {"css": "footer"}}}]).run()
    assert copies(sim) == {}


def test_a_listing_that_shows_posts_in_full_is_not_their_original(sim):
    def shown(n):
        return [f'<h2><a href="/post/{n}">Post {n}</a></h2>', *paragraphs(n, 4)]

    sim.web = {"/": article("Blog", [*shown(1), *shown(2)], link_list("/tag")), "/tag": article("Tag", shown(3))}
    sim.web |= {f"/post/{n}": article(f"Post {n}", paragraphs(n, 4)) for n in (1, 2, 3)}
    sim.restart().run()
    assert copies(sim) == {"http://a.test/tag": ("http://a.test/post/3", "near")}


def test_padding_does_not_hide_a_preferred_source(sim):
    sim.web = {"/": article("Story", STORY, link_list("http://b.test/"))}
    sim.web["http://b.test/"] = article("Story", [*STORY, *paragraphs("padding", 2)])
    sim.restart(scope="web", dedup={"prefer": "a.test"}).run()
    assert copies(sim) == {"http://a.test/": ("http://b.test/", "partial")}


def test_the_plainer_url_is_the_original(sim):
    sim.web = {"/": ["/a?t=1&s=2", "/a?t=1"], "/a?t=1&s=2": article("Story"), "/a?t=1": article("Story")}
    sim.restart().run()
    assert copies(sim) == {"http://a.test/a?t=1&s=2": ("http://a.test/a?t=1", "exact")}


def test_junk_is_nobodys_original(sim):
    stuffed = "Cheap boat hire, " * 40
    sim.web = {"/": article("Story", [*STORY, stuffed], link_list("/clean")), "/clean": article("Story", STORY)}
    sim.restart().run()
    assert exported(sim).keys() == {"/clean"}
    assert "keyword_stuffing" in sim.link("/").reason


def test_an_edit_of_dedup_relabels_without_fetching(sim):
    sim.web = {
        "/": article("Story", STORY, link_list("/copy", "/part", "/own", "http://b.test/")),
        "/own": article("Own"),
    }
    sim.web |= {"/copy": article("Story", STORY), "/part": article("Part", STORY[:3])}
    sim.web["http://b.test/"] = sim.web["/copy"]
    sim.restart(scope="web").run()
    before = exported(sim)
    assert before.keys() == {"/", "/part", "/own"}
    assert sim.restart(scope="web", dedup={"hide": ["partial"]}).run() == []
    assert exported(sim).keys() == {"/", "/copy", "/own"}
    assert exported(sim)["/own"]["cursor"] == before["/own"]["cursor"]
    sim.restart(scope="web", dedup={"prefer": "b.test", "stages": ["exact"]})
    assert copies(sim) == {f"http://a.test{path}": ("http://b.test/", "exact") for path in ("/", "/copy")}
    sim.restart(scope="web", dedup={"stages": []})
    assert copies(sim) == {}


def test_workers_share_the_index(sim):
    sim.web = {"/": ["/a", "/b"], "/a": article("Story", STORY), "/b": article("Story", STORY)}
    options = {"politeness": {"connections": 2}, "partition": {"scheme": "host", "workers_per_host": 2}}
    sim.restart(**options).run(most=1)
    second = sim.join(**options)
    ours, theirs = sim.lease(room=1), sim.lease(second, room=1)
    sim.answer(theirs, second)
    sim.answer(ours)
    assert copies(sim) == {"http://a.test/a": ("http://a.test/b", "exact")}


def test_a_store_of_the_first_format_is_upgraded_and_its_pages_judged(sim):
    sim.web = {"/": article("Story", STORY, link_list("/copy")), "/copy": article("Story", STORY)}
    sim.restart(dedup={"stages": []}).run()
    sim.frontier.leave()
    with sim.database.read() as connection:
        rows = {name: connection.execute(text(f"SELECT * FROM {name}")).mappings().all() for name in FIRST_TABLES}
    go_back_to(sim.database, "0001")
    with sim.database.write() as connection:
        for name, old in rows.items():
            columns = [column["name"] for column in inspect(connection).get_columns(name)]
            insert = text(f"INSERT INTO {name} ({', '.join(columns)}) VALUES (:{', :'.join(columns)})")
            connection.execute(
                insert, [{column: _plain(row[RENAMED.get(column, column)]) for column in columns} for row in old]
            )
    sim.frontier = None
    assert sim.restart().run() == []
    assert copies(sim) == {"http://a.test/copy": ("http://a.test/", "exact")}


FIRST_TABLES = ("crawls", "sites", "queues", "links", "edges", "pages")
RENAMED = {"resting": "free_at"}


def _plain(value):
    return json.dumps(value) if isinstance(value, list | dict) else value


@pytest.fixture(scope="module")
def crawled(module_web, module_project):
    """The project, a site with a partial duplicate, its mirror, and the crawl's summary."""
    web, project = module_web, module_project
    stories = {f"/{n}": article(f"Story {n}") for n in range(4)} | {"/whole": article("Whole", WITH_HEADINGS)}
    home = web.site(stories | {"/": linking(*stories, "/end"), "/end": article("End", STORY[5:])})
    mirror = web.site(stories | {"/": linking(*stories)})
    project.write(seeds=[home.url + "/", mirror.url + "/"], dedup={"prefer": [home.host]})
    return project, home, mirror, project.crawl().stderr


def test_the_summary_counts_duplicates_by_kind(crawled):
    *_, summary = crawled
    assert "5 exact duplicates, 1 partial duplicate" in summary


def test_the_default_export_leaves_out_exact_duplicates(crawled):
    project, *_ = crawled
    assert len(project.pages(labelled_too=False)) == len(project.pages()) - 5


def test_duplicates_lists_mirrors_and_then_clusters(crawled):
    project, home, mirror, _ = crawled
    mirrored, largest, *others = project.lines("duplicates")
    assert (mirrored["type"], set(mirrored["sites"]), mirrored["pages"]) == ("mirror", {home.host, mirror.host}, 5)
    assert (largest["url"], len(largest["duplicates"]), len(others)) == (home.url + "/whole", 2, 4)
    assert "6 duplicates in 5 clusters" in project.run("duplicates").stdout


def test_explain_lists_the_sections_that_matched(crawled):
    project, home, _, _ = crawled
    [explained] = project.lines("explain", home.url + "/end")
    assert (explained["duplicate_of"], explained["duplicate_kind"]) == (home.url + "/whole", "partial")
    assert explained["duplicate_score"] == 1
    assert explained["matched_sections"] == ["Second part: 1 of 3 paragraphs", "Third part: 3 of 3 paragraphs"]
    assert "Third part: 3 of 3" in project.run("explain", home.url + "/end").stdout


OWN_PROJECT = """
import scrapy

ADDONS = {"silkline.addons.Duplicates": 0}
SILKLINE_TEXT_FIELD, SILKLINE_ID_FIELD = "body", "address"
SPIDER_MODULES = ["own"]
TELNETCONSOLE_ENABLED = REMOTE_CONTROL_ENABLED = False

class Stories(scrapy.Spider):
    name = "stories"
    async def start(self):
        yield scrapy.Request(self.url)
    def parse(self, response):
        yield {"address": response.url, "body": response.css("p::text").getall()}
        yield {"note": "no text"}
        yield from response.follow_all(css="a")
"""


@pytest.mark.parametrize(
    ("settings", "kinds"), [([], [None, "partial"]), (["-s", "SILKLINE_DROP="], [None, "exact", "partial"])]
)
def test_the_add_on_for_other_spiders(web, project, settings, kinds):
    site = web.site({"/": article("Story", STORY, link_list("/copy")), "/part": article("Part", STORY[:3])})
    site.pages["/copy"] = article("Story", STORY, link_list("/part"))
    (project.folder / "own.py").write_text(OWN_PROJECT)
    project.env |= {"SCRAPY_SETTINGS_MODULE": "own", "PYTHONPATH": str(project.folder)}
    done = project.execute(BIN / "scrapy", "crawl", "stories", "-a", f"url={site.url}/", "-o", "out.jsonl", *settings)
    items = [json.loads(line) for line in (project.folder / "out.jsonl").read_text().splitlines()]
    assert [item["duplicate_kind"] for item in items if "body" in item] == kinds
    assert done.stderr.count('An item has no "address"') == 1


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"SILKLINE_DROP": "exact,nearly"}, '"nearly" is not a kind'),
        ({"SILKLINE_LINKS": "mysql://db/a"}, "postgresql://"),
    ],
)
def test_a_wrong_setting_of_the_add_on_ends_scrapy_at_its_start_with_a_message(monkeypatch, caplog, settings, cause):
    async def start():
        with pytest.raises(SystemExit, match="2"):
            DuplicateItemPipeline.from_crawler(SimpleNamespace(settings=Settings(settings), spider=Spider("stories")))

    monkeypatch.setitem(sys.modules, "scrapy.cmdline", None)
    asyncio.run(start())
    assert cause in caplog.text
