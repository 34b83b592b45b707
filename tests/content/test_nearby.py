"""The words around a link."""

import pytest

from silkline.content.document import HtmlDocument
from silkline.content.nearby import nearby_words
from silkline.model.urls import split


@pytest.mark.parametrize(
    ("html", "words"),
    [
        ("<p>Smoke <b>calms</b> the <a href=/x>colony</a> at once.</p>", "Smoke calms the at once."),
        ("<p>养蜂人检查<a href=/x>蜂箱</a>的巢脾</p>", "养蜂人检查 的巢脾"),
        ("<div><h2><a href=/x>Swarms</a></h2><script>go()</script><p>Why queens leave</p></div>", "Why queens leave"),
        ("<ul><li>Trains</li><li><a href=/x>Bees</a></li></ul>", None),
        (f"<p>{'x' * 200} near <a href=/x#top>it</a> by {'y' * 200}</p>", "near by"),
    ],
)
def test_nearby_words(html, words):
    document = HtmlDocument(split("https://example.com/"), html)
    assert nearby_words(document).get(split("https://example.com/x").key) == words
