"""Fetches a page's frames without a browser."""

import logging
from collections.abc import Sequence

from silkline.content.frames import MAX_FRAME_DEPTH, MAX_FRAMES, ServedFrame, stitched_html
from silkline.fetching.shutdown import Shutdown
from silkline.fetching.store_thread import StoreThread
from silkline.fetching.subrequests import MAX_WAIT, SubRequest, SubRequests
from silkline.model.fetches import Lease, NoPage
from silkline.model.links import State
from silkline.model.urls import Url
from silkline.readers.reader_pool import ReaderPool
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.expansion import Expansion
from silkline.spiders.reading.html_pages import AssembledPage
from silkline.stores.store import Transaction

logger = logging.getLogger(__name__)


class FrameFetcher:
    """Fetches the frames of one page, and stitches them into it."""

    def __init__(
        self,
        crawl_file: CrawlFile,
        expansion: Expansion,
        requests: SubRequests,
        readers: ReaderPool,
        shutdown: Shutdown,
        store_thread: StoreThread,
        page: Lease,
    ) -> None:
        self._expansion = expansion
        self._shutdown = shutdown
        self._store_thread = store_thread
        self._requests = requests
        self._readers = readers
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

    async def stitch(self, html: str, encoding: str, frames: Sequence[Url]) -> AssembledPage:
        """Fetch `frames`, which are those of `html`, and return the page with their content inlined."""
        fragments = await self._fetch_frames(frames, depth=1)
        stitched = await self._readers.run(stitched_html, self._page.url, html, encoding, fragments)
        return AssembledPage(stitched, {"frames": self._stitched})

    async def _fetch_frames(self, urls: Sequence[Url], depth: int) -> dict[int, str]:
        """Return the HTML fragment of each frame that could be fetched, by URL key."""
        fragments = {}
        for url in urls if depth <= MAX_FRAME_DEPTH else ():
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
        size = len(fetched.response.body)
        self._bytes_left -= size
        if not fetched.is_html_page or self._bytes_left < 0:
            raise NoPage(State.SKIPPED, f"HTTP {fetched.response.status}, {fetched.content_type}, {size} bytes")
        frame = ServedFrame(fetched.url, fetched.headers, fetched.response.body)
        inner_urls = await self._readers.run(frame.inner_urls, self._policy.token)
        self._stitched.append(fetched.url.href)
        fragments = await self._fetch_frames(inner_urls, depth + 1)
        return await self._readers.run(frame.fragment, self._policy.token, fragments)


def _is_paused(transaction: Transaction, key: str) -> bool:
    if not transaction.sites.exists(key):
        return False
    site = transaction.sites.peek(key)
    return bool(site.blocked_by) or max(site.paused_until, site.pace.held_until) > transaction.now
