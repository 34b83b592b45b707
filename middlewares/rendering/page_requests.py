"""Answering what a rendered page asks for. Each request is made by the crawler, under all its rules."""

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

_MOST_REQUESTS, _AT_ONCE = 300, 6
_BODIES_IN_ALL = 5  # times limits.body
_CACHE_BYTES, _CACHE_ENTRIES, _USUAL_LIFETIME, _LONGEST_LIFETIME = 32_000_000, 2000, 60.0, 600.0

_WANTED = frozenset({"document", "script", "stylesheet", "xhr", "fetch"})
_CACHED = frozenset({"script", "stylesheet"})
_METHODS = frozenset({"GET", "HEAD", "POST"})
_NOT_SENT = re.compile(
    r"cookie|user-agent|host|connection|content-length|accept-(encoding|language)|upgrade-insecure-requests|(sec|proxy)-.*"
)
_NOT_PASSED_BACK = re.compile(
    r"set-cookie2?|content-(encoding|length|disposition)|transfer-encoding|refresh|link|location|clear-site-data"
    r"|.*[^a-z0-9_-].*"  # Chromium refuses a whole answer for one bad name
)
_MAX_AGE = re.compile(r"max-age=(\d{1,10})")
_ALLOW_ORIGIN = "access-control-allow-origin"


class Reply(NamedTuple):
    """For the browser."""

    status: int
    headers: dict[str, str]
    body: bytes

    @classmethod
    def of(cls, status: int, headers: dict[str, list[str]], body: bytes) -> "Reply":
        kept = {name: ", ".join(values) for name, values in headers.items() if not _NOT_PASSED_BACK.fullmatch(name)}
        # Where this header is missing, Playwright would let any origin read the answer.
        return cls(status, {_ALLOW_ORIGIN: "none:", **kept}, body)

    @classmethod
    def of_document(cls, served: ServedDocument) -> "Reply":
        """The browser is to read it in the encoding that the crawler has."""
        declared = served.content_type
        kind = "application/xhtml+xml" if media_type(declared) == "application/xhtml+xml" else "text/html"
        content_type = f"{kind}; charset={browser_label(detect_encoding(served.body, declared))}"
        return cls.of(200, served.headers | {"content-type": [content_type]}, served.body)


class ScriptCache:
    """Scripts and styles, for the origin of the page that asked for them and no other."""

    def __init__(self) -> None:
        self._entries: dict[tuple[str, str], tuple[float, SubResponse]] = {}
        self._size = 0

    def get(self, page: Url, url: Url) -> SubResponse | None:
        expires, answer = self._entries.get((page.origin, url.href), (0.0, None))
        return answer if expires > time.monotonic() else None

    def put(self, page: Url, url: Url, answer: SubResponse, longest: float) -> None:
        headers = answer.headers
        said = " ".join([*headers.get("cache-control", ()), *headers.get("vary", ())]).lower()
        if answer.response.status != 200 or any(word in said for word in ("no-store", "no-cache", "referer", "cookie")):
            return
        lifetime = min(int(age[1]), _LONGEST_LIFETIME) if (age := _MAX_AGE.search(said)) else _USUAL_LIFETIME
        self._drop(key := (page.origin, url.href))
        kept = Response(answer.url.href, 200, answer.response.headers, answer.response.body)  # without its request
        self._entries[key] = time.monotonic() + min(lifetime, longest), SubResponse(answer.url, kept)
        self._size += len(kept.body)
        while self._size > _CACHE_BYTES or len(self._entries) > _CACHE_ENTRIES:
            self._drop(next(iter(self._entries)))

    def _drop(self, key: tuple[str, str]) -> None:
        if entry := self._entries.pop(key, None):
            self._size -= len(entry[1].response.body)


