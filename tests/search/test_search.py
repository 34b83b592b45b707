"""Search, with the same tests on the search file and on the servers."""

import os
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from random import Random
from uuid import uuid4

import pytest
from sqlalchemy import insert

from silkline.cli.search import query_of
from silkline.errors import StoreError, UsageError
from silkline.model.fetches import Outcome
from silkline.model.links import Edge, State
from silkline.model.urls import parse
from silkline.pipelines.storing.indexing import FILE_NAME
from silkline.reports.searching import Searcher
from silkline.search.ranking import PageFacts, SearchMatch, rank
from silkline.stores.database import Database
from silkline.stores.search import feed, file_queries, file_writing, index_file, server_queries
from silkline.stores.search.server_index import SearchServer
from silkline.stores.store import Store
from silkline.stores.tables import ranks
from silkline.stores.transfer import copy_crawl
from tests.simulation import Simulation, page_at, redirect
from tests.support.local_web import article, link_list, page, paragraphs, star, words
from tests.support.product import wait_until

slow = pytest.mark.slow
ENGINES = ["file", pytest.param("opensearch", marks=slow), pytest.param("elasticsearch-postgresql", marks=slow)]
HOME = "http://a.test"
ALWAYS_DUE = {"min": "1h", "max": "1h"}


@contextmanager
def simulated(request, folder):
    engine, fixture = request.param, request.getfixturevalue
    on_server = engine.endswith("postgresql")
    database = Database.on_server(fixture("postgres").new_database()) if on_server else Database.in_file(folder / "db")
    sim = Simulation(database, folder)
    if not engine.startswith("file"):
        url = "opensearch+" + fixture("opensearch").url if engine == "opensearch" else fixture("elasticsearch_url")
        sim.search = SearchServer(url, f"test-{uuid4().hex}")
        sim.search.prepare()
    with closing(database):
        yield sim


@pytest.fixture(params=["file", pytest.param("file-postgresql", marks=slow), ENGINES[1]])
def crawl(request, tmp_path):
    with simulated(request, tmp_path) as sim:
        yield sim


def search(sim, text, **options):
    with closing(Searcher(sim.crawl_file, sim.store)) as searcher:
        return searcher.search(text, **options)


def found(sim, text, **options):
    return [hit.url.removeprefix(HOME) for hit in search(sim, text, **options).hits]


def link_id(sim, path):
    with sim.store.read() as transaction:
        [link] = transaction.links.by_url([parse(HOME + path)]).values()
    return link.id


def html(key, text="", *, title="Note", heading="Part", lang="en", day=None, after=""):
    """Pages of one length, which are not duplicates of each other."""
    meta = f'<meta name="date" content="{day}">' if day else ""
    body = f"<article><h2>{heading}</h2><p>{text} {words(key, 60)}</p></article>{after}"
    return f'<html lang="{lang}"><head><title>{title}</title>{meta}</head><body>{body}</body></html>'


def anchor(href, text, rel=""):
    return f'<nav><a href="{href}" rel="{rel}">{text}</a></nav>'


def stored(path, **changes):
    return Outcome(State.STORED, "stored", page=page_at(parse(HOME + path), **changes))


