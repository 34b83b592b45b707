"""Script redirects, and the feeds that a page announces."""

import pytest

from silkline.content.document import HtmlDocument
from silkline.content.implicit_links import feed_urls, script_redirect
from silkline.model.urls import parse

HERE = parse("http://a.test/dir/list")


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("window.location.href = '/t';", (0, "/t")),
        ('<!--\n location.replace("http:\\/\\/a.test\\/t")\n//-->', (0, "http://a.test/t")),
        ("window.onload = function () { top.location = '/t'; };", (0, "/t")),
        ("setTimeout(() => location.assign('/t'), 9000)", (9, "/t")),
        ("setTimeout(\"location.href='/t'\", 300);", (0, "/t")),
        ("if (small) location = '/m';", None),
        ("function go() { location = '/t' }", None),
        ("location = '/t/' + language", None),
    ],
)
def test_script_redirects(script, expected):
    assert script_redirect(HtmlDocument(HERE, f"<script>{script}</script>")) == expected


def test_a_script_for_old_browsers_is_no_redirect():
    assert script_redirect(HtmlDocument(HERE, "<script nomodule>location = '/old'</script>")) is None


def test_feeds_of_comments_are_left_out():
    links = {"/feed": "Posts", "/comments/feed": "", "/post/feed": "Post » Comments Feed"}
    head = "".join(f'<link rel=alternate type="application/rss+xml" href={k} title="{v}">' for k, v in links.items())
    assert [url.path for url in feed_urls(HtmlDocument(HERE, head))] == ["/feed"]
