"""Main-text extraction, fast and precise."""

import socket

import pytest
from selectolax.lexbor import LexborHTMLParser

from silkline.content.elements import ElementIndex
from silkline.content.main_text import main_text
from silkline.content.precise import precise_text
from silkline.model.readings import Block
from tests.support.news_story import FOOTER, LINK_TEXTS, LINKS, NAV, REMARK, STORY, paragraphs


def page(body):
    return f"<!doctype html><html><head><title>Harbour reopens</title></head><body>{body}</body></html>"


def fast(html):
    return main_text(ElementIndex(LexborHTMLParser(html)), "Harbour reopens")


def precise(html):
    return precise_text(html, fast(html))


def texts(blocks):
    return [block.text for block in blocks]


@pytest.fixture(params=[fast, precise])
def extract(request):
    return request.param


def test_navigation_asides_and_footers_are_left_out(extract):
    html = page(f"{NAV}<article>{paragraphs(STORY)}</article><aside><p>{REMARK}</p></aside>{FOOTER}")
    assert extract(html) == [Block(text) for text in STORY]


@pytest.mark.parametrize("layout", ["<article>{}</article>{}", "<article>{}{}</article>"])
@pytest.mark.parametrize("story", [STORY, ["The harbour is open.", "The ferry runs again."]], ids=["long", "short"])
def test_links_after_an_article_are_left_out(extract, layout, story):
    assert texts(extract(page(layout.format(paragraphs(story), LINKS)))) == story


def test_headings_keep_their_level(extract):
    body = f"<h1>Harbour reopens</h1>{paragraphs(STORY[:2])}<h3>The <i>boats</i></h3>{paragraphs(STORY[2:])}"
    assert extract(page(f"<article>{body}</article>")) == [
        Block("Harbour reopens", 1),
        *map(Block, STORY[:2]),
        Block("The boats", 3),
        *map(Block, STORY[2:]),
    ]


@pytest.mark.parametrize(
    ("markup", "wanted"),
    [
        ("<p>Un<b>believ</b>able,\n   <i>truly</i>&nbsp;so.</p>", ["Unbelievable, truly so."]),
        ("<p>One line<br>and the next</p>", ["One line and the next"]),
        ("<pre>if tide:\n    sail()\n\nwait()</pre>", ["if tide:\n    sail()\n\nwait()"]),
        ("<p>Call <code>sail()</code> twice.</p>", ["Call sail() twice."]),
        ("<ul><li>Ropes</li><li>Sails</li></ul>", ["Ropes", "Sails"]),
        ("<dl><dt>Quay</dt><dd>Where boats unload.</dd></dl>", ["Quay", "Where boats unload."]),
        (
            "<table><tr><th>Boat</th><th>Length</th></tr><tr><td><p>Tern</p></td><td>12 m</td></tr></table>",
            ["Boat Length", "Tern 12 m"],
        ),
        ("<h2>Tides<a href='#tides'>¶</a></h2>", ["Tides"]),
        ("<script>let tide</script><style>p {}</style>", []),
        ("<div class='share-buttons'>Tell all of your friends about this story today</div>", []),
        ("<p style='display: none'>This sentence is never shown to anybody at all.</p>", []),
    ],
)
def test_division_into_blocks(extract, markup, wanted):
    html = page(f"<article>{paragraphs(STORY[:2])}{markup}{paragraphs(STORY[2:])}</article>")
    assert texts(extract(html)) == [*STORY[:2], *wanted, *STORY[2:]]


@pytest.mark.parametrize(
    ("markup", "wanted"),
    [
        ("<div>One<br> <br>Two</div>", ["One", "Two"]),
        ("<div>Before<p>Inside</p>After</div>", ["Before", "Inside", "After"]),
        ("<pre>a<br>b<br><br>c</pre><p>d</p>", ["a\nb\n\nc", "d"]),
        ("<pre><div>a</div><div class='comment'>  # b</div></pre><h2>c</h2>", ["a\n  # b", "c"]),
        ("<button><div>Press</div></button><p>Text</p>", ["Text"]),
        ("<p>Be\x07ll\x00{ &#0;}\x9b</p><pre>a\x1b\tb</pre>", ["Bell{ \ufffd}", "a\tb"]),
        ("<p>Seen<span hidden> unseen</span></p>", ["Seen"]),
    ],
)
def test_awkward_markup(markup, wanted):
    assert texts(fast(page(markup))) == wanted


@pytest.mark.parametrize(
    "wrapper",
    [
        "<form>{}</form>",
        "<div class='sidebar'>{}</div>",
        "<div id='comments'>{}</div>",
        "<div class='sticky-footer'>{}</div>",
        "<div style='display:none'>{}</div>",
        "<table><tr><td>{}</td></tr></table>",
    ],
)
def test_a_misleading_wrapper_keeps_its_text(extract, wrapper):
    html = page(f"<div><a href='#text'>Skip</a></div>{wrapper.format(NAV + paragraphs(STORY))}{FOOTER}")
    assert texts(extract(html)) == STORY


def test_comments_under_an_article_are_left_out(extract):
    comments = f"<div class='comment'><p>{REMARK}</p></div>" * 12
    assert texts(extract(page(f"<article>{paragraphs(STORY)}</article><div id='comments'>{comments}</div>"))) == STORY


