"""URL parsing, resolution and identity."""

from itertools import product

import pytest

from silkline.model.urls import MAX_URL_LENGTH, Resolver, enclosing_domains, parse, site_key, site_name


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("http://a.test/p", "HTTP://A.TEST:80/x/../p#top"),
        ("http://a.test/p?a=1&b=2", "http://a.test/p?b=2&a=1"),
        ("http://a.test/p?a=1", "http://a.test/p?utm_source=x&a=1&fbclid=9"),
        ("http://a.test/p", "http://a.test/p?"),
        ("http://a.test/~u/%c3%a9", "http://a.test/%7Eu/é"),
        ("http://xn--bcher-kva.test/", "http://bücher.test"),
        ("http://a.test/", "http://user:secret@a.test/"),
        ("http://127.0.0.1/", "http://0x7f.1/"),
    ],
)
def test_spellings_of_one_page_share_a_key(one, other):
    assert parse(one).key == parse(other).key


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("http://a.test/a/b", "http://a.test/a%2Fb"),
        ("http://a.test/p", "http://a.test/P"),
        ("http://a.test/p", "http://a.test/p/"),
        ("http://a.test/p", "https://a.test/p"),
        ("http://a.test/?x=1&x=2", "http://a.test/?x=2&x=1"),
        ("http://a.test/?gclid_note=1", "http://a.test/"),
    ],
)
def test_different_pages_have_different_keys(one, other):
    assert parse(one).key != parse(other).key


def test_the_key_is_part_of_the_stored_format():
    assert parse("https://example.com/a?b=1").id == "d6d846c1f23aed3e"


def test_a_url_is_requested_as_written_but_without_login_or_fragment():
    assert parse("http://u:p@a.test/%7e?b=2&a=1&utm_x=1#f").href == "http://a.test/%7e?b=2&a=1&utm_x=1"


@pytest.mark.parametrize(
    "text", ["mailto:a@b.test", "file:///etc/hosts", "http://[x/", "/p", "http://a.test/\ud800", "ftp://a.test/"]
)
def test_only_web_urls_parse(text):
    assert parse(text) is None


def test_an_overlong_url_is_not_parsed():
    assert parse("http://a.test/" + "x" * MAX_URL_LENGTH) is None


@pytest.mark.parametrize(
    ("host", "is_valid"),
    [
        ("a." * 126 + "b", True),
        ("a." * 126 + "b.", True),
        ("a." * 126 + "bc", False),
        ("a" + "." * 300, False),
        ("ü." * 40 + "b", False),
    ],
    ids=["253", "final dot", "254", "dots", "punycode"],
)
def test_a_host_is_no_longer_than_dns_allows(host, is_valid):
    resolve = Resolver(parse("http://a.test/")).resolve
    found = [parse(f"http://{host}:81/"), resolve(f"http://{host}/p"), resolve(f"//{host}/p")]
    assert [url is not None for url in found] == [is_valid] * 3


@pytest.mark.parametrize(
    ("host", "name"),
    [
        ("www.example.com", "example.com"),
        ("a.example.com.", "a.example.com"),
        ("www.com", "www.com"),
        ("[::1]", "[::1]"),
    ],
)
def test_a_site_is_a_host_without_www(host, name):
    assert site_name(site_key(host)) == name


def test_enclosing_domains_run_outward():
    assert enclosing_domains(site_key("news.example.com")) == ["com.example.news", "com.example", "com"]


@pytest.mark.parametrize(
    "href", ["", "?q", "x", "../x", "/x", "//b.test/x", "http:x", "http:?q", " x\n", "\\x", "\t?q"]
)
def test_the_resolver_cache_never_mixes_up_pages(href):
    for base in ("http://a.test/d/one?1", "http://a.test/d/two?2", "https://c.test/e/"):
        assert Resolver(parse(base)).resolve(href) == parse(href, base)


def test_the_resolvers_fast_path_agrees_with_the_parser():
    parts = ["", "/", "../", "./", "..", "a", "%2e", "%7E", "\\", "?", ":", "@", "http://0x7f.1:80", "https://B.test"]
    for base in ("http://a.test/", "https://a.test:81/d//e/f?x"):
        resolver = Resolver(parse(base))
        for href in map("".join, product(parts, repeat=3)):
            assert resolver.resolve(href) == parse(href, base), href


def test_a_query_is_sent_in_the_encoding_of_its_page():
    url = Resolver(parse("http://a.test/"), "gb18030").resolve("/新?q=新")
    assert url.href == "http://a.test/%E6%96%B0?q=%D0%C2"
