"""Parsing a search query, and splitting text into tokens."""

import pytest

from silkline.search.query import MAX_TERMS, Filter, parse_query
from silkline.search.words import indexable, split_words, url_words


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
def test_a_query_is_parsed_into_required_and_excluded_terms(text, required, excluded):
    query = parse_query(text)
    assert (spelt(query.required, "|"), spelt(query.excluded, "+")) == (required, excluded)


def test_site_language_and_date_filters_are_parsed():
    query = parse_query("Site:WWW.Example.com site:https://b.test/x -site:*.c.test lang:en-GB -language:de")
    assert (query.only, query.without) == (Filter(["com.example", "test.b"], ["en"]), Filter(["test.c"], ["de"]))
    query = parse_query("after:2023 after:2024/5 before:2025-01-31 -after:2024-12-01 before:2024-02-30")
    assert (query.after, query.before, query.words) == ("2024-05-01", "2024-12-01", ["before", "2024", "02", "30"])


def test_a_query_is_bounded():
    for text in (" ".join(f"w{n}" for n in range(999)), " OR ".join(f"w{n}" for n in range(999))):
        assert len(parse_query(text).terms) == MAX_TERMS


def test_text_and_urls_are_split_into_tokens():
    assert indexable("naïve “text” — kept as it is") == "naïve “text” — kept as it is"
    assert indexable("用SQL查候鸟。ﬁne🦩bird").split() == ["用", "SQL", "查候", "候鸟", "鸟", "。fine", "bird"]
    assert split_words(url_words("https://www.a.test:8080/caf%C3%A9_menu/index.html?dish=soup")) == [
        *("a", "test", "café", "menu", "dish", "soup")
    ]
