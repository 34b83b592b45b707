"""The `empty` label, and the time that labelling takes."""

import time

import pytest

from tests.content.quality_samples import labels_of


@pytest.mark.parametrize("body", ["", "<div id='app'></div>", "<p>Loading...</p>", "<p>正在加载，请稍候…</p>"])
def test_empty_pages(body):
    assert list(labels_of(body)) == ["empty"]
    assert labels_of(body, has_fields=True) == {}
    assert labels_of(f"{body}<a href='/next'></a>") == {}


def test_a_short_text_is_not_a_placeholder():
    assert labels_of("<p>Loading bay closed.</p>") == {}


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("oops " * 39 + "x", "<p>" + "! " * 95 + "x.</p>"),
        ("error404" * 24 + "x", "<p>the page not found" + ", or x" * 29 + "\u2029.</p>"),
        ("x", "<p>" + "页面已被" * 45 + "。</p>"),
        ("x", "<div style='opacity:0'>word " * 2000),
        ("x", "<div style='color:#fff' class='a b c'>word</div>" * 20_000),
        ("x", "<style>" + "/*{" * 100_000 + "</style>"),
        ("x", "<style>" + ".a," * 30_000 + ".b{" + "opacity:0;" * 500 + "}</style><p class=a>word</p>"),
        ("x", "<style>" + "".join(f".a{n}{{opacity:0}}" for n in range(9000)) + "</style>" + "<p class=a1>x" * 9000),
        ("x", "<p style='opacity:" + "0" * 100_000 + "x'>" + "spam and eggs " * 100_000),
    ],
    ids=range(9),
)
def test_odd_pages_take_little_time(readers, title, body):
    assert readers.call(seconds_to_label, body, title) < 2


def seconds_to_label(body, title):
    started = time.process_time()
    labels_of(body, title)
    return time.process_time() - started
