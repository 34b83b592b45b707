"""Sub-requests: the extra requests of one visit, for a page's frames, its scripts' requests, and logins.

They pass through the same middlewares as the page, so robots rules, the address guard and the limits apply to every
hop.
"""

import asyncio
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from silkline.content.media_types import is_html
from silkline.decoding import decode_html
from silkline.errors import describe
from silkline.fetching.request_meta import (
    ANONYMOUS,
    BROWSER,
    CRAWL_REQUEST_META,
    LEASE,
    SUB_REQUEST,
    header_lists,
    redirect_target,
)
from silkline.fetching.shutdown import Shutdown
from silkline.model import statuses
from silkline.model.fetches import Handling, Lease, NoPage, RobotsFile
from silkline.model.links import Retry, State
from silkline.model.robots_txt import RobotsRules
from silkline.model.urls import Url, split
from silkline.rules.crawl_file import CrawlFile

MAX_WAIT = 30.0
"""The maximum seconds that a paced request waits for its site. One that would wait longer is refused."""

_MAX_HOPS = 10
_MAX_CACHED_ORIGINS = 500
_ROBOTS_TTL_SECONDS, _UNREAD_ROBOTS_TTL_SECONDS = 3600.0, 60.0
_NO_RULES = RobotsRules(b"", "")


class SubRequest(NamedTuple):
    """A request made on behalf of a leased page."""

    url: Url
    method: str = "GET"
    headers: Mapping[str, str] = {}
    body: bytes = b""
    browser: str = ""  # the browser's user agent, if a browser made the request

    def redirected(self, status: int, target: Url) -> "SubRequest":
        """Return the request that follows a redirect, as a browser would, but keep body and credentials in-origin."""
        if target.origin != self.url.origin:
            return SubRequest(
                target, headers={name: value for name, value in self.headers.items() if name.lower() == "accept"}
            )
        if self.method == "GET" or status in statuses.METHOD_PRESERVING_REDIRECT:
            return self._replace(url=target)
        headers = {name: value for name, value in self.headers.items() if not name.lower().startswith("content-")}
        return SubRequest(target, headers=headers)


class SubResponse(NamedTuple):
    """The final response to a sub-request."""

    url: Url  # where the redirects led
    response: Response  # of any status, with its body decompressed

    @property
    def headers(self) -> dict[str, list[str]]:
        return header_lists(self.response)

    @property
    def content_type(self) -> str:
        return self.headers.get("content-type", [""])[-1]

    @property
    def is_html_page(self) -> bool:
        return self.response.status in statuses.CONTENT and is_html(self.content_type, self.response.body)

    def decoded(self) -> tuple[str, str]:
        """Return the body's text and its encoding."""
        return decode_html(self.response.body, self.content_type)