STORY = paragraphs("story", 9)
PAGES = {
    "/1": html(1, "quince", title="Quince"),
    "/2": html(2, "other", heading="Quince"),
    "/3": html(3, "<em>quince</em>"),
    "/4": html(4, "quince", after="<nav><b>medlar</b></nav>"),
    "/caf%C3%A9-opening_hours.html": html(5),
    "/run": html(6, "The runners were running to the cities."),
    "/who": html(7, "A song by The Who about pg_dump, C++ and a naïve ＳＱＬ ﬁlter."),
    "/exact": html(8, "amber wolf"),
    "/near": html(9, "wolf in the amber"),
    "/far": html(10, f"amber {words('gap', 12)} wolf"),
    "/stress": html(11, "<b>green</b> and then <b>heron</b>"),
    "/zh": html(12, "北京大学的研究人员公布了候鸟迁徙的新成果，2024年用Python分析。", lang="zh"),
    "/zh2": html(13, "等候的时候，鸟儿飞过北京。", lang="zh"),
    "/ja": html(14, "東京タワーの近くでｺｰﾋｰを飲みました。", lang="ja"),
    "/ru": html(15, "Москва стоит на реке. भारत की राजधानी ดื่มน้ำเย็น 5 \xb5m \u2f24\u2f08", lang="ru"),
    "/letters": html(24, "Łódź, Tromsø, Đà Nẵng, ΟΔΟΣ, 𝐁𝐨𝐥𝐝 Ⅳ, co\xadoperation"),
    "/scan": stored("/scan", title="Harbour survey", text="", labels=["empty"]),
    "/old": html(16, "ferry", day="2023-12-31T23:30:00-05:00"),
    "/new": html(17, "ferry", day="2024-05-17", lang="de"),
    "http://news.b.test/": html(18, "ferry"),
    "http://b.test/": html(19, "ferry"),
    "http://bb.test/": html(20, "ferry"),
    "/original": article("Story", [*STORY, "A walrus."]),
    "/copy": article("Story", [*STORY, "A walrus."]),
    "/part": article("Story", [*STORY[:4], "A walrus, a narwhal."]),
    "/spam": stored("/spam", title="Pills", text="pills " * 9, labels=["keyword_stuffing"]),
    "/aside": stored("/aside", title="Pills", text="On pills.", relevance=0.1),
    "/honest": stored("/honest", title="Pills", text="On pills."),
    "/missing": stored("/missing", title="Pills", text="No pills.", labels=["soft_404"]),
    "/field": stored("/field", fields={"author": "Ann Quill", "price": None}),
    "/organ": html(21, "organ", title="Organ - Notes"),
    "/organism": html(22, "organism organisms", title="Organism - Notes"),
    "/pointer": html(23, after=anchor("/4", "orchard") + anchor("/1", "sponsor", "nofollow") + anchor("/2", "Next »")),
    **{f"/list/{n}": html(f"list {n}", "otter " * (1 + n % 5)) for n in range(25)},
}


@pytest.fixture(scope="module", params=ENGINES)
def corpus(request, tmp_path_factory):
    with simulated(request, tmp_path_factory.mktemp("search")) as sim:
        sim.web = PAGES
        sim.restart(seeds=[parse(href, HOME).href for href in PAGES]).run()
        yield sim


MATCHES = {
    "run city": {"/run"},
    "the runner of a city": {"/run"},
    "runner wolf": set(),
    "runner OR heron": {"/run", "/stress"},
    '"the who"': {"/who"},
    "PG_DUMP c++ naive sql filter": {"/who"},
    "dump_pg": set(),
    '"amber wolves"': set(),
    '"amber wolf"': {"/exact"},
    '"wolf in the amber"': {"/near"},
    '"green heron"': set(),
    'amber -"amber wolf"': {"/near", "/far"},
    "quince -orchard": {"/1", "/2", "/3"},
    "cafe opening hour": {"/caf%C3%A9-opening_hours.html"},
    "html": set(),
    "quince orchard": {"/4"},
    "medlar OR sponsor OR next": set(),
    "quill": {"/field"},
    "候鸟": {"/zh"},
    "鸟": {"/zh", "/zh2"},
    "果": {"/zh"},
    "北京 -大学": {"/zh2"},
    "北京大学候鸟的迁徙": {"/zh"},
    '"北京大学候鸟"': set(),
    "北京大学有哪些候鸟": {"/zh"},
    '"新成果 2024年"': {"/zh"},
    "python分析": {"/zh"},
    "タワー コーヒー": {"/ja"},
    "МОСКВА राजधानी": {"/ru"},
    "น้ำ \xb5m 大人": {"/ru"},
    'lodz tromso "da nang" οδος bold iv cooperation': {"/letters"},
    "Łódź ΟΔΟΣ": {"/letters"},
    "harbour": {"/scan"},
    "quill the OR runner": set(),
    "ferry site:b.test": {"http://b.test/", "http://news.b.test/"},
    "site:news.b.test site:bb.test": {"http://news.b.test/", "http://bb.test/"},
    "ferry -site:b.test -lang:de": {"/old", "http://bb.test/"},
    "lang:ja lang:de": {"/ja", "/new"},
    "ferry after:2024": {"/new"},
    "ferry before:2024": {"/old"},
    "after:2024-05-17 before:2024-05-18": {"/new"},
    "": set(),
}


