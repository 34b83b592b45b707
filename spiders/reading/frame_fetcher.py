"""Fetches a page's frames without a browser."""

import logging

from silkline.content.directives import parse_refresh
from silkline.content.document import HtmlDocument
from silkline.content.frames import MAX_FRAME_DEPTH, MAX_FRAMES, frame_fragment, frame_urls, stitch_frames
from silkline.content.implicit_links import script_redirect
from silkline.fetching.shutdown import Shutdown
from silkline.fetching.store_thread import StoreThread
from silkline.fetching.subrequests import MAX_WAIT, SubRequest, SubRequests
from silkline.model.fetches import Lease, NoPage
from silkline.model.links import State
from silkline.model.urls import Url
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.expansion import Expansion
from silkline.spiders.reading.html_pages import AssembledPage
from silkline.stores.store import Transaction
from silkline.threads import ThreadPool

logger = logging.getLogger(__name__)


class FrameFetcher:
    """Fetches the frames of one page, and stitches them into it."""

    def __init__(
        self,
        crawl_file: CrawlFile,
        expansion: Expansion,
        requests: SubRequests,
        threads: ThreadPool,
        shutdown: Shutdown,
        store_thread: StoreThread,
        page: Lease,
    ) -> None:
        self._expansion = expansion
        self._shutdown = shutdown
        self._store_thread = store_thread
        self._requests = requests
        self._threads = threads
        self._page = page
        self._policy = crawl_file.policy(page.site)
        self._requested = {page.url.key}
        self._stitched: list[str] = []
        self._bytes_left = self._policy.limits.body

    def wants(self, url: Url) -> bool:
        """Decide whether to fetch a frame: it must be new, allowed, and within the page's limits."""
        is_within_limits = len(self._requested) <= MAX_FRAMES and self._page.delay <= MAX_WAIT
        is_new = url.key not in self._requested
        return is_within_limits and is_new and self._expansion.may_frame(self._page.url, url)

    async def stitch(self, html: str, encoding: str) -> AssembledPage:
        """Fetch the frames of `html`, and return the page with their content inlined."""
        document = await self._threads.run(HtmlDocument, self._page.url, html, encoding)
        fragments = await self._fetch_frames(document, depth=1)
        return AssembledPage(await self._threads.run(stitch_frames, document, fragments), {"frames": self._stitched})

    async def _fetch_frames(self, document: HtmlDocument, depth: int) -> dict[int, str]:
        """Return the HTML fragment of each frame that could be fetched, by URL key."""
        fragments = {}
        for url in frame_urls(document) if depth <= MAX_FRAME_DEPTH else ():
            if self.wants(url):
                self._requested.add(url.key)
                try:
                    fragments[url.key] = await self._fetch_frame(url, depth)
                except NoPage as refusal:
                    if self._shutdown.reason:
                        raise
                    logger.debug("The frame %s of %s is left out: %s", url.href, self._page.url.href, refusal)
        return fragments

    async def _fetch_frame(self, url: Url, depth: int) -> str:
        expansion, page = self._expansion, self._page
        if url.site != page.site and await self._store_thread.write(lambda each: _is_paused(each, url.site)):
            raise NoPage(State.SKIPPED, "its site is paused")
        fetched = await self._requests.fetch(
            page, SubRequest(url), paced=True, may_follow=lambda target: expansion.may_frame(page.url, target)
        )
        headers, size = fetched.headers, len(fetched.response.body)
        self._bytes_left -= size
        if not fetched.is_html_page or self._bytes_left < 0:
            raise NoPage(State.SKIPPED, f"HTTP {fetched.response.status}, {fetched.content_type}, {size} bytes")
        document = await self._threads.run(lambda: HtmlDocument(fetched.url, *fetched.decoded()))
        directives = document.directives(self._policy.token, headers.get("x-robots-tag", ()))
        if not may_be_stitched(directives):
            raise NoPage(State.SKIPPED, "it says noindex")
        if (
            "refresh" in headers
            or any(map(parse_refresh, document.metas.get("refresh", ())))
            or script_redirect(document)
        ):
            raise NoPage(State.SKIPPED, "it leads on to another URL")
        self._stitched.append(fetched.url.href)
        fragments = await self._fetch_frames(document, depth + 1)
        return await self._threads.run(lambda: frame_fragment(document, fragments, nofollow="nofollow" in directives))


def may_be_stitched(directives: set[str]) -> bool:
    """Decide whether a frame's robots directives allow its content in the parent page."""
    return "noindex" not in directives or "indexifembedded" in directives


def _is_paused(transaction: Transaction, key: str) -> bool:
    if not transaction.sites.exists(key):
        return False
    site = transaction.sites.peek(key)
    return bool(site.blocked_by) or max(site.paused_until, site.pace.held_until) > transaction.now
