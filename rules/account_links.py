"""Recognises login and logout links, which a logged-in crawl must not follow."""

import re

from silkline.model.urls import Url
from silkline.rules.login_schema import Login
from silkline.rules.patterns import found_in

_MAX_SEGMENT_WORDS = 3  # a longer segment, such as how-to-log-out, names an article
_LOG_OUT = re.compile(r"\b(?:(?:log|sign) ?out|log ?off|abmelden|deconnexion|end ?session)\b")
_LOG_IN = re.compile(r"\b(?:(?:log|sign) ?[io]n|anmelden|connexion|sso|authorize)\b")
_LOG_OUT_TEXT = re.compile(
    r"\W*(?:(?:log|sign)[ -]?out|log[ -]?off|abmelden|ausloggen|(?:se )?déconne(?:xion|cter)|cerrar sesión"
    r"|(?:安全)?退出(?:登录)?|注销|登出|ログアウト|로그아웃|выйти)(?:\W+\S+){0,2}\W*|sair|esci|выход",
    re.I,
)
_RETURN_PARAMETER = re.compile(
    r"(?:next|continue|back|goto|dest\w*|from|ref\w*|target|url|\w*(?:redirect|return)\w*)=", re.I
)


def is_logout_url(login: Login | None, url: Url) -> bool:
    """Decide whether `url` logs the user out, by its wording or by a `login.logout` pattern."""
    return _has_segment(url, _LOG_OUT) or any(found_in(each, url.href) for each in (login.logout if login else ()))


def is_logout_text(anchor: str) -> bool:
    """Decide whether anchor text reads as a logout link, in any of several languages."""
    return len(anchor) <= 60 and bool(_LOG_OUT_TEXT.fullmatch(anchor))


def is_login_form(login: Login, url: Url) -> bool:
    """Decide whether `url` is the configured login form, ignoring return-URL parameters such as `next`."""
    if not login.form or (url.origin, url.path) != (login.form.url.origin, login.form.url.path):
        return False
    expected, actual = _parameters(login.form.url), _parameters(url)
    is_same = expected <= actual and all(map(_RETURN_PARAMETER.match, actual - expected))
    return is_same and (bool(actual) or not re.fullmatch(r"/(index\.\w+)?", url.path))  # a home page with a login box


def is_login_redirect(login: Login, target: Url) -> bool:
    """Decide whether a redirect to `target` leads to a login page, which means that the session has expired."""
    return is_login_form(login, target) or is_login_url(target)


def is_login_url(url: Url) -> bool:
    """Decide whether `url` is worded like that of a login page."""
    return _has_segment(url, _LOG_IN)


def _has_segment(url: Url, name: re.Pattern[str]) -> bool:
    """Decide whether a short segment of the URL's path or query matches `name`."""
    for part in re.split(r"[/?&=:;]", url.href[len(url.origin) :]):
        words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", re.sub(r"\.\w{2,4}$", "", part))
        if len(words) <= _MAX_SEGMENT_WORDS and name.search(" ".join(words).lower()):
            return True
    return False


def _parameters(url: Url) -> set[str]:
    return set(url.href.partition("?")[2].split("&")) - {""}
