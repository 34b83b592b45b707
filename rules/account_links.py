"""The links that a crawl which is logged in must leave alone."""

import re

from silkline.model.urls import Url
from silkline.rules.login_schema import Login
from silkline.rules.patterns import found_in

_MOST_WORDS = 3  # a longer name, such as how-to-log-out, is an article's
_LOG_OUT = re.compile(r"\b(?:(?:log|sign) ?out|log ?off|abmelden|deconnexion|end ?session)\b")
_LOG_IN = re.compile(r"\b(?:(?:log|sign) ?[io]n|anmelden|connexion|sso|authorize)\b")
_LOG_OUT_TEXT = re.compile(
    r"\W*(?:(?:log|sign)[ -]?out|log[ -]?off|abmelden|ausloggen|(?:se )?déconne(?:xion|cter)|cerrar sesión"
    r"|(?:安全)?退出(?:登录)?|注销|登出|ログアウト|로그아웃|выйти)(?:\W+\S+){0,2}\W*|sair|esci|выход",
    re.I,
)
_WAY_BACK = re.compile(r"(?:next|continue|back|goto|dest\w*|from|ref\w*|target|url|\w*(?:redirect|return)\w*)=", re.I)


def logs_out(login: Login, url: Url) -> bool:
    return _is_named(url, _LOG_OUT) or any(found_in(each, url.href) for each in login.logout)


def says_log_out(anchor: str) -> bool:
    return len(anchor) <= 60 and bool(_LOG_OUT_TEXT.fullmatch(anchor))


def is_login_form(login: Login, url: Url) -> bool:
    """With or without a parameter that names the page to come back to."""
    if not login.form or (url.origin, url.path) != (login.form.url.origin, login.form.url.path):
        return False
    asked, given = _parameters(login.form.url), _parameters(url)
    is_same = asked <= given and all(map(_WAY_BACK.match, given - asked))
    return is_same and (bool(given) or not re.fullmatch(r"/(index\.\w+)?", url.path))  # a home page with a login box


def asks_to_log_in(login: Login, target: Url) -> bool:
    """Whether a redirect to `target` means that the session has ended."""
    return is_login_form(login, target) or _is_named(target, _LOG_IN)


def _is_named(url: Url, name: re.Pattern[str]) -> bool:
    """Whether a part of the path or the query is that name, with at most a word or two beside it."""
    for part in re.split(r"[/?&=:;]", url.href[len(url.origin) :]):
        words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", re.sub(r"\.\w{2,4}$", "", part))
        if len(words) <= _MOST_WORDS and name.search(" ".join(words).lower()):
            return True
    return False


def _parameters(url: Url) -> set[str]:
    return set(url.href.partition("?")[2].split("&")) - {""}
