"""Serves a rendered page's requests. The crawler makes each one, so all the crawl's rules apply."""

import asyncio
import re
import time
from html import escape
from typing import NamedTuple

from playwright.async_api import Request
from scrapy.http import Response

from silkline.content.frames import MAX_FRAME_DEPTH, MAX_FRAMES
from silkline.content.media_types import media_type
from silkline.decoding import browser_label, detect_encoding
from silkline.fetching.request_meta import redirect_target
from silkline.fetching.subrequests import SubRequest, SubRequests, SubResponse
from silkline.middlewares.rendering.page_cookies import PageCookies
from silkline.middlewares.rendering.snapshots import ServedDocument
from silkline.model import statuses
from silkline.model.fetches import Lease, NoPage, Outcome
from silkline.model.links import ReasonCode, Retry, State
from silkline.model.urls import Url, parse
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.expansion import Expansion

_MAX_REQUESTS, _MAX_CONCURRENT_REQUESTS = 300, 6  # per page
_TOTAL_BYTES_FACTOR = 5  # a page may load this many times limits.body in total
_MAX_CACHE_BYTES, _MAX_CACHE_ENTRIES = 32_000_000, 2000
_DEFAULT_TTL_SECONDS, _MAX_TTL_SECONDS = 60.0, 600.0

_FETCHED_TYPES = frozenset({"document", "script", "stylesheet", "xhr", "fetch"})
_CACHED_TYPES = frozenset({"script", "stylesheet"})
_METHODS = frozenset({"GET", "HEAD", "POST"})
_DROPPED_REQUEST_HEADERS = re.compile(
    r"cookie|user-agent|host|connection|content-length|accept-(encoding|language)|upgrade-insecure-requests|(sec|proxy)-.*"
)
_DROPPED_RESPONSE_HEADERS = re.compile(
    r"set-cookie2?|content-(encoding|length|disposition)|transfer-encoding|refresh|link|location|clear-site-data"
    r"|.*[^a-z0-9_-].*"  # Chromium rejects the whole response for one invalid header name
)
_MAX_AGE = re.compile(r"max-age=(\d{1,10})")
_ALLOW_ORIGIN = "access-control-allow-origin"


class Reply(NamedTuple):
    """A response to hand to the browser."""

    status: int
    headers: dict[str, str]
    body: bytes

    @classmethod
    def of(cls, status: int, headers: dict[str, list[str]], body: bytes) -> "Reply":
        """Build a reply from a response, without the headers that the browser must not act on."""
        kept = {
            name: ", ".join(values) for name, values in headers.items() if not _DROPPED_RESPONSE_HEADERS.fullmatch(name)
        }
        # Where this header is missing, Playwright would let any origin read the response.
        return cls(status, {_ALLOW_ORIGIN: "none:", **kept}, body)

    @classmethod
    def of_document(cls, served: ServedDocument) -> "Reply":
        """Build the reply for an HTML document, declaring the encoding that the crawler detected."""
        declared = served.content_type
        kind = "application/xhtml+xml" if media_type(declared) == "application/xhtml+xml" else "text/html"
        content_type = f"{kind}; charset={browser_label(detect_encoding(served.body, declared))}"
        return cls.of(200, served.headers | {"content-type": [content_type]}, served.body)


class ScriptCache:
    """A cache of scripts and stylesheets, partitioned by the origin of the requesting page."""

    def __init__(self) -> None:
        self._entries: dict[tuple[str, str], tuple[float, SubResponse]] = {}
        self._size = 0

    def get(self, page: Url, url: Url) -> SubResponse | None:
        expires, fetched = self._entries.get((page.origin, url.href), (0.0, None))
        return fetched if expires > time.monotonic() else None

    def put(self, page: Url, url: Url, fetched: SubResponse, max_ttl: float) -> None:
        """Cache a response for at most `max_ttl` seconds, unless its status or headers forbid that."""
        headers = fetched.headers
        cache_headers = " ".join([*headers.get("cache-control", ()), *headers.get("vary", ())]).lower()
        if fetched.response.status != 200 or any(
            word in cache_headers for word in ("no-store", "no-cache", "referer", "cookie")
        ):
            return
        ttl = min(int(age[1]), _MAX_TTL_SECONDS) if (age := _MAX_AGE.search(cache_headers)) else _DEFAULT_TTL_SECONDS
        self._drop(key := (page.origin, url.href))
        kept = Response(fetched.url.href, 200, fetched.response.headers, fetched.response.body)  # without its request
        self._entries[key] = time.monotonic() + min(ttl, max_ttl), SubResponse(fetched.url, kept)
        self._size += len(kept.body)
        while self._size > _MAX_CACHE_BYTES or len(self._entries) > _MAX_CACHE_ENTRIES:
            self._drop(next(iter(self._entries)))

    def _drop(self, key: tuple[str, str]) -> None:
        if entry := self._entries.pop(key, None):
            self._size -= len(entry[1].response.body)


