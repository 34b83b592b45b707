"""Loads one page in the browser, waits for it to settle, and takes its snapshot."""

import asyncio
import logging
import time
from contextlib import suppress
from importlib.resources import files

from playwright.async_api import Error, Frame, Page, Request, Route

from silkline.fetching.request_meta import redirect_target
from silkline.fetching.subrequests import SubRequest, SubRequests
from silkline.middlewares.rendering.chromium import Chromium
from silkline.middlewares.rendering.page_cookies import PageCookies
from silkline.middlewares.rendering.page_requests import PageRequests, Reply, ScriptCache
from silkline.middlewares.rendering.settling import FrameActivity, SettleDetector
from silkline.middlewares.rendering.snapshots import BrowserDied, RenderFailed, RenderResult, ServedDocument, Snapshot
from silkline.model.fetches import Lease, NoPage
from silkline.model.urls import Url, parse
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.expansion import Expansion
from silkline.rules.units import format_duration, format_size
from silkline.text import one_line

logger = logging.getLogger(__name__)

# In seconds.
_POLL_INTERVAL = 0.1
_OPEN_TIMEOUT, _SNAPSHOT_TIMEOUT, _UNLOAD_TIMEOUT = 60.0, 5.0, 3.0

_MAX_RELOADS = 2
_SNAPSHOT_SCRIPT = files(__package__).joinpath("snapshot.js").read_text()
_CANCEL_NAVIGATION = Reply(204, {}, b"")  # a 204 response cancels a navigation and leaves the page as it is


