"""Extracting fields with CSS, XPath and regular expressions."""

import pytest

from silkline.content.document import HtmlDocument
from silkline.content.fields import read_fields
from silkline.model.urls import parse
from silkline.rules.schema import FieldSelector


def document(html, url="http://a.test/d/p"):
    return HtmlDocument(parse(url), html)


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
def test_a_field_is_extracted(selector, value):
    html = (
        '<meta name=section content=Harbour><p class=by><a href="/desk">Desk &amp; Co</a></p><p class=by>Second</p>'
        "<table><tr><td>Price: <b>12</b></table>"
    )
    assert read_fields(document(html), {"f": FieldSelector(**selector)}) == {"f": value}


@pytest.mark.slow
def test_a_field_regex_cannot_run_for_long():
    with pytest.raises(TimeoutError, match='field "f"'):
        read_fields(document("a" * 5000), {"f": FieldSelector(regex=r"(a|aa)+\1b|(a|aa)+$x")})
