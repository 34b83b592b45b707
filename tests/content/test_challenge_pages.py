"""Recognising CAPTCHAs and block pages."""

import pytest

from silkline.content.challenge_pages import (
    BLOCK_PAGE,
    CAPTCHA,
    challenge_by_status,
    challenge_in_page,
    is_captcha_redirect,
)
from silkline.content.document import HtmlDocument
from silkline.model.urls import parse
from tests.support.local_web import article

WIDGET = '<form action="/check"><div class="g-recaptcha"></div></form>'
CHALLENGE = f"<title>Just a moment...</title>{WIDGET}"


@pytest.mark.parametrize(
    ("status", "headers", "body", "expected"),
    [
        (403, {}, CHALLENGE, CAPTCHA),
        (503, {}, "<p>Checking your browser before you go on.", CAPTCHA),
        (202, {"x-amzn-waf-action": ["challenge"]}, "", CAPTCHA),
        (403, {}, "<h1>Access Denied</h1>You may not see this.<p>Reference #18.2d", BLOCK_PAGE),
        (429, {}, "<p>您的访问过于频繁", BLOCK_PAGE),
        (429, {"retry-after": ["5"]}, "<p>您的访问过于频繁", None),
        (403, {}, "<h1>Forbidden</h1>", None),
        (503, {}, "<p>We will be back in just a moment.", None),
        (403, {}, f"<p>Members only<input type=password>{WIDGET}", None),
        (404, {}, CHALLENGE, None),
    ],
)
def test_challenges_by_status(status, headers, body, expected):
    assert challenge_by_status(status, headers, body.encode()) == expected


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (CHALLENGE, CAPTCHA),
        ('<p>请输入验证码<form><img src="/captcha.png"><input name=code></form>', CAPTCHA),
        ("<p>We have seen unusual traffic from your network.", BLOCK_PAGE),
        (f"<h1>Write to us</h1><p>Confirm that you are human.<textarea name=message></textarea>{WIDGET}", None),
        (article("Are you a robot? On unusual traffic from bots", after=WIDGET), None),
        ('<script src="/recaptcha/api.js"></script><div id="app">Just a moment...</div>', None),
        ("<p>Automated access to this archive is welcome.", None),
    ],
)
def test_challenges_among_pages(html, expected):
    text = " ".join(block.text for block in HtmlDocument(parse("http://a.test/"), html).blocks())
    assert challenge_in_page(html, text, links=0) == expected


def test_a_captcha_redirect_is_recognised_by_whole_words():
    source = parse("http://a.test/x")
    gates = {"/captcha?to=x": True, "/sorry/index": True, "/blog/captcha-history": False}
    assert {path: is_captcha_redirect(source, parse(path, source.href)) for path in gates} == gates