def test_what_matches(corpus):
    assert {query: set(found(corpus, query)) for query in MATCHES} == MATCHES


def test_whatever_is_typed_is_a_query(corpus):
    pieces = [
        *"\"-*^:(){}\\'%\x00\udcff\u0301ー鸟😀",
        " ",
        " ",
        "NEAR",
        "NOT",
        " OR ",
        "site:",
        "lang:",
        "title:",
        "wolf",
    ]
    random = Random(1)
    queries = ["".join(random.choices(pieces, k=random.randint(1, 9))) for _ in range(60)]
    queries += ["x" * 5000, "候鸟迁徙研究" * 200, "site:*a*.test", "site:[::1]", "-" + "a." * 400]
    queries += [" ".join(f"w{n} -v{n} site:s{n}.test" for n in range(99)), " ".join(map(chr, range(0x4E00, 0x4E40)))]
    with closing(Searcher(corpus.crawl_file, corpus.store)) as searcher:
        for query in queries:
            results = searcher.search(query)
            assert len(results.hits) == min(results.total, 10), query


def test_the_fields_are_weighed_and_the_parts_add_up(corpus):
    hits = search(corpus, "quince").hits
    assert [hit.url.removeprefix(HOME) for hit in hits] == ["/1", "/2", "/3", "/4"]
    assert [[name for name, part in hit.parts.items() if part] for hit in hits] == [
        *(["title", "body", "whole_title"], ["headings", "body"], ["emphasis", "body"], ["body"])
    ]
    assert [sum(hit.parts.values()) for hit in hits] == pytest.approx([hit.score for hit in hits])
    # The same figures on every engine, although a server rounds the lengths of texts.
    assert (hits[0].parts["title"], hits[0].parts["body"]) == pytest.approx((5.1, 1.25), rel=0.1)


def test_near_words_and_the_very_title_come_first(corpus):
    assert found(corpus, "amber wolf") == ["/exact", "/near", "/far"]
    assert search(corpus, "amber wolf").hits[2].parts["nearness"] == 0
    assert (found(corpus, "organ"), found(corpus, "organism")) == (["/organ", "/organism"], ["/organism", "/organ"])


def test_a_word_that_nearly_every_page_has_still_scores(corpus):
    assert search(corpus, "part").hits[-1].parts["body"] > 0.01


def test_labelled_pages_sink_and_missing_ones_never_show(corpus):
    honest, aside, spam = search(corpus, "pills").hits
    assert (honest.labels, aside.labels, spam.labels) == ([], ["off_topic"], ["keyword_stuffing"])
    assert (honest.parts["penalty"], aside.score) == (0, pytest.approx(honest.score / 2))


def test_duplicates_fold_into_their_original(corpus):
    results = search(corpus, "walrus")
    assert (results.total, results.hits[0].url) == (1, HOME + "/original")
    assert sorted(results.hits[0].duplicates) == [HOME + "/copy", HOME + "/part"]
    assert found(corpus, "narwhal") == ["/part"]


def test_a_part_that_matches_far_better_than_its_whole_shows_itself():
    whole, part = (
        PageFacts(n, f"/{n}", "", None, None, [], "", *copy) for n, copy in enumerate([(None, None), ("/0", "partial")])
    )
    for score, shown in ((1.5, ["/0"]), (3.0, ["/1", "/0"])):
        ranked = rank([SearchMatch(whole, 1.0, 0), SearchMatch(part, score, 0)], ["a"], {}, {}, {})
        assert [each.page.url for each in ranked] == shown