def test_teasers_under_an_article_are_left_out():
    teasers = "".join(f"<div class='card'><h3><a href='/'>{text}</a></h3><p>{REMARK}</p></div>" for text in LINK_TEXTS)
    assert texts(fast(page(f"<div>{paragraphs(STORY)}</div><div>{teasers}</div>"))) == STORY


@pytest.mark.parametrize("name", ["post", "comment"])
def test_a_thread_keeps_every_post(extract, name):
    posts = [" ".join(STORY[:3]), "Thanks!", STORY[3], REMARK]
    thread = "".join(
        f"<div class='{name}'><div class='author'><a href='/ann'>ann</a></div><div class='text'>{post}</div></div>"
        for post in posts
    )
    assert texts(extract(page(f"{NAV}<div>{thread}</div>{FOOTER}"))) == posts


def test_short_replies_follow_a_long_question():
    replies = ["Good news at last, and thank you for telling us.", "I will be on the first ferry next week."]
    thread = "".join(f"<div class='reply'><p>{reply}</p></div>" for reply in replies)
    assert texts(fast(page(f"<div>{paragraphs(STORY)}</div><div>{thread}</div>"))) == [*STORY, *replies]


def test_a_listing_gives_its_links(extract):
    html = page(f"{NAV}<div><h1>Reports</h1><p>Newest first.</p></div>{LINKS}{FOOTER}")
    assert texts(extract(html)) == ["Reports", "Newest first.", *LINK_TEXTS]


def test_a_listing_gives_its_teasers():
    cards = list(zip(LINK_TEXTS, STORY, strict=False))
    body = "".join(f"<div class='card'><h2><a href='/'>{title}</a></h2><p>{text}</p></div>" for title, text in cards)
    assert texts(fast(page(f"{NAV}<main>{body}</main>{FOOTER}"))) == [text for card in cards for text in card]


def test_a_product_keeps_its_price():
    html = page(
        f"{NAV}<div class='product'><h1>Oilskin</h1><div>£80</div><div class='share'>Share</div>"
        f"<div>{paragraphs(STORY)}</div></div>"
    )
    assert texts(fast(html)) == ["Oilskin", "£80", *STORY]


def test_a_manual_keeps_its_short_sections_and_cross_references():
    html = page(
        "<div class='navheader'><a href='/a'>Prev</a></div><div><h1>MOOR</h1><pre>MOOR boat</pre>"
        f"<div class='section' id='cookies'><h2>Cookies</h2>{paragraphs(STORY)}<pre>MOOR tern</pre></div>"
        "<div class='section' id='related'><h2>See also</h2><a href='/sail'>SAIL</a></div></div>"
    )
    assert texts(fast(html)) == ["MOOR", "MOOR boat", "Cookies", *STORY, "MOOR tern", "See also", "SAIL"]


def test_chinese_text(extract):
    story = ["港口经过一个冬天的维修，于星期一重新开放，第一班渡轮在七点过后出发，约两百人到码头送行。"] * 2
    story[1] = "工程人员更换了大部分旧海堤，新海堤比原来高出一米，渔船预计在月底航道疏浚完成之后返回。"
    assert texts(extract(page(f"{NAV}<div>{paragraphs(story)}</div>{FOOTER}"))) == story


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("Closed.", [Block("Closed.")]),
        ("<h1>Harbour reopens</h1>", [Block("Harbour reopens", 1)]),
        (f"{NAV}<p>Closed.</p>{FOOTER}", [Block("Closed.")]),
        (f"<p>Back in May.</p><div class='cookie-bar'>{REMARK}</div>", [Block("Back in May.")]),
        (NAV, [Block("Home News")]),
    ],
)
def test_a_very_short_page_gives_what_it_has(extract, body, wanted):
    assert [block._replace(linked=0) for block in extract(page(body))] == wanted


@pytest.mark.parametrize("html", ["", " ", "<p", "<!--", "<p></p>", "<frameset><frame src='a.html'></frameset>"])
def test_a_page_without_text(extract, html):
    assert extract(html) == []


@pytest.mark.parametrize("opening", ["<div>", "<span>", "<div class='sidebar'>", "<table><tr><td>", "<pre>"])
def test_deep_nesting(extract, opening):
    assert texts(extract(page(opening * 5000 + STORY[0]))) == STORY[:1]


def test_precise_replaces_a_wrong_fast_result():
    assert texts(precise_text(page(f"<article>{paragraphs(STORY)}</article>"), [Block(REMARK)])) == STORY


def test_precise_neither_remembers_pages_nor_uses_the_network(monkeypatch):
    monkeypatch.setattr(socket, "socket", lambda *_: pytest.fail("opened a socket"))
    html = page(f"<article>{paragraphs(STORY)}</article>")
    assert [texts(precise_text(html, [])) for _ in range(5)] == [STORY] * 5


def test_blocks_inside_ignored_elements_do_not_affect_later_ones():
    html = "<button><div><h3>Menu</h3></div></button><h2>Boats</h2><p><b>Ferries<svg><title>Icon</title></svg></b></p>"
    assert fast(html) == [Block("Boats", 2), Block("Ferries", bold=True)]


def test_a_frameset_that_replaces_the_body_leaves_no_text():
    assert fast("<p><frameset>") == []
