"""Snippets of search results."""

import pytest

from silkline.search.query import parse_query
from silkline.search.snippets import SNIPPET_LENGTH, snippets
from silkline.stores.search.index_file import stems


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
