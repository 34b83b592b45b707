"""Publication dates in pages, text and URL paths."""

from datetime import date

import pytest

from silkline.content.dates import latest_day_in_path, parse_date
from silkline.content.document import HtmlDocument
from silkline.model.urls import parse


def document(html, url="http://a.test/d/p"):
    return HtmlDocument(parse(url), html)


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
def test_the_publication_date_comes_from_markup_or_the_url(html, path, expected):
    assert document(html, "http://a.test" + path).published_at() == expected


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
def test_a_date_is_parsed_unless_it_is_ambiguous_or_impossible(text, expected):
    assert parse_date(text) == expected
