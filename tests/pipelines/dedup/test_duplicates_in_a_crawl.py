"""Duplicates in a crawl."""

import json

from sqlalchemy import inspect, text

from tests.simulation import go_back_to
from tests.support.local_web import article, link_list, paragraphs

STORY = paragraphs("story", 9)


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


def test_rel_canonical_counts_only_between_real_duplicates(sim):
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


def test_a_longer_copy_is_the_original_even_against_a_preferred_site(sim):
    sim.web = {"/": article("Story", STORY, link_list("http://b.test/"))}
    sim.web["http://b.test/"] = article("Story", [*STORY, *paragraphs("padding", 2)])
    sim.restart(scope="web", dedup={"prefer": "a.test"}).run()
    assert copies(sim) == {"http://a.test/": ("http://b.test/", "partial")}


def test_the_plainer_url_is_the_original(sim):
    sim.web = {"/": ["/a?t=1&s=2", "/a?t=1"], "/a?t=1&s=2": article("Story"), "/a?t=1": article("Story")}
    sim.restart().run()
    assert copies(sim) == {"http://a.test/a?t=1&s=2": ("http://a.test/a?t=1", "exact")}


def test_a_page_with_a_quality_label_is_never_an_original(sim):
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
