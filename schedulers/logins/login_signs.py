"""Recognises the requests with which a spider logs in, and the names under which it keeps credentials."""

import re
from urllib.parse import unquote_plus, urlsplit

from scrapy import Request, Spider
from scrapy.http import HtmlResponse, Response

from silkline.model.urls import parse
from silkline.rules.account_links import is_login_url

LOGIN = "silkline_login"
"""The key of `Request.meta` by which a spider says that a request is, or is not, a login."""

_MAX_BODY_BYTES = 200_000
_FIELD = re.compile(r'(?:^|&)([^=&]{1,80})=|"([^"]{1,80})"\s*:|\bname="([^"]{1,80})"')  # form, JSON and multipart
_PASSWORD_WORDS = frozenset({"pass", "passwd", "password", "pw", "pwd", "secret"})
_ENDPOINT_WORDS = frozenset({"auth", "authenticate", "oauth", "session", "sessions", "token"})
_CREDENTIAL_WORDS = frozenset(
    {"apikey", "auth", "authorization", "bearer", "cookie", "cookies", "csrf", "csrftoken", "jwt", "key"}
    | {"secret", "session", "sessionid", "sid", "token", "tokens", "xsrf"}
)


def looks_like_login(request: Request, form_page: Response | None = None) -> bool:
    """Decide from a request, and the page whose callback yielded it, whether it logs in."""
    if LOGIN in request.meta:
        return bool(request.meta[LOGIN])
    parts, is_get = urlsplit(request.url), request.method == "GET"
    fields = _field_names(parts.query) | _field_names(request.body[:_MAX_BODY_BYTES].decode("latin-1"))
    if any(_words(name) & _PASSWORD_WORDS for name in fields):
        return True
    if is_get and not request.meta.get("is_start_request"):  # most pages link to a login form
        return False
    if (url := parse(request.url)) and is_login_url(url):
        return True
    if isinstance(form_page, HtmlResponse) and fields & set(form_page.css("[type=password]::attr(name)").getall()):
        return True
    return not is_get and bool(_words(parts.path) & _ENDPOINT_WORDS)


def begins_session(request: Request, response: Response) -> bool:
    """Return True if the request is a POST, and its response sets a cookie that it did not send."""
    if request.method != "POST":
        return False
    sent = {each.strip() for each in (request.headers.get("Cookie") or b"").split(b";")}
    return any(each.partition(b";")[0].strip() not in sent for each in response.headers.getlist("Set-Cookie"))


def credential_attributes(spider: Spider) -> set[str]:
    """Return the names of the spider's attributes that hold a credential, such as `token`."""
    held = (name for name, value in vars(spider).items() if isinstance(value, str | bytes | dict) and value)
    return set(filter(is_credential_name, held))


def is_credential_name(name: str) -> bool:
    return bool(_words(name) & _CREDENTIAL_WORDS)


def _field_names(text: str) -> set[str]:
    return {unquote_plus("".join(groups)) for groups in _FIELD.findall(text)}


def _words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}
