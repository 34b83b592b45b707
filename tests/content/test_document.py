"""Links, title and language of an HTML page."""

import pytest

from silkline.content.document import HtmlDocument
from silkline.content.language import page_language, pycld2
from silkline.model.links import Relation
from silkline.model.urls import parse

RUSSIAN = "Это хорошая новость для всех жителей острова, которые работают в городе и возвращаются домой очень поздно."


def document(html, url="http://a.test/d/p"):
    return HtmlDocument(parse(url), html)


def test_edges_are_unique_ordered_and_carry_the_first_text():
    edges = document(
        '<base href="/b/"><a href="x#1"><img alt="Picture"></a><a href="x#2">Later</a><a href="#top">Up</a>'
        '<a href="y" rel="NoFollow"></a><a href="y">\n Why \x1b not</a><a href="z" rel="ugc nofollow">Z</a>'
        '<a href="/d/p">Self</a><a href="tel:1">Call</a><map><area href="m" alt="Map"></map>'
    ).edges(nofollow=False)
    assert [(edge.url.path, edge.text, edge.relation) for edge in edges] == [
        ("/b/x", "Picture", Relation.ANCHOR),
        ("/b/y", "Why  not", Relation.ANCHOR),
        ("/b/z", "Z", Relation.NOFOLLOW),
        ("/b/m", "Map", Relation.ANCHOR),
    ]


def test_of_two_spellings_the_one_without_tracking_is_kept():
    [edge] = document('<a href="/x?utm_source=y">First</a><a href="/x">Second</a>').edges(nofollow=False)
    assert (edge.url.href, edge.text) == ("http://a.test/x", "First")


def count_edges(html):
    return len(document(html).edges(nofollow=False))


def test_a_long_base_url_limits_the_number_of_links(readers):
    html = f'<base href="/{"b" * 30_000}/">' + "".join(f"<a href={n}></a>" for n in range(3000))
    assert readers.call(count_edges, html) == 167


@pytest.mark.parametrize(
    ("html", "title"),
    [
        ("<title> A\n&amp; B </title>", "A & B"),
        ("<meta property='og:title' content='Shared'><h1>Headline</h1>", "Shared"),
        ("<svg><title>Icon</title></svg><h1>Headline</h1>", "Headline"),
        ("", ""),
    ],
)
def test_the_title_falls_back_to_og_title_and_the_headline(html, title):
    assert document(html).title == title


@pytest.mark.skipif(pycld2 is None, reason="pycld2 has no wheel for this Python")
@pytest.mark.parametrize(
    ("declared", "text", "language"),
    [("pt-BR", RUSSIAN, "pt"), ("en", RUSSIAN, "ru"), ("", RUSSIAN, "ru"), ("EN_us", "1 2", "en"), ("", "1 2", None)],
)
def test_the_language_is_declared_or_detected(declared, text, language):
    assert page_language(declared, text) == language