class PageRequests:
    """Serves the frame and subresource requests of one page load, within per-page limits."""

    def __init__(
        self,
        crawl_file: CrawlFile,
        expansion: Expansion,
        requests: SubRequests,
        cache: ScriptCache,
        page: Lease,
        cookies: PageCookies,
    ) -> None:
        self._requests = requests
        self._cache = cache
        self._page = page
        self._cookies = cookies
        self._crawl_file, self._expansion = crawl_file, expansion
        self._connections = asyncio.Semaphore(_MAX_CONCURRENT_REQUESTS)
        self._requests_left, self._frames_left = _MAX_REQUESTS, MAX_FRAMES
        self._bytes_left = _TOTAL_BYTES_FACTOR * self._crawl_file.policy(page.site).limits.body
        self.frames: dict[int, ServedDocument] = {}  # by their URL's key
        self.was_unauthorised = False
        self.failed_requests: dict[Url, Outcome] = {}

    async def reply_to(self, request: Request) -> Reply | None:
        """Return the reply to a request, or None if it is skipped, is refused or gets no response."""
        url = parse(request.url)
        if not url or request.resource_type not in _FETCHED_TYPES or request.method not in _METHODS:
            return None
        try:
            return await (self._frame if request.is_navigation_request() else self._resource)(request, url)
        except NoPage as refusal:
            self._record_failure(url, refusal.outcome)
            return None

    async def _frame(self, request: Request, url: Url) -> Reply | None:
        depth = len(_frame_chain(request))
        is_wanted = request.method == "GET" and depth <= MAX_FRAME_DEPTH and self._frames_left > 0
        if not (is_wanted and self._expansion.may_frame(self._page.url, url)):
            return None
        self._frames_left -= 1
        fetched = await self._fetch(_to_subrequest(request, url), follow=False)
        # The frame must follow a redirect itself, to get the right origin and base URL.
        if target := redirect_target(fetched.response, url):
            refresh = f'<meta http-equiv="refresh" content="0;url={escape(target.href)}">'
            return Reply(200, {"content-type": "text/html"}, refresh.encode())
        if not fetched.is_html_page:
            return None
        self.frames[url.key] = served = ServedDocument(url, fetched.headers, fetched.response.body)
        return Reply.of_document(served)

    async def _resource(self, request: Request, url: Url) -> Reply | None:
        if not self._expansion.may_request(url):
            return None
        page, subrequest = self._page.url, _to_subrequest(request, url)
        if url.origin == page.origin and any(each.origin != page.origin for each in _frame_chain(request) if each):
            return None  # a cross-origin frame must not use the page's credentials
        may_be_cached = request.resource_type in _CACHED_TYPES and subrequest.method == "GET"
        if not (fetched := self._cache.get(page, url) if may_be_cached else None):
            fetched = await self._fetch(subrequest, follow=True)
            if may_be_cached:  # the entry must expire before the page's next revisit
                self._cache.put(page, url, fetched, self._crawl_file.options.recrawl.min)
        status = fetched.response.status
        if status >= 400:
            retry = Retry.SOON if statuses.is_transient(status) else None
            code = ReasonCode.NOT_FOUND if status in statuses.NOT_FOUND else None
            self._record_failure(url, Outcome(State.FAILED, f"HTTP {status}", retry, code=code))
        self.was_unauthorised |= status == statuses.UNAUTHORISED and url.origin == page.origin
        reply = Reply.of(status, fetched.headers, fetched.response.body)
        # The browser has not seen the redirects, so it cannot apply CORS to a response from another origin.
        is_cross_origin = fetched.url.origin != url.origin and request.resource_type not in _CACHED_TYPES
        is_private = is_cross_origin and reply.headers[_ALLOW_ORIGIN] not in ("*", page.origin)
        return None if is_private or status in statuses.REDIRECT else reply

    async def _fetch(self, subrequest: SubRequest, *, follow: bool) -> SubResponse:
        self._requests_left -= 1
        if self._requests_left < 0:
            raise NoPage(State.SKIPPED, f"a page may make {_MAX_REQUESTS} requests")
        async with self._connections:
            if self._bytes_left < 0:
                raise NoPage(State.SKIPPED, f"a page may load {_TOTAL_BYTES_FACTOR} times limits.body")
            if is_same_origin := subrequest.url.origin == self._page.url.origin:
                await self._cookies.sync()
            fetched = await self._requests.fetch(
                self._page,
                subrequest,
                paced=False,
                may_follow=lambda target: follow and self._expansion.may_request(target),
            )
            self._bytes_left -= len(fetched.response.body)
            if is_same_origin and b"Set-Cookie" in fetched.response.headers:
                await self._cookies.sync()
        return fetched

    def _record_failure(self, url: Url, outcome: Outcome) -> None:
        if len(self.failed_requests) < _MAX_REQUESTS:
            self.failed_requests[url] = outcome


def _frame_chain(request: Request) -> list[Url | None]:
    """Return the URLs of the requesting frame and its ancestors, excluding the main frame.

    A frame that a script wrote has None for its URL.
    """
    urls, frame = [], request.frame
    while frame.parent_frame:
        urls.append(parse(frame.url))
        frame = frame.parent_frame
    return urls


def _to_subrequest(request: Request, url: Url) -> SubRequest:
    headers = {name: value for name, value in request.headers.items() if not _DROPPED_REQUEST_HEADERS.fullmatch(name)}
    return SubRequest(url, request.method, headers, request.post_data_buffer or b"")
