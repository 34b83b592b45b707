"""Cookie handling. Cookies are kept in the link store, so they outlive the process and all workers share them."""

import http.cookiejar as cookiejar
import logging
from email.message import Message
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.request import Request as UrlRequest

from scrapy import Request
from scrapy.http import Response

from silkline.fetching.request_meta import ANONYMOUS, ATTEMPT, Attempt, attempt_of
from silkline.model.addresses import literal_address
from silkline.model.fetches import Lease
from silkline.model.stored_cookies import MAX_COOKIE_KEY_BYTES, MAX_COOKIES_PER_HOST, Cookie
from silkline.recording import Batch
from silkline.stores.store import Transaction

if TYPE_CHECKING:
    from tldextract import TLDExtract

logger = logging.getLogger(__name__)

_MAX_HEADER_LENGTH = 4096
_POLICY = cookiejar.DefaultCookiePolicy(strict_ns_domain=cookiejar.DefaultCookiePolicy.DomainStrictNonDomain)


class CookieMiddleware:
    """Sends the lease's cookies and `request.cookies`, and records those and the response's on the lease."""

    def __init__(self) -> None:
        self._has_warned = False

    def process_request(self, request: Request) -> None:
        attempt = attempt_of(request)
        if "cookiejar" in request.meta and not self._has_warned:
            self._has_warned = True
            logger.warning('meta["cookiejar"] has no effect: a crawl has one set of cookies (%s).', request)
        if (attempt.lease.cookies or request.cookies) and _uses_cookies(request):
            url_request = UrlRequest(attempt.url.href)
            _jar_after(attempt, _own_cookie_lines(request)).add_cookie_header(url_request)
            if header := url_request.get_header("Cookie"):
                own = [each.decode("latin-1") for each in request.headers.getlist("Cookie")]
                configured = filter(None, [attempt.headers.get("Cookie")])  # from the crawl file
                attempt.headers["Cookie"] = "; ".join([*own, *configured, header])

    def process_response(self, request: Request, response: Response) -> Response:
        attempt: Attempt | None = request.meta.get(ATTEMPT)
        lines = [*_own_cookie_lines(request), *response.headers.getlist("Set-Cookie")]
        if attempt and lines and _uses_cookies(request):
            lease, jar = attempt.lease, _jar_after(attempt, lines)
            kept = [_to_stored_cookie(cookie) for cookie in jar if _is_acceptable(cookie, attempt.url.host)]
            kept = sorted(kept, key=lambda cookie: cookie in lease.cookies)[:MAX_COOKIES_PER_HOST]  # new ones first
            lease.keep_cookies(
                saved=[cookie for cookie in kept if cookie not in lease.cookies],
                removed=[cookie for cookie in lease.cookies if cookie not in kept],
            )
        return response


def save_cookies(transaction: Transaction, batch: Batch) -> None:
    """Store the cookies that the batch's responses have set or removed."""
    for fetch in batch.fetches:
        if (download := fetch.lease.download) and not fetch.lease.is_released:
            transaction.cookies.update(download.cookies_set, download.cookies_removed)


class _SetCookieLines:
    """Presents Set-Cookie headers as the response object that `http.cookiejar` expects."""

    def __init__(self, lines: list[bytes]) -> None:
        self._headers = Message()
        for line in lines:
            text = line.decode("utf-8", "replace")
            if len(text) <= _MAX_HEADER_LENGTH and text.replace("\t", " ").isprintable():
                self._headers["Set-Cookie"] = text

    def info(self) -> Message:
        return self._headers


def _uses_cookies(request: Request) -> bool:
    """An anonymous sub-request normally has a lease without cookies, but not if it was given a direct one."""
    return not (request.meta.get("dont_merge_cookies") or request.meta.get(ANONYMOUS))


def _own_cookie_lines(request: Request) -> list[bytes]:
    """Return `request.cookies`, in either of Scrapy's forms, as Set-Cookie headers."""
    given: Any = request.cookies
    if isinstance(given, dict):
        given = [{"name": name, "value": value} for name, value in given.items()]
    lines = []
    for cookie in given:
        text = {key: value.decode() if isinstance(value, bytes) else value for key, value in cookie.items()}
        if text.get("name") is not None and text.get("value") is not None:
            attributes = [f"{key}={text[key]}" for key in ("path", "domain") if text.get(key)]
            secure = ["Secure"] if text.get("secure", request.url.startswith("https")) else []
            lines.append("; ".join([f"{text['name']}={text['value']}", *attributes, *secure]).encode())
    return lines


def _jar_after(attempt: Attempt, lines: list[bytes]) -> cookiejar.CookieJar:
    """Return the lease's cookies, changed by these Set-Cookie headers."""
    jar = _jar(attempt.lease)
    if lines:
        url_response: Any = _SetCookieLines(lines)
        jar.extract_cookies(url_response, UrlRequest(attempt.url.href))
    return jar


def _jar(lease: Lease) -> cookiejar.CookieJar:
    jar = cookiejar.CookieJar(_POLICY)
    for domain, path, name, value, secure, expires, http_only in lease.cookies:
        shared = domain.startswith(".")
        expiry = None if expires is None else int(expires)
        attributes = {"HttpOnly": ""} if http_only else {}
        jar.set_cookie(
            cookiejar.Cookie(
                0,
                name,
                value,
                None,
                False,
                domain,
                shared,
                shared,
                path,
                True,
                secure,
                expiry,
                False,
                None,
                None,
                attributes,
            )
        )
    return jar


def _to_stored_cookie(cookie: cookiejar.Cookie) -> Cookie:
    expires = None if cookie.expires is None else float(min(cookie.expires, 2**40))
    http_only = "httponly" in map(str.lower, vars(cookie)["_rest"])  # the public accessor is case-sensitive
    return Cookie(cookie.domain, cookie.path, cookie.name, cookie.value, cookie.secure, expires, http_only)


def _is_acceptable(cookie: cookiejar.Cookie, host: str) -> bool:
    """Reject a cookie whose path and name are too long, or whose domain is a public suffix such as `co.uk`."""
    if len((cookie.path + cookie.name).encode()) > MAX_COOKIE_KEY_BYTES:
        return False
    domain = cookie.domain.lstrip(".")
    if not cookie.domain_specified or domain == host:
        return True
    return not literal_address(host) and bool(_public_suffixes()(domain).domain)


@cache
def _public_suffixes() -> "TLDExtract":
    from tldextract import TLDExtract

    return TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)  # its bundled list
