"""What a search finds and in what order, with the same tests on the search file and on the servers."""

from contextlib import closing
from random import Random

import pytest
from sqlalchemy import insert

from silkline.model.urls import parse
from silkline.reports.searching import Searcher
from silkline.stores.search import file_queries, server_queries
from silkline.stores.tables import ranks
from tests.support.local_web import article, paragraphs, words
from tests.support.searching import ENGINES, HOME, anchor, found_paths, html, link_id, search, simulated, stored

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


def test_each_query_matches_the_expected_pages(corpus):
    assert {query: set(found_paths(corpus, query)) for query in MATCHES} == MATCHES


def test_any_input_is_a_valid_query(corpus):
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


def test_nearby_words_and_an_exact_title_rank_first(corpus):
    assert found_paths(corpus, "amber wolf") == ["/exact", "/near", "/far"]
    assert search(corpus, "amber wolf").hits[2].parts["nearness"] == 0
    assert (found_paths(corpus, "organ"), found_paths(corpus, "organism")) == (
        ["/organ", "/organism"],
        ["/organism", "/organ"],
    )


def test_a_word_that_nearly_every_page_has_still_scores(corpus):
    assert search(corpus, "part").hits[-1].parts["body"] > 0.01


def test_labelled_pages_rank_lower_and_soft_404s_are_left_out(corpus):
    honest, aside, spam = search(corpus, "pills").hits
    assert (honest.labels, aside.labels, spam.labels) == ([], ["off_topic"], ["keyword_stuffing"])
    assert (honest.parts["penalty"], aside.score) == (0, pytest.approx(honest.score / 2))


def test_duplicates_fold_into_their_original(corpus):
    results = search(corpus, "walrus")
    assert (results.total, results.hits[0].url) == (1, HOME + "/original")
    assert sorted(results.hits[0].duplicates) == [HOME + "/copy", HOME + "/part"]
    assert found_paths(corpus, "narwhal") == ["/part"]


def test_a_hit_has_its_title_date_language_and_snippet(corpus):
    [hit] = search(corpus, "ferries lang:de").hits
    assert (hit.link_id, hit.title, hit.date, hit.language) == (link_id(corpus, "/new"), "Note", "2024-05-17", "de")
    assert [piece for piece, is_match in hit.snippet.pieces() if is_match] == ["ferry"]


def test_paging(corpus, monkeypatch):
    whole = found_paths(corpus, "otter", limit=99)
    assert [url for offset in (0, 10, 20, 30) for url in found_paths(corpus, "otter", offset=offset)] == whole
    assert len(set(whole)) == search(corpus, "otter").total == 25
    for module in (file_queries, server_queries):
        monkeypatch.setattr(module, "MAX_RANKED", 5)
    results = search(corpus, "otter")
    assert (results.total, results.reachable, found_paths(corpus, "otter")) == (25, 5, whole[:5])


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