def test_what_a_shell_does_to_a_query_is_put_right():
    assert query_of(["vacuum", "-press release", "--"]) == 'vacuum -"press release" --'
    with pytest.raises(UsageError, match="Did you mean --explain"):
        query_of(["vacuum", "--explian"])


def test_a_hit(corpus):
    [hit] = search(corpus, "ferries lang:de").hits
    assert (hit.link_id, hit.title, hit.date, hit.language) == (link_id(corpus, "/new"), "Note", "2024-05-17", "de")
    assert [piece for piece, is_match in hit.snippet.pieces() if is_match] == ["ferry"]


def test_paging(corpus, monkeypatch):
    whole = found(corpus, "otter", limit=99)
    assert [url for offset in (0, 10, 20, 30) for url in found(corpus, "otter", offset=offset)] == whole
    assert len(set(whole)) == search(corpus, "otter").total == 25
    for module in (file_queries, server_queries):
        monkeypatch.setattr(module, "MAX_RANKED", 5)
    results = search(corpus, "otter")
    assert (results.total, results.reachable, found(corpus, "otter")) == (25, 5, whole[:5])


def test_pagerank_and_clicks_lift_a_page_but_not_in_the_root_set(corpus):
    searcher = Searcher(corpus.crawl_file, corpus.store)
    before = searcher.matching("ferry", 200)
    assert before == [hit.link_id for hit in searcher.search("ferry").hits]
    with corpus.database.write() as connection:
        connection.execute(insert(ranks), {"link_id": before[3], "crawl_id": 1, "pagerank": 0.5, "standing": 5.0})
    with corpus.store.write() as transaction:
        for _ in range(9):
            transaction.clicks.add_click("ferry", before[4], 5)
    assert [hit.link_id for hit in searcher.search("ferry").hits[:2]] == [before[4], before[3]]
    assert searcher.matching("ferry", 3) == before[:3]


def revisit(sim):
    sim.now += 7200
    sim.restart(recrawl=ALWAYS_DUE).run()


def test_a_search_sees_each_change(crawl):
    crawl.web = {"/": html(0, after=link_list("/a", "/b")), "/a": html(1, "badger"), "/b": html(2, "badger")}
    crawl.restart(recrawl=ALWAYS_DUE)
    assert found(crawl, "badger") == []
    crawl.run(most=2)
    assert found(crawl, "badger") == ["/a"]
    crawl.run()
    assert sorted(found(crawl, "badger")) == ["/a", "/b"]
    crawl.web |= {"/a": html(1, "stoat"), "/b": Outcome(State.FAILED, "HTTP 404")}
    revisit(crawl)
    assert (search(crawl, "badger").total, found(crawl, "stoat")) == (0, ["/a"])
    crawl.web["/b"] = html(2, "badger")
    crawl.now += 100 * 86400
    revisit(crawl)
    assert found(crawl, "badger") == ["/b"]


def test_anchor_text_counts_whenever_and_however_its_link_is_found(crawl):
    crawl.web = {
        "/": html(0, after=anchor("/target", "early") + anchor("/late", "on")),
        "/target": html(1),
        "/late": html(2, after=anchor("/target", "later") + anchor("/moved", "detour")),
        "/moved": redirect("/again"),
        "/again": redirect("/target"),
    }
    crawl.restart(recrawl=ALWAYS_DUE).run(most=2)
    assert (found(crawl, "early"), found(crawl, "later")) == (["/target"], [])
    crawl.run(most=3)
    assert (found(crawl, "early later"), found(crawl, "detour")) == (["/target"], [])
    crawl.run()
    assert found(crawl, "detour") == ["/target"]
    crawl.web["/late"] = html("changed", after=anchor("/target", "Early") + anchor("/moved", "bypass"))
    revisit(crawl)
    assert (found(crawl, "later OR detour"), found(crawl, "early bypass")) == ([], ["/target"])
    crawl.web["/late"] = Outcome(State.FAILED, "HTTP 404")
    revisit(crawl)
    assert (found(crawl, "bypass"), found(crawl, "early")) == ([], ["/target"])


