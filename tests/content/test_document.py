from datetime import date

import pytest

from silkline.content.dates import latest_day_in_path, parse_date
from silkline.content.document import HtmlDocument
from silkline.content.fields import read_fields
from silkline.content.language import page_language, pycld2
from silkline.content.media_types import is_html
from silkline.decoding import decode_html
from silkline.model.links import Relation
from silkline.model.urls import parse
from silkline.rules.schema import FieldSelector

RUSSIAN = "Это хорошая новость для всех жителей острова, которые работают в городе и возвращаются домой очень поздно."


def document(html, url="http://a.test/d/p"):
    return HtmlDocument(parse(url), html)


@pytest.mark.parametrize(
    ("head", "text", "codec", "content_type"),
    [
        ("\ufeff", "é", "utf-8", "text/html; charset=windows-1251"),
        ("\ufeff", "é", "utf-16-be", "text/html"),
        ("<meta charset=utf-8>", "Привет", "cp1251", 'text/html; charset="cp1251"'),
        ("<meta charset=gb2312>", "镕", "gbk", "text/html"),
        ("<meta charset=iso-8859-1>", "“€”", "cp1252", "text/html"),
        ("<meta charset=utf-16>", "é", "utf-8", "text/html"),
        ("<meta charset=koi8-r>", "Привет", "koi8-r", "text/html; charset=nonsense"),
        ("<!-- <meta charset=koi8-r> --><meta charset=cp1251>", "Привет", "cp1251", ""),
        ("<a title='<meta charset=koi8-r>'><meta charset=cp1251>", "Привет", "cp1251", ""),
        (" " * 5000 + "<META CONTENT='text/html;charset=Shift_JIS' HTTP-EQUIV=content-type>", "①", "cp932", ""),
        ("<?xml version='1.0' encoding='euc-kr'?>", "한국어", "euc-kr", "application/xhtml+xml"),
        ("", RUSSIAN, "utf-8", "text/html"),
        ("", RUSSIAN, "cp1251", "text/html"),
    ],
)
def test_encodings_are_read_as_browsers_read_them(head, text, codec, content_type):
    html, _ = decode_html(f"{head}<p>{text}</p>".encode(codec), content_type)
    assert html.endswith(f"<p>{text}</p>")


@pytest.mark.parametrize(
    ("content_type", "body", "expected"),
    [
        ("Text/HTML; charset=x", b"", True),
        ("", b"\n <!DOCTYPE HTML>", True),
        ("application/octet-stream", b"<html>", True),
        ("", b"%PDF-1.4", False),
        ("text/plain", b"<html>", False),
    ],
)
def test_what_counts_as_html(content_type, body, expected):
    assert is_html(content_type, body) is expected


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


def test_a_long_base_cannot_blow_a_page_up():
    html = f'<base href="/{"b" * 30_000}/">' + "".join(f"<a href={n}></a>" for n in range(3000))
    assert len(document(html).edges(nofollow=False)) == 167


@pytest.mark.parametrize(
    ("html", "title"),
    [
        ("<title> A\n&amp; B </title>", "A & B"),
        ("<meta property='og:title' content='Shared'><h1>Headline</h1>", "Shared"),
        ("<svg><title>Icon</title></svg><h1>Headline</h1>", "Headline"),
        ("", ""),
    ],
)
def test_title(html, title):
    assert document(html).title == title


@pytest.mark.parametrize(
    ("html", "path", "expected"),
    [
        (
            "<meta property='article:published_time' content='2024-05-17T08:30:00+02:00'>",
            "/2020/01/01/",
            "2024-05-17T08:30:00+02:00",
        ),
        ('<script type="application/ld+json">{"datePublished": "2024-05-17"}</script>', "/", "2024-05-17"),
        ("<article><time>17 May 2024</time></article>", "/", "2024-05-17"),
        ("<meta name=date content=unknown>", "/2024/05/17/story", "2024-05-17"),
        ("<aside><time datetime=2024-05-17></time></aside>", "/", None),
    ],
)
def test_published_at(html, path, expected):
    assert document(html, "http://a.test" + path).published_at() == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2024年5月17日 08:30", "2024-05-17"),
        ("May 17th, 2024", "2024-05-17"),
        ("Fri, 17 May 2024 08:30:00 GMT", "2024-05-17T08:30:00+00:00"),
        ("01/02/2024", None),
        ("2024-02-30", None),
        ("0001-01-01T00:00:00", None),
    ],
)
def test_dates(text, expected):
    assert parse_date(text) == expected


@pytest.mark.parametrize(
    ("path", "day"),
    [
        ("/2024/02/", date(2024, 2, 29)),
        ("/blog/2024-05-17-ferry", date(2024, 5, 17)),
        ("/n/20240517/1.html", date(2024, 5, 17)),
        ("/product/2024", None),
        ("/item/20249917", None),
    ],
)
def test_dates_in_paths(path, day):
    assert latest_day_in_path(path) == day


@pytest.mark.skipif(pycld2 is None, reason="pycld2 has no wheel for this Python")
@pytest.mark.parametrize(
    ("declared", "text", "language"),
    [("pt-BR", RUSSIAN, "pt"), ("en", RUSSIAN, "ru"), ("", RUSSIAN, "ru"), ("EN_us", "1 2", "en"), ("", "1 2", None)],
)
def test_language(declared, text, language):
    assert page_language(declared, text) == language


@pytest.mark.parametrize(
    ("selector", "value"),
    [
        ({"css": ".by"}, "Desk & Co"),
        ({"css": "a", "attr": "HREF"}, "/desk"),
        ({"css": "meta[name=section]"}, "Harbour"),
        ({"css": ".missing"}, None),
        ({"xpath": "//table/tbody/tr/td"}, "Price: 12"),
        ({"xpath": "//a/@href"}, "/desk"),
        ({"xpath": "count(//a)"}, "1"),
        ({"xpath": "//video"}, None),
        ({"regex": r'href="(.*?)"'}, "/desk"),
        ({"regex": r"Price: (\d+)"}, "12"),
        ({"regex": r"Desk \S+ Co"}, "Desk & Co"),
    ],
)
def test_fields(selector, value):
    html = (
        '<meta name=section content=Harbour><p class=by><a href="/desk">Desk &amp; Co</a></p><p class=by>Second</p>'
        "<table><tr><td>Price: <b>12</b></table>"
    )
    assert read_fields(document(html), {"f": FieldSelector(**selector)}) == {"f": value}


@pytest.mark.slow
def test_a_field_regex_cannot_run_for_long():
    with pytest.raises(TimeoutError, match='field "f"'):
        read_fields(document("a" * 5000), {"f": FieldSelector(regex=r"(a|aa)+\1b|(a|aa)+$x")})
