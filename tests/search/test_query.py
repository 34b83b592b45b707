"""The pure parts of search: queries, tokens, snippets and ranking."""

import pytest

from silkline.search.query import MAX_TERMS, Filter, parse_query
from silkline.search.ranking import PageFacts, SearchMatch, rank
from silkline.search.snippets import SNIPPET_LENGTH, snippets
from silkline.search.words import MAX_ANCHORS_PER_SITE, anchor_texts, indexable, split_words, url_words
from silkline.stores.search.index_file import stems


def spelt(lists, between):
    return [between.join(" ".join(term.tokens) for term in terms) for terms in lists]


@pytest.mark.parametrize(
    ("text", "required", "excluded"),
    [
        ("The Silk  road", ["silk", "road"], []),
        ("to be or not", ["not"], []),
        ("A report of the WHO", ["report", "who"], []),
        ("the who", ["the", "who"], []),
        ('"the silk road" -"sea route" -camel', ["the silk road"], ["sea route", "camel"]),
        ("“silk road” «tea»", ["silk road", "tea"], []),
        ('an "open quote', ["open quote"], []),
        ("silk OR tea AND road", ["silk|tea", "road"], []),
        ("OR silk OR", ["silk"], []),
        ("silk OR -tea", ["silk"], ["tea"]),
        ("pg_dump e-mail c++ --force - x", ["pg dump", "e mail", "c", "force", "x"], []),
        ("title:( site: after:soon lang:english", ["title", "site", "after soon", "lang english"], []),
        ('"site:a.test"', ["site a test"], []),
        ("ＳＱＬ ｶﾞｽ", ["sql", "ガス"], []),
        ("候鸟迁徙", ["候鸟", "候鸟|鸟迁", "鸟迁|迁徙", "迁徙"], []),
        ('"候鸟迁徙" -北京大学', ["候鸟 鸟迁 迁徙"], ["北京 京大 大学"]),
        ("2024年 -第3章", ["2024", "年"], ["第 3+章"]),
        ('* "" \x00 \udcff \u0301 😀', [], []),
    ],
)
def test_words(text, required, excluded):
    query = parse_query(text)
    assert (spelt(query.required, "|"), spelt(query.excluded, "+")) == (required, excluded)


def test_filters():
    query = parse_query("Site:WWW.Example.com site:https://b.test/x -site:*.c.test lang:en-GB -language:de")
    assert (query.only, query.without) == (Filter(["com.example", "test.b"], ["en"]), Filter(["test.c"], ["de"]))
    query = parse_query("after:2023 after:2024/5 before:2025-01-31 -after:2024-12-01 before:2024-02-30")
    assert (query.after, query.before, query.words) == ("2024-05-01", "2024-12-01", ["before", "2024", "02", "30"])


def test_a_query_is_bounded():
    for text in (" ".join(f"w{n}" for n in range(999)), " OR ".join(f"w{n}" for n in range(999))):
        assert len(parse_query(text).terms) == MAX_TERMS


def test_tokens():
    assert indexable("naïve “text” — kept as it is") == "naïve “text” — kept as it is"
    assert indexable("用SQL查候鸟。ﬁne🦩bird").split() == ["用", "SQL", "查候", "候鸟", "鸟", "。fine", "bird"]
    assert split_words(url_words("https://www.a.test:8080/caf%C3%A9_menu/index.html?dish=soup")) == [
        *("a", "test", "café", "menu", "dish", "soup")
    ]


def marked(text, query):
    [snippet] = snippets([text], parse_query(query).terms, stems)
    assert len(snippet.text) <= SNIPPET_LENGTH + 4
    return "".join(f"[{piece}]" if is_match else piece for piece, is_match in snippet.pieces())


@pytest.mark.parametrize(
    ("text", "query", "expected"),
    [
        ("Running runs; a rune, rerun.", "run", "[Running] [runs]; a rune, rerun."),
        ("Cities and a city, citing.", "city", "[Cities] and a [city], citing."),
        ("İ CAFÉ\n   au   lait", "cafe", "İ [CAFÉ] au lait"),
        ("Silk, and the silk  roads.", '"silk road"', "Silk, and the [silk roads]."),
        ("关于候鸟迁徙的SQL成果", "候鸟迁徙 sql 果", "关于[候鸟迁徙]的[SQL]成[果]"),
        ("关于候鸟迁徙的候鸟", '"候鸟迁徙"', "关于[候鸟迁徙]的候鸟"),
        ("भारत की राजधानी दिल्ली है", "राजधानी", "भारत की [राजधानी] दिल्ली है"),
        ("No match.", "silk", "No match."),
        ("", "silk", ""),
    ],
)
def test_a_snippet_marks_what_has_matched(text, query, expected):
    assert marked(text, query) == expected


def test_a_snippet_is_the_passage_with_the_most_words_of_the_query():
    filler = "Some other words are here. " * 30
    snippet = marked(f"Silk, silk and silk. {filler}They sold tea for silk. {filler}", "silk tea")
    assert snippet.startswith("… Some other")
    assert snippet.endswith(" …")
    assert "They sold [tea] for [silk]." in snippet


def test_a_site_has_one_vote_for_a_text_and_a_bounded_number_in_all():
    assert anchor_texts([("a", "Shop"), ("a", "shop"), ("b", "Shop")]) == ["shop", "shop"]
    assert len(anchor_texts([*(("a", f"text {n}") for n in range(999)), ("b", "other")])) == MAX_ANCHORS_PER_SITE + 1


def match(number, bm25, of=None, kind=None):
    return SearchMatch(
        PageFacts(number, f"/{number}", "", None, None, [], "text/html", of and f"/{of}", kind), bm25, 0.0
    )


def test_folding():
    matches = [match(1, 5), match(2, 2, 1, "near"), match(3, 9, 2, "partial")]  # a chain
    matches += [match(4, 8, 99, "exact"), match(5, 7, 99, "near")]  # their original does not match
    matches += [match(6, 6, 99, "partial"), match(7, 5, 99, "partial")]
    assert [(each.page.url, each.score, each.duplicates) for each in rank(matches, ["w"], {}, {}, {})] == [
        *(("/1", 9, ["/3", "/2"]), ("/4", 8, ["/5"]), ("/6", 6, []), ("/7", 5, []))
    ]


def test_no_reputation_outweighs_much_better_content():
    ranked = rank([match(1, 1.0), match(2, 2.5), match(3, 1.1)], ["w"], {1: 1e9, 2: 0.0}, {1: 10**9}, {1: 10**9})
    assert [each.page.link_id for each in ranked] == [2, 1, 3]
