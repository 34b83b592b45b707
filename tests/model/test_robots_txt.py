"""Parsing robots.txt."""

import pytest

from silkline.model.robots_txt import MAX_ROBOTS_BYTES, RobotsRules, product_token


def test_robots_names_sitemaps_outside_any_group():
    body = b"sitemap:/a.xml\rUser-agent: other\nDisallow: /\n  Sitemap : http://a.test/b.xml # new\n# Sitemap: /c"
    assert RobotsRules(body, "silkline").sitemaps == ["/a.xml", "http://a.test/b.xml"]


def allows(body, path):
    return RobotsRules(body if isinstance(body, bytes) else body.encode(), "silkline").allows("http://a.test" + path)


@pytest.mark.parametrize(
    ("body", "path", "expected"),
    [
        ("", "/x", True),
        ("User-agent: *\nDisallow: /x", "/x/y", False),
        ("User-agent: *\nDisallow: /\nAllow: /x", "/x", True),
        ("User-agent: *\nDisallow: /x\nAllow: /x", "/x", True),
        ("User-agent: *\nDisallow: /*.pdf$", "/a.pdf?b", True),
        ("User-agent: *\rDisallow: /x\r", "/x", False),
        ("User-agent: silk\nDisallow: /", "/x", True),
        ("User-agent: silkline-images\nDisallow: /", "/x", True),
        ("User-agent: SilkLine/2.0\nDisallow: /", "/x", False),
        ("User-agent: *\nDisallow: /\n\nUser-agent: silkline\nDisallow:", "/x", True),
        (
            "User-agent: silkline\nDisallow: /a\nUser-agent: b\nDisallow: /b\nUser-agent: silkline\nDisallow: /c",
            "/c",
            False,
        ),
        ("User-agent: silkline\nSitemap: /s.xml\nUser-agent: other\nDisallow: /x", "/x", False),
        ("Disallow: /x\nUser-agent: *\nDisallow: /y", "/x", True),
        ("User-agent: *\nDisallow: /é", "/%C3%A9", False),
        ("User-agent: *\nDisallow: /members\u00a0", "/members", False),
        (b"\xef\xbb\xbfUser-agent: *\nDisallow: /x", "/x", False),
        ("User-agent: *\nDisallow: /x".encode("utf-16"), "/x", False),
        (b"\xef\xbbUser-agent: *\nDisallow: /x", "/x", False),
        ("User-agent: *\nDisallow: /é".encode("utf-16") + b"\n", "/other", True),
        (b"User-agent: *\nDisallow: /caf\xe9", "/caf%E9", False),
        (b"\xef\xbb\xbfUser-agent: *\nDisallow: /caf\xe9", "/caf%E9", False),
        (b"# \xff\x85\nUser-agent: *\nDisallow: /x", "/x", False),
    ],
)
def test_allow_and_disallow_rules_are_applied(body, path, expected):
    assert allows(body, path) is expected


def test_a_rule_that_the_size_limit_cuts_is_not_half_obeyed():
    start, cut = "User-agent: *\nDisallow: /early\n", "Disallow: /"
    body = start + "#" * (MAX_ROBOTS_BYTES - len(start) - len(cut) - 1) + f"\n{cut}late\n"
    assert (allows(body, "/early"), allows(body, "/other")) == (False, True)


@pytest.mark.parametrize(("value", "seconds"), [("2.5", 2.5), ("86400", 600), ("soon", 0), ("-1", 0), ("nan", 0)])
def test_crawl_delay(value, seconds):
    assert RobotsRules(f"User-agent: *\nCrawl-delay: {value}".encode(), "silkline").crawl_delay == seconds


@pytest.mark.parametrize("agent", ["MyBot", "mybot/2.0 (+x)", "Mozilla/5.0 (compatible; MyBot/2.0; +x)"])
def test_product_token(agent):
    assert product_token(agent) == "mybot"