def test_a_menu_counts_once_and_spam_not_at_all(sqlite_sim):
    sqlite_sim.web = {f"/{n}": html(n, after=anchor("/shop", "lamps")) for n in range(20)}
    sqlite_sim.web |= {f"http://{name}.test/": html(name, after=anchor(HOME + "/maker", "lamps")) for name in "bc"}
    sqlite_sim.web["/spam"] = stored("/spam", labels=["hidden_text"])
    sqlite_sim.web["/spam"].edges = [Edge(parse(HOME + "/fake"), "lamps")]
    sqlite_sim.restart(seeds=[parse(href, HOME).href for href in sqlite_sim.web]).run()
    assert found(sqlite_sim, "lamps") == ["/maker", "/shop"]


def badgers(sim, count, **options):
    sim.otherwise = lambda path: html(path, "badger")
    sim.restart(seeds=[f"{HOME}/{n}" for n in range(count)], **options).run()
    return sim.crawl_file.data_folder / FILE_NAME


def test_the_file_is_made_again_when_it_is_missing_damaged_or_outdated(sqlite_sim, monkeypatch):
    monkeypatch.setattr(feed, "PAGES_PER_BATCH", 2)
    file = badgers(sqlite_sim, 5)
    before = search(sqlite_sim, "badger")
    assert before.total == 5
    for spoil in (file.unlink, lambda: file.write_bytes(b"junk" * 999), lambda: file.write_bytes(b"")):
        spoil()
        assert search(sqlite_sim, "badger") == before
    monkeypatch.setattr(index_file, "VERSION", index_file.VERSION + 1)
    assert search(sqlite_sim, "badger") == before


def test_the_file_follows_a_store_that_is_migrated_or_begun_afresh(sqlite_sim, tmp_path):
    badgers(sqlite_sim, 3)
    before = found(sqlite_sim, "badger")
    other = Simulation(Database.in_file(tmp_path / "other"), tmp_path)
    other.now += 1
    other.otherwise = lambda path: html(path, "stoat")
    other.restart(seeds=[f"{HOME}/{n}" for n in range(5)]).run()
    assert (found(other, "badger"), len(found(other, "stoat"))) == ([], 5)
    assert found(sqlite_sim, "badger") == before
    shared = Simulation(Database.in_file(tmp_path / "shared"), tmp_path)
    shared.join(name="earlier")  # its links have the first ids
    copy = Store.open(shared.database, "crawl")
    copy_crawl(sqlite_sim.store, copy, lambda table, rows: None)
    sqlite_sim.store = copy
    assert [hit.link_id for hit in search(sqlite_sim, "badger").hits] == [link_id(sqlite_sim, url) for url in before]


def test_old_versions_do_not_pile_up(sqlite_sim, monkeypatch):
    monkeypatch.setattr(file_writing, "_MIN_DEAD_TO_REBUILD", 1)
    file = badgers(sqlite_sim, 1, recrawl=ALWAYS_DUE)
    for version in range(8):
        sqlite_sim.web["/0"] = html(version, f"edition{version}")
        sqlite_sim.now += 7200
        sqlite_sim.restart(seeds=[f"{HOME}/0"], recrawl=ALWAYS_DUE).run()
        assert (found(sqlite_sim, f"edition{version}"), found(sqlite_sim, f"edition{version - 1}")) == (["/0"], [])
    with closing(sqlite3.connect(file)) as connection:
        assert connection.execute("SELECT count(*) FROM body_docsize").fetchone()[0] <= 3


