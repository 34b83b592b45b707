"""One page's time in the browser: loading it, waiting until it has settled, and taking its snapshot."""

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
from silkline.middlewares.rendering.settling import Progress, Settling
from silkline.middlewares.rendering.snapshots import BrowserDied, RenderFailed, RenderResult, ServedDocument, Snapshot
from silkline.model.fetches import Lease, NoPage
from silkline.model.urls import Url, parse
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.expansion import Expansion
from silkline.rules.units import format_duration, format_size
from silkline.text import one_line

logger = logging.getLogger(__name__)

# In seconds.
_POLL = 0.1
_TIME_TO_OPEN, _TIME_TO_READ, _TIME_TO_LEAVE = 60.0, 5.0, 3.0

_MOST_RELOADS = 2
_SNAPSHOT = files(__package__).joinpath("snapshot.js").read_text()
_STAY = Reply(204, {}, b"")  # to a navigation, this leaves the page as it is


class PageLoad:
    """`served` is the page as it was fetched. Without it, the page is asked for again, in the browser's name."""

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
        self._answering: set[asyncio.Task[None]] = set()
        self._settling = Settling()
        self._loads = 0
        self._went_to: Url | None = None
        self._problem: str | None = None
        self._shown: RenderResult | None = None

    async def run(self, chromium: Chromium) -> RenderResult:
        """Raises NotShown or BrowserDied."""
        url, timeout = self._lease.url, self._policy.network.timeout
        async with chromium.tab(url.origin, self._local_storage) as tab:
            try:
                async with asyncio.timeout(_TIME_TO_OPEN) as self._deadline:
                    await chromium.open(tab, url, answer=self._answer, prepare=self._prepare, read=self._read)
            except TimeoutError:
                self._problem = f"its scripts hung for {format_duration(timeout)} (network.timeout)"
            except Exception as error:
                self._problem = self._problem or _described(error)
            finally:
                for task in self._answering:
                    task.cancel()
        if self._shown:  # whatever happened on leaving it
            return self._shown
        if self._went_to:
            return RenderResult(went_to=self._went_to)
        raise RenderFailed(self._problem) if chromium.is_working else BrowserDied

    async def _prepare(self, page: Page) -> None:
        self._ends_at = time.monotonic() + self._policy.network.timeout
        self._deadline.reschedule(asyncio.get_running_loop().time() + self._policy.network.timeout + _TIME_TO_READ)
        self._cookies = PageCookies(self._lease, page.context)
        self._requests = PageRequests(
            self._crawl_file, self._expansion, self._subrequests, self._cache, self._lease, self._cookies
        )
        await self._cookies.exchange()

    def _answer(self, route: Route) -> None:
        task = asyncio.create_task(self._fulfil(route))
        self._answering.add(task)
        task.add_done_callback(self._answering.discard)

    async def _fulfil(self, route: Route) -> None:
        request, reply = route.request, None
        try:
            is_page = request.is_navigation_request() and request.frame.parent_frame is None
            reply = await (self._navigate(request) if is_page else self._requests.reply_to(request))
        except Exception:
            logger.debug("Could not answer a request of %s", self._lease.url.href, exc_info=True)
        with suppress(Exception):  # the page has gone, or the browser
            if reply:
                await route.fulfill(status=reply.status, headers=reply.headers, body=reply.body)
                self._settling.active_at = time.monotonic()
            else:
                await route.abort()

    async def _navigate(self, request: Request) -> Reply:
        """The browser never leaves the page. Where a script would take it is for the crawl to judge."""
        self._loads += 1
        if self._loads == 1:
            self._served = self._served or await self._ask_as_browser(request)
            return Reply.of_document(self._served) if self._served else _STAY
        target = parse(request.url)
        if not (self._served and target and request.method == "GET"):
            return _STAY
        await self._cookies.exchange()
        if target.key != self._lease.url.key or self._cookies.were_changed:
            self._went_to = self._went_to or target
            return _STAY
        return Reply.of_document(self._served) if self._loads <= 1 + _MOST_RELOADS else _STAY

    async def _ask_as_browser(self, request: Request) -> ServedDocument | None:
        subrequest = SubRequest(
            self._lease.url, headers={"Accept": request.headers["accept"]}, browser=request.headers["user-agent"]
        )
        try:
            answer = await self._subrequests.fetch(
                self._lease, subrequest, paced=False, may_follow=lambda target: target.origin == subrequest.url.origin
            )
        except NoPage as refusal:
            self._problem = refusal.outcome.reason
            return None
        self._went_to = redirect_target(answer.response, answer.url)
        if answer.is_html_page:
            return ServedDocument(answer.url, answer.headers, answer.response.body)
        self._problem = f"the browser was answered with HTTP {answer.response.status}"
        return None

    async def _read(self, page: Page) -> None:
        assert self._served
        await self._settle(page)
        snapshot = None if self._went_to else await self._snapshot(page.main_frame, self._served)
        await self._cookies.exchange()
        unanswered, was_unauthorised = self._requests.unanswered, self._requests.was_unauthorised
        self._shown = RenderResult(None if self._went_to else snapshot, self._went_to, unanswered, was_unauthorised)
        self._deadline.reschedule(asyncio.get_running_loop().time() + _TIME_TO_LEAVE)

    async def _settle(self, page: Page) -> None:
        while not self._went_to and time.monotonic() < self._ends_at:
            await asyncio.sleep(_POLL)
            frames = [page.main_frame, *(frame for frame in page.frames[1:] if self._served_to(frame))]
            progress = [await _progress_of(frame) for frame in frames]
            if self._loads > 1:  # a navigation that was held back has ended the loading for good
                progress[0] = progress[0]._replace(loaded=True)
            if self._settling.is_over(progress, len(self._answering), time.monotonic()):
                return

    def _served_to(self, frame: Frame) -> ServedDocument | None:
        url = parse(frame.url)
        return self._requests.frames.get(url.key) if url else None

    async def _snapshot(self, frame: Frame, served: ServedDocument) -> Snapshot:
        sources, inner, longest = [], [], self._policy.limits.body
        for child in frame.child_frames:
            if framed := self._served_to(child):
                with suppress(Error, RenderFailed):  # it has just been removed, or is too large
                    sources.append([await child.frame_element(), framed.url.href])
                    inner.append(await self._snapshot(child, framed))
        html = await frame.evaluate(_SNAPSHOT, [sources, longest])
        if not isinstance(html, str) or len(encoded := html.encode(errors="replace")) > longest:
            raise RenderFailed(f"its scripts made it larger than limits.body ({format_size(longest)})")
        return Snapshot(served.url, served.headers, encoded.decode(), inner)


async def _progress_of(frame: Frame) -> Progress:
    try:
        return Progress(**await frame.evaluate("window.silklineProgress?.() ?? {}"))
    except Error as error:
        if frame.parent_frame or "context was destroyed" in error.message:  # it is loading anew
            return Progress()
        raise


def _described(error: Exception) -> str:
    if isinstance(error, RenderFailed):
        return str(error)
    message = one_line(str(error).partition("\n")[0])[:200]
    return "it made its tab crash" if "crashed" in message else f"the browser said: {message}"
