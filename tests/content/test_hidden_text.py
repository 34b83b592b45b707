"""The `hidden_text` label."""

import pytest

from silkline.content.hidden_text import find_hidden_content
from tests.content.quality_samples import ARTICLE, CHINESE_STORY, KEYWORDS, TOWNS, document_of, labels_of

PITCH = (
    "Our partners offer the finest watches at prices that no shop can match, with delivery to every country. "
    "Order before midnight and receive a second one free, together with a leather case and a lifetime guarantee."
)
SPAM_LINKS = " ".join(f"<a href='https://shop{n}.test/'>{town} slots bonus</a>" for n, town in enumerate(TOWNS))
OWN_LINKS = "".join(f"<a href='/{town}'>What to see and do in {town}</a> " for town in TOWNS)
SHEET = "<link rel='stylesheet' href='/site.css'>"


@pytest.mark.parametrize(
    "style",
    [
        *("color:#FFF", "color:white;background-color:#fefefe", "color:rgb(0, 0, 0);background:black"),
        *("font-size:0", "font-size: 1px !important", "opacity:0", "color:transparent"),
        *("position:absolute;left:-9999px", "text-indent:-999em", "width:0;height:0;overflow:hidden"),
    ],
)
@pytest.mark.parametrize("text", [PITCH, CHINESE_STORY * 2])
def test_text_hidden_by_a_trick(style, text):
    assert list(labels_of(f"{ARTICLE}<div style='{style}'>{text}</div>")) == ["hidden_text"]
    for selector, attribute in ((".k7", "class='k7'"), ("div#k7", "id='k7'")):
        head = f"<style>/* {{ */ @media print {{ p {{ margin: 0 }} }} {selector} {{ {style} }}</style>"
        assert list(labels_of(f"{ARTICLE}<div {attribute}>{text}</div>", head=head)) == ["hidden_text"]


@pytest.mark.parametrize(
    "junk",
    [
        f"<div style='display:none'>{KEYWORDS}</div>",
        f"<div hidden>{SPAM_LINKS}</div>",
        f"<div style='height:0;overflow:hidden'>{SPAM_LINKS}</div>",
        f"<div style='font-size:0'>{SPAM_LINKS}</div>",
        SPAM_LINKS.replace("<a ", "<a style='position:absolute;top:-5000px' "),
        f"<table bgcolor='#000000'><tr><td><font color='black'>{PITCH}</font></table>",
    ],
)
def test_hidden_spam(junk):
    assert "hidden_text" in labels_of(ARTICLE + junk)


@pytest.mark.parametrize(
    ("head", "body"),
    [
        ("", f"<div style='display:none'>{PITCH}</div>"),
        ("", f"<div hidden>{OWN_LINKS}</div>"),
        ("", f"<div style='position:absolute;left:-9999px'>{OWN_LINKS}</div>"),
        ("", f"<div class='dropdown' hidden>{SPAM_LINKS}</div>"),
        ("", "<div hidden>" + "".join(f"<a href='//s{n}.harbour.example/'>{t}</a>" for n, t in enumerate(TOWNS))),
        ("", "<div hidden>" + "".join(f"<a href='https://{t}post.test/'>The {t} Post</a>" for t in TOWNS) + "</div>"),
        ("", f"<div style='max-height:0;overflow:hidden'>{PITCH}</div>"),
        ("", f"<div role='tabpanel' style='opacity:0'>{PITCH}</div>"),
        ("", f"<div class='cookie-banner' style='opacity:0'>{PITCH}</div>"),
        ("", f"<div style='opacity:0;transform:translateY(2em)'>{PITCH}</div>"),
        ("", f"<div data-effect='rise' style='opacity:0'>{PITCH}</div>"),
        ("", f"<p style='position:absolute;width:1px;height:1px;overflow:hidden;clip:rect(0 0 0 0)'>{PITCH}</p>"),
        ("", f"<div style='font-size:0'><span style='font-size:14px'>{PITCH}</span></div>"),
        ("", f"<ul style='font-size:0'><li>{PITCH}</li></ul>"),
        ("", f"<div style='background:#123'><p style='color:#fff'>{PITCH}</p></div>"),
        ("", f"<div style='background:url(sea.jpg)'><p style='color:#fff'>{PITCH}</p></div>"),
        ("", f"<div style='color:#fff'><font color='black'>{PITCH}</font></div>"),
        ("", f"<div style='opacity:0'><script>{PITCH}</script></div>"),
        ("", "<h2 style='text-indent:-9999px'>Harbour News</h2>"),
        (SHEET, f"<div class='hero'><p style='color:#fff'>{PITCH}</p></div>"),
        ("<style>footer{background:#000}</style>", f"<footer><p style='color:#fff'>{PITCH}</p></footer>"),
        ("<style>.sr-only{position:absolute;left:-9999px}</style>", f"<p class='sr-only'>{PITCH}</p>"),
        ("<style>.k7{opacity:0}.k7.on{opacity:1}</style>", f"<p class='k7'>{PITCH}</p>"),
        ("<style>.k7{font-size:0}.k7{font-size:1em}</style>", f"<p class='k7'>{PITCH}</p>"),
        ("<style>@media print{.k7{font-size:0}}</style>", f"<p class='k7'>{PITCH}</p>"),
        ("<style media='print'>.k7{font-size:0}</style>", f"<p class='k7'>{PITCH}</p>"),
        ("<style>body{opacity:0}</style>", ""),
    ],
)
def test_legitimately_hidden_content_is_not_labelled(head, body):
    assert labels_of(ARTICLE + body, head=head) == {}


def test_looking_for_hidden_text_leaves_the_tree_alone():
    document = document_of(f"{ARTICLE}<div style='opacity:0'>{PITCH}<script>x</script>{SPAM_LINKS}</div>")
    before = document.tree.html
    assert find_hidden_content(document).passages
    assert document.tree.html == before