def test_threads_share_the_indexing(sqlite_sim, monkeypatch):
    monkeypatch.setattr(feed, "PAGES_PER_BATCH", 3)
    badgers(sqlite_sim, 30)
    with closing(Searcher(sqlite_sim.crawl_file, sqlite_sim.store)) as searcher, ThreadPoolExecutor(6) as pool:
        results = list(pool.map(searcher.search, ["badger"] * 6))
    assert (results[0].total, results) == (30, results[:1] * 6)


@slow
def test_a_server_that_is_away_is_an_error_and_not_an_empty_answer(sqlite_sim, opensearch):
    sqlite_sim.search = SearchServer("opensearch+" + opensearch.url, f"test-{uuid4().hex}")
    sqlite_sim.search.prepare()
    badgers(sqlite_sim, 1)
    assert found(sqlite_sim, "badger") == ["/0"]
    opensearch.request("DELETE", f"/{sqlite_sim.search.index}")
    with pytest.raises(StoreError, match="no such index"):
        found(sqlite_sim, "badger")
    sqlite_sim.store.search = None
    with pytest.raises(StoreError, match=r"set store\.pages"):
        found(sqlite_sim, "badger")


def test_pages_that_have_not_been_migrated_are_not_looked_for_on_the_server(sqlite_sim, web):
    badgers(sqlite_sim, 1)
    sqlite_sim.store.search = SearchServer(web.site().url, "never-asked")
    with pytest.raises(StoreError, match="silkline migrate"):
        found(sqlite_sim, "badger")


def indexed(project):
    """Without the help of a search."""
    with closing(sqlite3.connect(project.folder / "silkline-data/crawl" / FILE_NAME)) as connection:
        return connection.execute("SELECT count(*) FROM documents").fetchone()[0]


@pytest.fixture(scope="module")
def crawled(module_web, module_project):
    web, project = module_web, module_project
    site = web.site(star(3) | {"/0": page("[b]House", "<p>A lantern \x1b[2J in a house.</p>")})
    site.pages |= {f"/{n}": page(f"Shed {n}", f"<p>A lantern in shed {n}.</p>") for n in (1, 2)}
    project.write(seeds=[site.url + "/"]).crawl()
    assert indexed(project) == 4, "the crawl itself must fill the index"
    return project, site


def test_search_prints_a_page_of_results_with_their_scores(crawled):
    project, site = crawled
    shown = project.run("search", "lanterns", "house", "OR", "shed", "--explain", "--limit", "2")
    assert shown.stdout.startswith(f"1. [b]House\n   {site.url}/0\n")
    assert ("\x1b" in shown.stdout, " = title " in shown.stdout) == (False, True)
    assert shown.stderr == "1 to 2 of 3 results. For more: --page 2\n"


def test_search_as_json_has_snippets_and_highlights(crawled):
    project, _ = crawled
    [hit] = project.lines("search", "-house", "lantern", "--limit", "1", "--page", "2")
    assert hit["title"].startswith("Shed")
    assert [hit["snippet"][start:end] for start, end in hit["highlights"]] == ["lantern"]


def test_a_crawl_goes_on_when_its_index_cannot_be_written(web, project):
    (project.folder / "silkline-data/crawl" / FILE_NAME).mkdir(parents=True)
    log = project.write(seeds=[web.site(star(1)).url + "/"]).crawl().stderr
    assert ("The search index is falling behind" in log, "2 new pages" in log) == (True, True)


@slow
def test_two_workers_index_as_they_go_and_a_kill_loses_nothing(web, project):
    site = web.site(star(500))
    process = project.write(seeds=[site.url + "/"], politeness={"delay": "0.2s"}).start("--workers", "2")

    def has_indexed():
        try:
            return indexed(project)
        except sqlite3.OperationalError:
            return False

    wait_until(has_indexed)
    everything = ["search", f"site:{site.host}", "--limit", "1000"]
    assert indexed(project) <= len(project.lines(*everything))
    assert process.poll() is None
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert {hit["url"] for hit in project.lines(*everything)} == project.pages().keys()
