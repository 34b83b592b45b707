"""Detection of CAPTCHAs and block pages.

A contact form with a CAPTCHA and an article about CAPTCHAs are ordinary pages. A challenge has little other content.
"""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from silkline.content.markup import parse_html
from silkline.decoding import decode_html
from silkline.model.urls import Url
from silkline.readers.job_errors import CostlyMarkup, ReaderFailure
from silkline.text import one_line

if TYPE_CHECKING:
    from silkline.readers.reader_pool import ReaderPool

CAPTCHA, BLOCK_PAGE = "a CAPTCHA", "a block page"

_CHALLENGE_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated")
_CHALLENGE_STATUSES = frozenset({202, 401, 403, 405, 406, 412, 418, 429, 444, 503})
_SEARCHED_BYTES = 65_536
_MAX_TEXT_LENGTH, _MAX_LINKS = 1500, 12
_MAX_NOTICE_LENGTH, _MAX_LABEL_LENGTH = 500, 80  # characters
_VENDOR_MARKERS = (
    *("cf-turnstile", "challenge-form", "_cf_chl_opt", "geetest", "awswaf", "_incapsula_resource", "ddos-guard"),
    "anubis_challenge",
)
_CAPTCHA_MARKUP = re.compile(r"(?:id|name|src|action|class)=\S{0,80}captcha")
# Vendors' scripts appear on ordinary pages too. Only these elements display a challenge.
_VISIBLE_WIDGET = (
    ".g-recaptcha, .h-captcha, .cf-turnstile, #challenge-form, #challenge-error-text, #px-captcha, "
    "form img[src*=captcha], iframe[src*=captcha-delivery], iframe[src*=_incapsula_resource]"
)
_CAPTCHA_PHRASES = re.compile(
    r"(?:verify(?:ing)?|confirm|prove|mak(?:e|ing) sure) (?:that )?you(?: are|.re) (?:not )?(?:a )?(?:human|robot|bot)"
    r"|are you (?:a )?(?:human|robot|bot)|(?:human|bot) verification|robot check|not a robot|press (?:&|and) hold"
    r"|checking (?:your browser|if the site connection)|(?:complete|solve) the (?:security check|captcha)"
    r"|(?:enter|type) the characters"
    r"|请输入验证码|[安人][全机機]验证|安全驗證|滑块|ロボットではありません"
    r"|kein roboter|pas un robot|no (?:eres|soy) un robot|вы не робот"
)
_BLOCK_PHRASES = re.compile(
    r"you(?: have|.ve) been blocked"
    r"|your (?:ip(?: address)?|request|access) (?:has been|was|is) (?:\w+ )?(?:blocked|banned)"
    r"|unusual traffic from|(?:detected|sending|blocks?) automated (?:access|queries|requests|traffic)"
    r"|pardon our interruption|incapsula incident id"
    r"|access denied.{0,300}reference #|the requested url was rejected"
    r"|访问过于频繁|异常(?:访问|流量|请求)|访问(?:已)?被(?:拦截|阻断)"
)
_CAPTCHA_URL = re.compile(r"[/.](?:show|validate|x)?captcha(?:[/.?]|$)|/antispider\b|/sorry/index\b", re.I)


class _PageSignals(NamedTuple):
    text: str  # lower case, including the title
    is_nearly_empty: bool
    shows_widget: bool
    is_brief: bool  # little text, and no form field unrelated to the challenge


async def challenge_in_response(
    readers: "ReaderPool", status: int, headers: Mapping[str, Sequence[str]], body: bytes
) -> str | None:
    """Run `challenge_by_status` in the pool. A body that cannot be read leaves the outcome to the status code."""
    try:
        return await readers.run(challenge_by_status, status, headers, body[:_SEARCHED_BYTES], is_quick=True)
    except ReaderFailure:
        return None


def challenge_by_status(status: int, headers: Mapping[str, Sequence[str]], body: bytes) -> str | None:
    """Return CAPTCHA or BLOCK_PAGE if the status, headers and body show a challenge, or else None.

    A plain 403 is not a challenge, nor is an error response with Retry-After.
    """
    if value := next((headers[name][0] for name in _CHALLENGE_HEADERS if name in headers), None):
        return CAPTCHA if value.lower() in ("challenge", "captcha") else BLOCK_PAGE
    if status not in _CHALLENGE_STATUSES or "retry-after" in headers:
        return None
    html = decode_html(body[:_SEARCHED_BYTES], headers.get("content-type", [""])[-1])[0].lower()
    page = _page_signals(html)
    has_widget = page.shows_widget or (page.is_nearly_empty and _has_widget(html))
    if page.is_brief and (has_widget or _CAPTCHA_PHRASES.search(page.text)):
        return CAPTCHA
    return BLOCK_PAGE if _BLOCK_PHRASES.search(page.text[:_MAX_TEXT_LENGTH]) else None


def challenge_in_page(html: str, main_text: str, links: int) -> str | None:
    """Return CAPTCHA or BLOCK_PAGE if a 200 response is a challenge, or else None.

    This requires more evidence than `challenge_by_status` does.
    """
    if len(main_text) > _MAX_TEXT_LENGTH or links > _MAX_LINKS:
        return None
    html = html.lower()
    has_widget = _has_widget(html)
    if not (has_widget or _may_be_block_notice(main_text, links)) or not (page := _page_signals(html)).is_brief:
        return None
    has_phrase = _CAPTCHA_PHRASES.search(page.text) or _BLOCK_PHRASES.search(page.text)
    if (has_widget and has_phrase) or (page.shows_widget and page.is_nearly_empty):
        return CAPTCHA
    return BLOCK_PAGE if _may_be_block_notice(page.text, links) else None


def is_captcha_redirect(source: Url, target: Url) -> bool:
    """Decide from the URLs alone whether a temporary redirect leads to a CAPTCHA."""
    return bool(_CAPTCHA_URL.search(target.origin + target.path)) and "captcha" not in source.href.lower()


def _may_be_block_notice(text: str, links: int) -> bool:
    return len(text) < _MAX_NOTICE_LENGTH and links <= 2 and bool(_BLOCK_PHRASES.search(text.lower()))


def _has_widget(html: str) -> bool:
    return any(mark in html for mark in _VENDOR_MARKERS) or ("captcha" in html and bool(_CAPTCHA_MARKUP.search(html)))


def _page_signals(html: str) -> _PageSignals:
    try:
        tree = parse_html(html)
    except CostlyMarkup:  # leave the outcome to the status code
        return _PageSignals("", is_nearly_empty=False, shows_widget=False, is_brief=False)
    other_field = tree.css_first('input[type="password"], input[type="email"], textarea:not([name*="captcha"])')
    tree.strip_tags(["script", "style"])
    text, body_text = (one_line(node.text(separator=" ")) if node else "" for node in (tree.root, tree.body))
    shows_widget = tree.css_first(_VISIBLE_WIDGET) is not None
    return _PageSignals(
        text, len(body_text) < _MAX_LABEL_LENGTH, shows_widget, len(text) <= _MAX_TEXT_LENGTH and not other_field
    )
