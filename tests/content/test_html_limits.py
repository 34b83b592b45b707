"""HTML past the limits of docs/limits.md is refused or cut, in a reader that has little memory."""

import asyncio
import sys

import pytest

from silkline.content.challenge_pages import challenge_in_response
from silkline.content.document import HtmlDocument
from silkline.content.embedded import embedded_media
from silkline.content.frames import stitched_html
from silkline.content.markup import is_surely_cheap, parse_html
from silkline.model.urls import parse
from silkline.readers.job_errors import CostlyMarkup
from tests.support.local_web import article
from tests.support.oversized_input import LEFT_OPEN, TOO_COSTLY

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_DATA")

URL = parse("http://a.test/")


def parse_only(html):
    parse_html(html)


def refusal_of(readers, html):
    try:
        readers.call(parse_only, html)
    except CostlyMarkup as refusal:
        return str(refusal)
    return None


COSTLY = {
    "formatting left open": LEFT_OPEN,
    "end tags in comments": LEFT_OPEN.replace("><b", "><!--</b>--><b"),
    "end tags in attributes": LEFT_OPEN.replace("<b ", "<B title='></b>' "),
    "end tags that close others": LEFT_OPEN.replace("><b", "><b></b><b"),
    "many attributes": "<p><a " + " ".join(f"a{n}" for n in range(3000)) + ">" + "<p>x" * 3000,
    "a long attribute": f'<p><a href="{"x" * 300_000}">' + "<p>x" * 3000,
    "a text that keeps growing": "x" * 300_000 + "and more</x a=bbbbbbbbbbbbbbbbbbbb>" * 5000,
    "a text that grows from CDATA": f"<svg><![CDATA[<a {'x' * 300_000}]]>" + "and more</x a=bbbbbbbbbbbbbbbb>" * 5000,
    "nothing but elements": "<br>" * 2_000_000,
    "nesting that takes minutes": "<div>" * 300_000,
}


@pytest.mark.parametrize("name", COSTLY)
def test_html_that_is_too_costly_to_parse_is_refused(readers, name):
    assert refusal_of(readers, COSTLY[name]) == TOO_COSTLY


def test_a_large_page_does_not_raise_the_memory_limit_for_the_next(readers):
    assert refusal_of(readers, "<table>" + "<tr><td class=number>1</td><td><a href=/a>2</a></td></tr>" * 80_000) is None
    left_open = "<p>" + "".join(f"<b id={n}>" for n in range(300)) + "<p>x" * 700
    assert refusal_of(readers, left_open) == TOO_COSTLY


def test_a_costly_frame_is_left_out_of_its_page(readers):
    stitched = readers.call(stitched_html, URL, f'<p>Kept</p><iframe srcdoc="{LEFT_OPEN}"></iframe>', "utf-8", {})
    assert [block.text for block in HtmlDocument(URL, stitched).blocks()] == ["Kept"]


def test_a_costly_example_is_refused_by_name(project):
    (project.folder / "example.html").write_text(LEFT_OPEN)
    project.write(seeds=["http://127.0.0.1/"], topic={"examples": {"relevant": ["example.html"]}})
    assert f"example.html: {TOO_COSTLY}" in project.run("check", status=2).stderr


def test_nesting_is_bounded(readers):
    assert refusal_of(readers, "<span>" * 10_001) == "its HTML nests more than 10,000 elements deep"
    assert refusal_of(readers, "<span>" * 9_000 + "<br>" * 2000) is None


def test_a_tag_with_very_many_attributes_needs_a_reader():
    assert not is_surely_cheap(("<div " + " ".join(f"a{n}" for n in range(40_000)) + ">").encode())


def test_large_and_untidy_pages_are_read_whole(readers):
    rows = "<table>" + "<tr><td>1</td><td><a href=/a>2</a></td></tr>" * 20_000
    untidy = "".join(f"<font size={n % 7}><p>Line {n}" for n in range(500))
    assert [refusal_of(readers, html) for html in (rows, untidy)] == [None, None]


def test_an_ordinary_page_needs_no_reader():
    inline = '<code class="a"><span title="b > c">d</span></code> <i class=e></i> <em id="f"><a href="/">g</a></em>'
    assert is_surely_cheap(article("Tidy", after=f"<p><b>Bold</b> {inline}" * 50).encode())


def test_an_error_page_of_costly_html_is_judged_by_its_status(readers):
    assert asyncio.run(challenge_in_response(readers, 503, {}, LEFT_OPEN.encode())) is None


def counts_in(html):
    document = HtmlDocument(URL, html)
    edges = document.edges(nofollow=False)
    return len(edges), len(edges[0].text), len(document.title), len(embedded_media(document, ["images"]))


def test_links_anchor_text_title_and_media_are_capped(readers):
    links = "".join(f"<a href=/{n}></a>" for n in range(51_000)) + "".join(f"<img src=/{n}>" for n in range(1100))
    assert readers.call(counts_in, f"<title>{'t' * 9000}</title><a href=/a>{'a' * 9000}</a>{links}") == (
        50_000,
        200,
        1000,
        1000,
    )
