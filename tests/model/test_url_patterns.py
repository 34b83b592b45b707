"""The URL patterns that statistics are kept for."""

import pytest

from silkline.model.url_patterns import REPEATED_PATH, patterns_of, without
from silkline.model.urls import parse


@pytest.mark.parametrize(
    ("path", "patterns"),
    [
        ("/", ["/"]),
        ("/about", ["/*"]),
        ("/news/world/", ["/news/*/", "/news/**"]),
        ("/2026/05/page12.html", ["/*/*/page*.html", "/*/**"]),
        ("/shop/list;s=1?size=2&colour=red", ["/shop/list?colour&size", "/shop/list?*"]),
        ("/a/b/a/b/a", [REPEATED_PATH, "/a/b/a/b/*", "/a/**"]),
    ],
)
def test_a_url_has_patterns_from_specific_to_general(path, patterns):
    assert patterns_of(parse(path, "http://a.test/")) == (*patterns, "/**")


def test_a_parameter_is_taken_out_of_path_and_query():
    assert without(parse("http://a.test/a;s=1/b?s=2&t=%20"), {"s"}).href == "http://a.test/a/b?t=%20"
