"""Fetching a page's frames without a browser."""

import logging

from silkline.content.directives import parse_refresh
from silkline.content.document import Document
from silkline.content.frames import DEEPEST_FRAME, MOST_FRAMES, frame_urls, framed, stitched
from silkline.content.pointers import script_redirect
from silkline.fetches import Lease, NoPage
from silkline.links import State
from silkline.runtime.fetching.subrequests import LONGEST_WAIT, Ask, SubRequests
from silkline.runtime.reading.html_pages import Assembled
from silkline.runtime.threads import Threads
from silkline.stores.store import Transaction
from silkline.urls import Url

logger = logging.getLogger(__name__)


class Framing:
    """It serves one visit."""

    def __init__(self, requests: SubRequests, threads: Threads, page: Lease) -> None:
        self._requests = requests
        self._threads = threads
        self._page = page
        self._policy = requests.worker.crawl_file.policy(page.site)
        self._asked = {page.url.key}
        self._stitched: list[str] = []
        self._bytes_left = self._policy.limits.body

    def wants(self, url: Url) -> bool:
        has_room = len(self._asked) <= MOST_FRAMES and self._page.delay <= LONGEST_WAIT
        is_new = url.key not in self._asked
        return has_room and is_new and self._requests.worker.frontier.expansion.may_frame(self._page.url, url)

    async def stitch(self, html: str, encoding: str) -> Assembled:
        document = await self._threads.run(Document, self._page.url, html, encoding)
        shown = await self._fetch_frames(document, depth=1)
        return Assembled(await self._threads.run(stitched, document, shown), {"frames": self._stitched})

    async def _fetch_frames(self, document: Document, depth: int) -> dict[int, str]:
        shown = {}
        for url in frame_urls(document) if depth <= DEEPEST_FRAME else ():
            if self.wants(url):
                self._asked.add(url.key)
                try:
                    shown[url.key] = await self._fetch_frame(url, depth)
                except NoPage as refusal:
                    if self._requests.worker.ending:
                        raise
                    logger.debug("The frame %s of %s is left out: %s", url.href, self._page.url.href, refusal)
        return shown

    async def _fetch_frame(self, url: Url, depth: int) -> str:
        expansion, page = self._requests.worker.frontier.expansion, self._page
        if url.site != page.site and await self._requests.worker.in_store(lambda each: _is_paused(each, url.site)):
            raise NoPage(State.SKIPPED, "its site is paused")
        answer = await self._requests.fetch(
            page, Ask(url), paced=True, may_follow=lambda target: expansion.may_frame(page.url, target)
        )
        headers, size = answer.headers, len(answer.response.body)
        self._bytes_left -= size
        if not answer.is_html_page or self._bytes_left < 0:
            raise NoPage(State.SKIPPED, f"HTTP {answer.response.status}, {answer.content_type}, {size} bytes")
        document = await self._threads.run(lambda: Document(answer.url, *answer.decoded()))
        directives = document.directives(self._policy.token, headers.get("x-robots-tag", ()))
        if not may_be_stitched(directives):
            raise NoPage(State.SKIPPED, "it says noindex")
        if (
            "refresh" in headers
            or any(map(parse_refresh, document.metas.get("refresh", ())))
            or script_redirect(document)
        ):
            raise NoPage(State.SKIPPED, "it leads on to another URL")
        self._stitched.append(answer.url.href)
        shown = await self._fetch_frames(document, depth + 1)
        return await self._threads.run(lambda: framed(document, shown, nofollow="nofollow" in directives))


def may_be_stitched(directives: set[str]) -> bool:
    return "noindex" not in directives or "indexifembedded" in directives


def _is_paused(transaction: Transaction, key: str) -> bool:
    if not transaction.sites.exists(key):
        return False
    site = transaction.sites.peek(key)
    return bool(site.blocked_by) or max(site.paused_until, site.pace.held_until) > transaction.now
