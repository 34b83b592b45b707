"""Parsing a line of an access log, and deciding whether it is a page view."""

import pytest

from silkline.analytics.access_logs.log_lines import parse_line
from silkline.analytics.access_logs.page_views import SkipReason, anonymise_url, viewed_url
from silkline.model.urls import parse
from tests.support.access_logs import SITE, START, log_line

TAIL = '[14/Nov/2023:22:13:20 +0000] "GET /a HTTP/1.1" 200 5'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"192.0.2.1 - - {TAIL}", {"at": START, "host": None, "address": "192.0.2.1", "agent": None}),
        (f"192.0.2.1 - Ann Lee {TAIL}", {"host": None, "address": "192.0.2.1"}),
        (f"192.0.2.1 ident - {TAIL}", {"host": None, "address": "192.0.2.1"}),
        (f"a.test:443 ::1 - ann {TAIL}", {"host": "a.test:443", "address": "::1"}),
        (f"192.0.2.1, 192.0.2.2 - - {TAIL}", {"host": None, "address": "192.0.2.1"}),
        ('h - - [14/Nov/2023:18:43:20 -0330] "GET /a" 200 -', {"at": START, "target": "/a"}),
        ('h - - [14/Nov/2023:21:43:20 -0030] "GET /a" 200 -', {"at": START}),
        ('h - - [15/Nov/2023:03:58:20 +0545] "GET /a b HTTP/2.0" 200 1', {"at": START, "target": "/a b"}),
        (f"h - - {TAIL}".replace("/a", r"/caf\xC3\xa9\"\x22"), {"target": "/caf%C3%a9%22%22"}),
        (f"h - - {TAIL}".replace("/a", "/caf\udce9"), {"target": "/caf%E9"}),
        (rf'h - - {TAIL} "-" "a \"b\" c" 0.003', {"agent": r"a \"b\" c", "cookie": None}),
        (f'h - - {TAIL} "-" "x" "192.0.2.9, 192.0.2.1"', {"address": "192.0.2.9", "cookie": None}),
        (f'h - - {TAIL} "-" "x" "-" "a.test" "0.25" "TLSv1.3"', {"address": "h", "cookie": None}),
        (f'h - - {TAIL} "-" "x" "theme=dark; csrf_id=1; PHPSESSID=abc; n=7"', {"cookie": "abc"}),
        (f'h - - {TAIL} "-" "x" "_gid=1; _ga=GA1.2.3; shop_id=1"', {"cookie": "GA1.2.3"}),
        (rf'h - - {TAIL} "-" "x" "sid=\"abc\""', {"cookie": "abc"}),
        (rf'h - - {TAIL} "-" "x" "sid=\x22abc\x22"', {"cookie": "abc"}),
        (f'h - - {TAIL} "-" "x" "shop_id=1" "MISS"', {"cookie": None}),
        (f'h - - {TAIL} "-" "x" "DE" "en-GB" "ECDHE-RSA-AES128-GCM-SHA256" "UPDATING" "unknown"', {"cookie": None}),
        (f'h - - {TAIL} "-" "x" "theme=dark"', {"cookie": None}),
        (f'h - - {TAIL} "-" "x" "who=4f2a9c1177"', {"cookie": "4f2a9c1177"}),
        (f'h - - {TAIL} "-" "x" "4f2a9c"', {"cookie": "4f2a9c"}),
        (f'h - - {TAIL} "-" "x" request_id=1 uid=AB', {"cookie": "AB"}),
    ],
)
def test_a_log_line_is_parsed(text, expected):
    assert expected.items() <= parse_line(text)._asdict().items()


def test_a_malformed_line_is_not_parsed():
    good = f'h - - {TAIL} "-" "Mozilla"'
    bad = [good[:-3], good[:30], good.replace("14/Nov", "31/Nov"), good.replace("+0000", "+9900"), '" [' * 20_000]
    assert [parse_line(each) for each in bad] == [None] * len(bad)


def test_only_a_visitors_request_for_a_page_is_a_page_view():
    def fate(text):
        url = viewed_url(parse_line(text.strip()), parse(SITE))
        return url if isinstance(url, SkipReason) else anonymise_url(url).href.removeprefix(SITE)

    expected = {
        log_line(1, 0, "/a.pdf", 206): "/a.pdf",
        log_line(1, 0, "/a", 304, agent="Mozilla/5.0 (Linux; Android 10; CUBOT X30)"): "/a",
        log_line(1, 0, "//b.test/a"): "//b.test/a",
        log_line(1, 0, "/a;jsessionid=1?email=a%40b.test&p=12&token=x&id=a@b.test"): "/a?p=12",
        log_line(1, 0, "/\x1b[2J"): "/%1B[2J",
        "www.a.test:80 " + log_line(1, 0, "/a"): "/a",
        "b.test " + log_line(1, 0, "/a"): SkipReason.OTHER_SITES,
        log_line(1, 0, "http://b.test/"): SkipReason.OTHER_SITES,
        log_line(1, 0, "/site.CSS?v=2"): SkipReason.ASSETS,
        **{log_line(1, 0, "/a", agent=agent): SkipReason.ROBOTS for agent in ("Googlebot/2.1", "curl/8.1", "-")},
        **{log_line(1, 0, "/a", status): SkipReason.NO_PAGE for status in (204, 301, 404, 500)},
        **{log_line(1, 0, "/a", method=method): SkipReason.NO_PAGE for method in ("POST", "HEAD")},
    }
    assert {text: fate(text) for text in expected} == expected