class SubRequests:
    """Sends sub-requests and follows their redirects. Raises NoPage if a request is refused or gets no response."""

    def __init__(self, crawler: Crawler, crawl_file: CrawlFile, shutdown: Shutdown) -> None:
        self._crawler = crawler
        self._crawl_file = crawl_file
        self._shutdown = shutdown
        self._robots: dict[str, tuple[float, asyncio.Task[RobotsRules | None]]] = {}
        self._site_ready_at: dict[str, float] = {}

    async def fetch(
        self, page: Lease, subrequest: SubRequest, *, paced: bool, may_follow: Callable[[Url], bool]
    ) -> SubResponse:
        """Fetch a resource for a page. Credentials and cookies are sent only to the page's own origin.

        With `paced`, each hop waits for the site's delay.
        """
        has_left_origin = False
        for _ in range(_MAX_HOPS):
            has_left_origin |= subrequest.url.origin != page.url.origin
            rules = await self._robots_rules_for(page, subrequest.url)
            lease = replace(page, url=subrequest.url, rules=rules, cookies=[] if has_left_origin else page.cookies)
            if rules is None:
                lease.robots = RobotsFile(subrequest.url.origin, 0.0, problem="its robots.txt could not be read")
            elif paced and rules.allows(subrequest.url.href):
                await self._wait_for_site(page, subrequest.url, rules)
            response = await self._send(page, lease, subrequest, anonymous=has_left_origin)
            if not ((target := redirect_target(response, subrequest.url)) and may_follow(target)):
                return SubResponse(subrequest.url, response)
            subrequest = subrequest.redirected(response.status, target)
        raise NoPage(State.FAILED, f"more than {_MAX_HOPS} redirects in a row")

    async def log_in(self, page: Lease, subrequest: SubRequest) -> SubResponse:
        """Send a login request. The user configured it, so robots.txt is ignored. Each host gets its own cookies."""
        for _ in range(_MAX_HOPS):
            await self.wait_after_response(page, page.delay)
            response = await self._send(
                page, replace(page, url=subrequest.url, rules=_NO_RULES), subrequest, anonymous=False, may_cache=False
            )
            if not (target := redirect_target(response, subrequest.url)):
                return SubResponse(subrequest.url, response)
            subrequest = subrequest.redirected(response.status, target)
        raise NoPage(State.FAILED, f"more than {_MAX_HOPS} redirects in a row")

    async def wait_after_response(self, page: Lease, seconds: float) -> None:
        """Wait until `seconds` have passed since the visit's last response."""
        assert page.download
        page.download.is_lengthy = True
        if (left := page.download.ended + seconds - time.monotonic()) > 0:
            async with self._shutdown.interruptible():
                await asyncio.sleep(left)

    async def _wait_for_site(self, page: Lease, url: Url, rules: RobotsRules) -> None:
        """Wait for the delay of the URL's site.

        The page's lease covers its own site. For other sites, the delay is kept across all of this worker's pages.
        """
        assert page.download
        delay, now = max(self._crawl_file.policy(url.site).politeness.delay, rules.crawl_delay), time.monotonic()
        start = max(page.download.ended + delay, self._site_ready_at.get(url.site, 0.0))
        if start - now > MAX_WAIT:
            raise NoPage(State.SKIPPED, "its site would have it wait too long")
        if url.site != page.site:
            self._site_ready_at = {site: at for site, at in self._site_ready_at.items() if at > now}
            self._site_ready_at[url.site] = max(start, now) + delay
        await self.wait_after_response(page, start - page.download.ended)

    async def _send(
        self, page: Lease, lease: Lease, subrequest: SubRequest, *, anonymous: bool, may_cache: bool = True
    ) -> Response:
        assert page.download
        page.download.is_lengthy = True
        lease.check, lease.download, lease.granted = None, None, time.monotonic()
        lease.is_sent, lease.handling = False, Handling()
        meta = {LEASE: lease, SUB_REQUEST: True, ANONYMOUS: anonymous, BROWSER: subrequest.browser}
        request = Request(
            subrequest.url.href,
            method=subrequest.method,
            headers={name: value for name, value in subrequest.headers.items() if name.lower() != "user-agent"},
            body=subrequest.body,
            meta=meta | CRAWL_REQUEST_META | {"dont_cache": not may_cache},
        )
        try:
            return await self._crawler.engine.download_async(request)
        except IgnoreRequest as refusal:
            raise NoPage(State.SKIPPED, f"a middleware ignored it: {describe(refusal)}", Retry.ON_EDIT) from None
        finally:
            if download := lease.download:
                page.download.ended = max(page.download.ended, download.ended)
                page.is_sent |= lease.is_sent
                if lease.site == page.site:
                    page.download.overloaded |= download.overloaded
                    page.download.retry_after = max(page.download.retry_after, download.retry_after)
                if not anonymous:
                    page.keep_cookies(download.cookies_set, download.cookies_removed)

    async def _robots_rules_for(self, page: Lease, url: Url) -> RobotsRules | None:
        """Return the robots rules of the URL's origin, or None if its robots.txt could not be read."""
        if url.origin == page.url.origin:
            return page.rules
        since, task = self._robots.get(url.origin, (0.0, None))
        is_unread = task is not None and task.done() and (task.exception() or task.result() is None)
        if not task or time.monotonic() - since > (_UNREAD_ROBOTS_TTL_SECONDS if is_unread else _ROBOTS_TTL_SECONDS):
            if len(self._robots) >= _MAX_CACHED_ORIGINS:
                self._robots.clear()
            task = asyncio.create_task(self._read_robots(page, url))
            self._robots[url.origin] = time.monotonic(), task
        return await asyncio.shield(task)  # other pages may be waiting for the same file

    async def _read_robots(self, page: Lease, url: Url) -> RobotsRules | None:
        subrequest = SubRequest(split(f"{url.origin}/robots.txt"))
        for _ in range(_MAX_HOPS):
            try:
                response = await self._send(
                    page, replace(page, url=subrequest.url, link=None, cookies=[]), subrequest, anonymous=True
                )
            except NoPage:
                return None
            if not (target := redirect_target(response, subrequest.url)):
                is_read = response.status in statuses.CONTENT
                return RobotsRules(response.body, self._crawl_file.policy(url.site).token) if is_read else None
            subrequest = SubRequest(target)
        return _NO_RULES
