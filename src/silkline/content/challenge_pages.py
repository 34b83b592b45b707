"""Recognising CAPTCHAs and block pages: the answers of a site that does not want to be crawled.

A contact form with a CAPTCHA and an article about CAPTCHAs are pages. A challenge has little else on it.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from silkline.content.markup import CostlyMarkup, parse_html
from silkline.decoding import decode_html
from silkline.model.urls import Url
from silkline.text import one_line

CAPTCHA, BLOCK_PAGE = "a CAPTCHA", "a block page"

_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated")
_REFUSING = frozenset({202, 401, 403, 405, 406, 412, 418, 429, 444, 503})
_SEARCHED_BYTES = 65_536
_MOST_TEXT, _MOST_LINKS = 1500, 12
_LONGEST_NOTICE, _LONGEST_LABEL = 500, 80  # in characters, like the text
_MAKERS = (
    *("cf-turnstile", "challenge-form", "_cf_chl_opt", "geetest", "awswaf", "_incapsula_resource", "ddos-guard"),
    "anubis_challenge",
)
_CAPTCHA_MARKUP = re.compile(r"(?:id|name|src|action|class)=\S{0,80}captcha")
# Scripts of these makers are on ordinary pages too. Only these elements put a challenge before the visitor.
_SHOWN_WIDGET = (
    ".g-recaptcha, .h-captcha, .cf-turnstile, #challenge-form, #challenge-error-text, #px-captcha, "
    "form img[src*=captcha], iframe[src*=captcha-delivery], iframe[src*=_incapsula_resource]"
)
_ASKS_FOR_PROOF = re.compile(
    r"(?:verify(?:ing)?|confirm|prove|mak(?:e|ing) sure) (?:that )?you(?: are|.re) (?:not )?(?:a )?(?:human|robot|bot)"
    r"|are you (?:a )?(?:human|robot|bot)|(?:human|bot) verification|robot check|not a robot|press (?:&|and) hold"
    r"|checking (?:your browser|if the site connection)|(?:complete|solve) the (?:security check|captcha)"
    r"|(?:enter|type) the characters"
    r"|请输入验证码|[安人][全机機]验证|安全驗證|滑块|ロボットではありません"
    r"|kein roboter|pas un robot|no (?:eres|soy) un robot|вы не робот"
)
_TURNS_AWAY = re.compile(
    r"you(?: have|.ve) been blocked"
    r"|your (?:ip(?: address)?|request|access) (?:has been|was|is) (?:\w+ )?(?:blocked|banned)"
    r"|unusual traffic from|(?:detected|sending|blocks?) automated (?:access|queries|requests|traffic)"
    r"|pardon our interruption|incapsula incident id"
    r"|access denied.{0,300}reference #|the requested url was rejected"
    r"|访问过于频繁|异常(?:访问|流量|请求)|访问(?:已)?被(?:拦截|阻断)"
)
_GATE = re.compile(r"[/.](?:show|validate|x)?captcha(?:[/.?]|$)|/antispider\b|/sorry/index\b", re.I)


class _Substance(NamedTuple):
    text: str  # in lower case, with the title
    is_wordless: bool
    shows_widget: bool
    is_brief: bool  # it has little text, and no form that asks for something besides proof


def challenge_by_status(status: int, headers: Mapping[str, Sequence[str]], body: bytes) -> str | None:
    """What an answer that is not a page amounts to. A plain 403 is neither, nor is one that says when to come back."""
    if said := next((headers[name][0] for name in _HEADERS if name in headers), None):
        return CAPTCHA if said.lower() in ("challenge", "captcha") else BLOCK_PAGE
    if status not in _REFUSING or "retry-after" in headers:
        return None
    html = decode_html(body[:_SEARCHED_BYTES], headers.get("content-type", [""])[-1])[0].lower()
    page = _substance(html)
    has_widget = page.shows_widget or (page.is_wordless and _has_widget(html))
    if page.is_brief and (has_widget or _ASKS_FOR_PROOF.search(page.text)):
        return CAPTCHA
    return BLOCK_PAGE if _TURNS_AWAY.search(page.text[:_MOST_TEXT]) else None


def challenge_in_page(html: str, main_text: str, links: int) -> str | None:
    """The same for a page that came with status 200, which takes more evidence."""
    if len(main_text) > _MOST_TEXT or links > _MOST_LINKS:
        return None
    html = html.lower()
    has_widget = _has_widget(html)
    if not (has_widget or _may_be_a_notice(main_text, links)) or not (page := _substance(html)).is_brief:
        return None
    speaks_of_it = _ASKS_FOR_PROOF.search(page.text) or _TURNS_AWAY.search(page.text)
    if (has_widget and speaks_of_it) or (page.shows_widget and page.is_wordless):
        return CAPTCHA
    return BLOCK_PAGE if _may_be_a_notice(page.text, links) else None


def is_challenge_gate(source: Url, target: Url) -> bool:
    """Whether a temporary redirect leads to a CAPTCHA, as far as its URL shows."""
    return bool(_GATE.search(target.origin + target.path)) and "captcha" not in source.href.lower()


def _may_be_a_notice(text: str, links: int) -> bool:
    return len(text) < _LONGEST_NOTICE and links <= 2 and bool(_TURNS_AWAY.search(text.lower()))


def _has_widget(html: str) -> bool:
    return any(mark in html for mark in _MAKERS) or ("captcha" in html and bool(_CAPTCHA_MARKUP.search(html)))


def _substance(html: str) -> _Substance:
    try:
        tree = parse_html(html)
    except CostlyMarkup:  # the status must still decide what becomes of the link
        return _Substance("", is_wordless=False, shows_widget=False, is_brief=False)
    asks_more = tree.css_first('input[type="password"], input[type="email"], textarea:not([name*="captcha"])')
    tree.strip_tags(["script", "style"])
    text, in_body = (one_line(node.text(separator=" ")) if node else "" for node in (tree.root, tree.body))
    shows_widget = tree.css_first(_SHOWN_WIDGET) is not None
    return _Substance(text, len(in_body) < _LONGEST_LABEL, shows_widget, len(text) <= _MOST_TEXT and not asks_more)
