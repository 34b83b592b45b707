"""Cookie handling. Cookies are kept in the link store, so they outlive the process and all workers share them."""

import http.cookiejar as cookiejar
from email.message import Message
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.request import Request as UrlRequest

from scrapy import Request
from scrapy.http import Response

from silkline.fetching.request_meta import lease_of
from silkline.model.addresses import literal_address
from silkline.model.fetches import Lease
from silkline.model.stored_cookies import MAX_COOKIE_KEY_BYTES, MAX_COOKIES_PER_HOST, Cookie
from silkline.recording import Batch
from silkline.stores.store import Transaction

if TYPE_CHECKING:
    from tldextract import TLDExtract

_MAX_HEADER_LENGTH = 4096
_POLICY = cookiejar.DefaultCookiePolicy(strict_ns_domain=cookiejar.DefaultCookiePolicy.DomainStrictNonDomain)


class CookieMiddleware:
    """Adds the lease's cookies to a request, and records a response's Set-Cookie headers on the lease."""

    def process_request(self, request: Request) -> None:
        lease = lease_of(request)
        if lease.cookies:
            url_request = UrlRequest(request.url)
            _jar(lease).add_cookie_header(url_request)
            if header := url_request.get_header("Cookie"):
                configured = request.headers.getlist("Cookie")  # from the crawl file
                request.headers["Cookie"] = b"; ".join([*configured, header.encode()])

    def process_response(self, request: Request, response: Response) -> Response:
        lease, lines = lease_of(request), response.headers.getlist("Set-Cookie")
        if lines and lease.download:
            jar = _jar(lease)
            url_response: Any = _SetCookieLines(lines)
            jar.extract_cookies(url_response, UrlRequest(request.url))
            kept = [_to_stored_cookie(cookie) for cookie in jar if _is_acceptable(cookie, lease.url.host)]
            kept = sorted(kept, key=lambda cookie: cookie in lease.cookies)[:MAX_COOKIES_PER_HOST]  # new ones first
            lease.keep_cookies(
                saved=[cookie for cookie in kept if cookie not in lease.cookies],
                removed=[cookie for cookie in lease.cookies if cookie not in kept],
            )
        return response


def save_cookies(transaction: Transaction, batch: Batch) -> None:
    """Store the cookies that the batch's responses have set or removed."""
    for fetch in batch.fetches:
        if download := fetch.lease.download:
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
