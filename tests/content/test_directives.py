"""Robots directives and refreshes, in meta tags and headers."""

import pytest

from silkline.content.directives import Refresh, parse_refresh, robots_directives


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("NOINDEX, follow", {"noindex"}),
        ("none", {"noindex", "nofollow"}),
        ("max-image-preview: none", set()),
        ("otherbot: noindex, nofollow", set()),
        ("otherbot: noindex, silkline: nofollow", {"nofollow"}),
        ("unavailable_after: Friday, 25 Jun 2010 15:00:00 PST, noindex", {"noindex"}),
    ],
)
def test_page_level_directives(value, expected):
    assert robots_directives([value], "silkline") & {"noindex", "nofollow"} == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("0;url=/a", Refresh(0, "/a")),
        (" 3.5 , URL = '/a b' ignored", Refresh(3, "/a b")),
        ("1; /a", Refresh(1, "/a")),
        ("30", None),
        ("soon; url=/a", None),
    ],
)
def test_a_refresh_header_is_parsed(content, expected):
    assert parse_refresh(content) == expected
