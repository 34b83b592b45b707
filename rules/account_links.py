"""The links that a crawl which is logged in must leave alone."""

import re

from silkline.rules.login_schema import Login
from silkline.rules.patterns import found_in
from silkline.urls import Url

_WORD = r"[/?&=:;](?:(?:user|do|wp|account|member|session)[-_]?)?(?:{})(?:\.\w+)?(?:[/?&=;]|$)"
_LOG_OUT = re.compile(_WORD.format(r"(?:log|sign)[-_]?(?:out|off)|abmelden|d[eé]connexion|end[-_]?session"), re.I)
_LOG_IN = re.compile(_WORD.format(r"(?:log|sign)[-_]?(?:in|on)|anmelden|connexion|sso|authorize"), re.I)
_LOG_OUT_TEXT = re.compile(
    r"\W*(?:(?:log|sign)[ -]?(?:out|off)|abmelden|ausloggen|(?:se )?déconne(?:xion|cter)|cerrar sesión"
    r"|sair|esci|выйти|выход|(?:安全)?退出(?:登录)?|注销|登出|ログアウト|로그아웃)\W*(?:[(\[].*)?",
    re.I,
)


def logs_out(login: Login, url: Url) -> bool:
    return bool(_LOG_OUT.search(url.href, len(url.origin))) or any(found_in(each, url.href) for each in login.logout)


def says_log_out(anchor: str) -> bool:
    return bool(_LOG_OUT_TEXT.fullmatch(anchor))


def is_login_form(login: Login, url: Url) -> bool:
    """Whatever parameters were added to it, such as the page to come back to."""
    if not login.form or (url.origin, url.path) != (login.form.url.origin, login.form.url.path):
        return False
    asked = _parameters(login.form.url)
    return asked <= _parameters(url) and bool(asked or url.path != "/")  # a home page with a login box is still a page


def asks_to_log_in(login: Login, target: Url) -> bool:
    """Whether a redirect to `target` means that the session has ended."""
    return is_login_form(login, target) or bool(_LOG_IN.search(target.href, len(target.origin)))


def _parameters(url: Url) -> set[str]:
    return set(url.href.partition("?")[2].split("&")) - {""}