class PageLoad:
    """One load of one page in a browser tab.

    `served` is the page as the crawler fetched it. If it is None, the page is fetched with the browser's User-Agent.
    """

    def __init__(
        self,
        crawl_file: CrawlFile,
        expansion: Expansion,
        requests: SubRequests,
        cache: ScriptCache,
        lease: Lease,
        served: ServedDocument | None,
        storage: dict[str, str],
    ) -> None:
        self._subrequests = requests
        self._cache = cache
        self._lease = lease
        self._served = served
        self._local_storage = storage
        self._crawl_file = crawl_file
        self._expansion = expansion
        self._policy = crawl_file.policy(lease.site)
        self._reply_tasks: set[asyncio.Task[None]] = set()
        self._settle_detector = SettleDetector()
        self._navigations = 0
        self._navigated_to: Url | None = None
        self._problem: str | None = None
        self._result: RenderResult | None = None

    async def run(self, chromium: Chromium) -> RenderResult:
        """Load the page and return the result. Raise RenderFailed or BrowserDied on failure."""
        url, timeout = self._lease.url, self._policy.network.timeout
        async with chromium.tab(url.origin, self._local_storage) as tab:
            try:
                async with asyncio.timeout(_OPEN_TIMEOUT) as self._deadline:
                    await chromium.open(tab, url, on_request=self._on_request, prepare=self._prepare, read=self._read)
            except TimeoutError:
                self._problem = f"its scripts hung for {format_duration(timeout)} (network.timeout)"
            except Exception as error:
                self._problem = self._problem or _describe_error(error)
            finally:
                for task in self._reply_tasks:
                    task.cancel()
        if self._result:  # an error while unloading the page does not matter
            return self._result
        if self._navigated_to:
            return RenderResult(navigated_to=self._navigated_to)
        raise RenderFailed(self._problem) if chromium.is_working else BrowserDied

    async def _prepare(self, page: Page) -> None:
        self._ends_at = time.monotonic() + self._policy.network.timeout
        self._deadline.reschedule(asyncio.get_running_loop().time() + self._policy.network.timeout + _SNAPSHOT_TIMEOUT)
        self._cookies = PageCookies(self._lease, page.context)
        self._requests = PageRequests(
            self._crawl_file, self._expansion, self._subrequests, self._cache, self._lease, self._cookies
        )
        await self._cookies.sync()

    def _on_request(self, route: Route) -> None:
        task = asyncio.create_task(self._fulfil(route))
        self._reply_tasks.add(task)
        task.add_done_callback(self._reply_tasks.discard)

    async def _fulfil(self, route: Route) -> None:
        request, reply = route.request, None
        try:
            is_page = request.is_navigation_request() and request.frame.parent_frame is None
            reply = await (self._navigate(request) if is_page else self._requests.reply_to(request))
        except Exception:
            logger.debug("Could not answer a request of %s", self._lease.url.href, exc_info=True)
        with suppress(Exception):  # the page or the browser may have closed
            if reply:
                await route.fulfill(status=reply.status, headers=reply.headers, body=reply.body)
                self._settle_detector.active_at = time.monotonic()
            else:
                await route.abort()

    async def _navigate(self, request: Request) -> Reply:
        """Reply to a navigation of the main frame.

        The browser never leaves the page: a script's target is recorded, and the crawl decides whether to follow it.
        """
        self._navigations += 1
        if self._navigations == 1:
            self._served = self._served or await self._fetch_as_browser(request)
            return Reply.of_document(self._served) if self._served else _CANCEL_NAVIGATION
        target = parse(request.url)
        if not (self._served and target and request.method == "GET"):
            return _CANCEL_NAVIGATION
        await self._cookies.sync()
        if target.key != self._lease.url.key or self._cookies.were_changed:
            self._navigated_to = self._navigated_to or target
            return _CANCEL_NAVIGATION
        return Reply.of_document(self._served) if self._navigations <= 1 + _MAX_RELOADS else _CANCEL_NAVIGATION

    async def _fetch_as_browser(self, request: Request) -> ServedDocument | None:
        """Fetch the page with the browser's User-Agent and Accept headers. Return None unless the response is HTML."""
        subrequest = SubRequest(
            self._lease.url, headers={"Accept": request.headers["accept"]}, browser=request.headers["user-agent"]
        )
        try:
            fetched = await self._subrequests.fetch(
                self._lease, subrequest, paced=False, may_follow=lambda target: target.origin == subrequest.url.origin
            )
        except NoPage as refusal:
            self._problem = refusal.outcome.reason
            return None
        self._navigated_to = redirect_target(fetched.response, fetched.url)
        if fetched.is_html_page:
            return ServedDocument(fetched.url, fetched.headers, fetched.response.body)
        self._problem = f"the browser was answered with HTTP {fetched.response.status}"
        return None

    async def _read(self, page: Page) -> None:
        assert self._served
        await self._settle(page)
        snapshot = None if self._navigated_to else await self._snapshot(page.main_frame, self._served)
        await self._cookies.sync()
        failed_requests, was_unauthorised = self._requests.failed_requests, self._requests.was_unauthorised
        self._result = RenderResult(
            None if self._navigated_to else snapshot, self._navigated_to, failed_requests, was_unauthorised
        )
        self._deadline.reschedule(asyncio.get_running_loop().time() + _UNLOAD_TIMEOUT)

    async def _settle(self, page: Page) -> None:
        while not self._navigated_to and time.monotonic() < self._ends_at:
            await asyncio.sleep(_POLL_INTERVAL)
            frames = [page.main_frame, *(frame for frame in page.frames[1:] if self._document_of(frame))]
            activity = [await _activity_of(frame) for frame in frames]
            if self._navigations > 1:  # after a cancelled navigation, the page never finishes loading
                activity[0] = activity[0]._replace(loaded=True)
            if self._settle_detector.has_settled(activity, len(self._reply_tasks), time.monotonic()):
                return

    def _document_of(self, frame: Frame) -> ServedDocument | None:
        url = parse(frame.url)
        return self._requests.frames.get(url.key) if url else None

    async def _snapshot(self, frame: Frame, served: ServedDocument) -> Snapshot:
        sources, inner, max_bytes = [], [], self._policy.limits.body
        for child in frame.child_frames:
            if framed := self._document_of(child):
                with suppress(Error, RenderFailed):  # the frame was just removed, or is too large
                    sources.append([await child.frame_element(), framed.url.href])
                    inner.append(await self._snapshot(child, framed))
        html = await frame.evaluate(_SNAPSHOT_SCRIPT, [sources, max_bytes])
        if not isinstance(html, str) or len(encoded := html.encode(errors="replace")) > max_bytes:
            raise RenderFailed(f"its scripts made it larger than limits.body ({format_size(max_bytes)})")
        return Snapshot(served.url, served.headers, encoded.decode(), inner)


async def _activity_of(frame: Frame) -> FrameActivity:
    try:
        return FrameActivity(**await frame.evaluate("window.silklineProgress?.() ?? {}"))
    except Error as error:
        if frame.parent_frame or "context was destroyed" in error.message:  # the frame is reloading
            return FrameActivity()
        raise


def _describe_error(error: Exception) -> str:
    if isinstance(error, RenderFailed):
        return str(error)
    message = one_line(str(error).partition("\n")[0])[:200]
    return "it made its tab crash" if "crashed" in message else f"the browser said: {message}"