class PageRequests:
    """It serves one showing of one page."""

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
        self._connections = asyncio.Semaphore(_AT_ONCE)
        self._requests_left, self._frames_left = _MOST_REQUESTS, MAX_FRAMES
        self._bytes_left = _BODIES_IN_ALL * self._crawl_file.policy(page.site).limits.body
        self.frames: dict[int, ServedDocument] = {}  # by their URL's key
        self.was_unauthorised = False
        self.unanswered: dict[Url, Outcome] = {}

    async def reply_to(self, request: Request) -> Reply | None:
        """None for a request that is skipped, refused or gets no answer."""
        url = parse(request.url)
        if not url or request.resource_type not in _WANTED or request.method not in _METHODS:
            return None
        try:
            return await (self._frame if request.is_navigation_request() else self._resource)(request, url)
        except NoPage as refusal:
            self._note(url, refusal.outcome)
            return None

    async def _frame(self, request: Request, url: Url) -> Reply | None:
        depth = len(_frames_around(request))
        is_wanted = request.method == "GET" and depth <= MAX_FRAME_DEPTH and self._frames_left > 0
        if not (is_wanted and self._expansion.may_frame(self._page.url, url)):
            return None
        self._frames_left -= 1
        answer = await self._fetch(_ask(request, url), follow=False)
        if target := redirect_target(answer.response, url):  # the frame must go there itself, for its origin and base
            refresh = f'<meta http-equiv="refresh" content="0;url={escape(target.href)}">'
            return Reply(200, {"content-type": "text/html"}, refresh.encode())
        if not answer.is_html_page:
            return None
        self.frames[url.key] = served = ServedDocument(url, answer.headers, answer.response.body)
        return Reply.of_document(served)

    async def _resource(self, request: Request, url: Url) -> Reply | None:
        if not self._expansion.may_request(url):
            return None
        page, subrequest = self._page.url, _ask(request, url)
        if url.origin == page.origin and any(each.origin != page.origin for each in _frames_around(request) if each):
            return None  # another origin's frame must not act with this one's credentials
        may_be_cached = request.resource_type in _CACHED and subrequest.method == "GET"
        if not (answer := self._cache.get(page, url) if may_be_cached else None):
            answer = await self._fetch(subrequest, follow=True)
            if may_be_cached:  # never for so long that a page's next visit would get it
                self._cache.put(page, url, answer, self._crawl_file.options.recrawl.min)
        status = answer.response.status
        if status >= 400:
            retry = Retry.SOON if statuses.may_pass(status) else None
            code = ReasonCode.NOT_FOUND if status in statuses.NOT_FOUND else None
            self._note(url, Outcome(State.FAILED, f"HTTP {status}", retry, code=code))
        self.was_unauthorised |= status == statuses.UNAUTHORISED and url.origin == page.origin
        reply = Reply.of(status, answer.headers, answer.response.body)
        # The browser has not seen the redirects, so it would take another origin's answer for this one's.
        has_left = answer.url.origin != url.origin and request.resource_type not in _CACHED
        is_private = has_left and reply.headers[_ALLOW_ORIGIN] not in ("*", page.origin)
        return None if is_private or status in statuses.REDIRECT else reply

    async def _fetch(self, subrequest: SubRequest, *, follow: bool) -> SubResponse:
        self._requests_left -= 1
        if self._requests_left < 0:
            raise NoPage(State.SKIPPED, f"a page may make {_MOST_REQUESTS} requests")
        async with self._connections:
            if self._bytes_left < 0:
                raise NoPage(State.SKIPPED, f"a page may load {_BODIES_IN_ALL} times limits.body")
            if is_own := subrequest.url.origin == self._page.url.origin:
                await self._cookies.exchange()
            answer = await self._requests.fetch(
                self._page,
                subrequest,
                paced=False,
                may_follow=lambda target: follow and self._expansion.may_request(target),
            )
            self._bytes_left -= len(answer.response.body)
            if is_own and b"Set-Cookie" in answer.response.headers:
                await self._cookies.exchange()
        return answer

    def _note(self, url: Url, outcome: Outcome) -> None:
        if len(self.unanswered) < _MOST_REQUESTS:
            self.unanswered[url] = outcome


def _frames_around(request: Request) -> list[Url | None]:
    """The frame that asks and those that hold it, the page apart. One that a script has written has no URL."""
    urls, frame = [], request.frame
    while frame.parent_frame:
        urls.append(parse(frame.url))
        frame = frame.parent_frame
    return urls


def _ask(request: Request, url: Url) -> SubRequest:
    headers = {name: value for name, value in request.headers.items() if not _NOT_SENT.fullmatch(name)}
    return SubRequest(url, request.method, headers, request.post_data_buffer or b"")
