"""Guessing whether a page needs a browser, and comparing it with what a browser shows."""

import pytest

from silkline.content.cloaking import is_cloaked
from silkline.content.document import HtmlDocument
from silkline.content.shells import ShellGuess, adds_text, guess_shell, has_scripts
from silkline.model.readings import Block, Reading
from silkline.model.urls import parse
from tests.support.local_web import article, link_list, paragraphs
from tests.support.script_pages import prose, text_of


def reading_of(html):
    document = HtmlDocument(parse("http://a.test/"), html)
    return Reading(links=[edge.url for edge in document.edges(nofollow=False)], blocks=document.blocks())


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ('<script src="a.js"></script>', True),
        ("<SCRIPT type=module>go()</SCRIPT>", True),
        ('<body class="a" onload="go()">', True),
        ('<script type="application/ld+json">{}</script>', False),
        ("<p>a script</p>", False),
    ],
)
def test_only_scripts_that_run_count(html, expected):
    assert has_scripts(html.encode()) is expected


@pytest.mark.parametrize(
    ("html", "look"),
    [
        ("<noscript>You need to enable JavaScript to run this app, and a good deal more.</noscript>", ShellGuess.BLANK),
        (f"<div id=app> </div><footer>{text_of('legal')}</footer>", ShellGuess.BLANK),
        (link_list(*"abcdefgh") + "<div id=list></div>", ShellGuess.SPARSE),
        (f"<main><p>{text_of('intro')}</p><p>Loading…</p></main>", ShellGuess.SPARSE),
        (article("long", after='<div id="root"></div>'), ShellGuess.SPARSE),
        (f'<div id="root">{prose("drawn on the server")}</div>', ShellGuess.FULL),
        (link_list(*(f"/stories/number-{n}" for n in range(40))), ShellGuess.FULL),
    ],
    ids=range(7),
)
def test_a_page_is_guessed_to_be_blank_sparse_or_full(html, look):
    assert guess_shell(html.encode(), reading_of(html)) is look


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda html: html + prose("more"), True),
        (lambda html: html + f"<p>{'港务办公室每天七点开门，船只在黎明前离开码头。' * 9}</p>", True),
        (lambda html: html + "<p>Now 12:30, with 41 readers online</p>", False),
        (lambda html: html.replace("</p>", " ¶ Copy</p>"), False),
    ],
)
def test_what_counts_as_added_text(change, expected):
    assert adds_text(reading_of(prose("a")), reading_of(change(prose("a")))) is expected


def test_a_field_that_only_rendering_fills_is_a_gain():
    assert adds_text(Reading(blocks=[], fields={"price": None}), Reading(blocks=[], fields={"price": "9"}))


def test_a_page_is_cloaked_only_if_a_browser_misses_most_of_its_text():
    lines = paragraphs("given", 4)
    given = Reading(blocks=[Block(line) for line in lines])
    assert is_cloaked(given, " ".join([lines[0], *paragraphs("other", 4)]))
    assert not is_cloaked(given, " ".join([*paragraphs("more", 40), *reversed(lines[1:])]).upper())
