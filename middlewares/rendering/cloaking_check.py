"""Comparing a sample of pages with what a browser is shown when it asks for them itself."""

import logging
from contextlib import suppress

from silkline.content.challenge_pages import challenge_in_page
from silkline.content.cloaking import MIN_TEXT_BYTES, all_text, is_cloaked, missing_share
from silkline.content.document import HtmlDocument
from silkline.content.markup import CostlyMarkup
from silkline.content.shells import text_size
from silkline.fetching.subrequests import SubRequest, SubRequests
from silkline.middlewares.rendering.browser import Browser, SetAside
from silkline.middlewares.rendering.snapshots import RenderFailed, Snapshot, assemble
from silkline.model import statuses
from silkline.model.fetches import Lease, NoPage
from silkline.model.readings import Reading
from silkline.model.urls import Url, are_related_sites, site_name
from silkline.threads import ThreadPool

logger = logging.getLogger(__name__)

_SHARE_STEPS = 1_000_000


def is_sampled(url: Url, share: float) -> bool:
    """The same pages at every visit, so that a label neither comes nor goes by chance."""
    return url.key % _SHARE_STEPS < share * _SHARE_STEPS


class CloakingCheck:
    def __init__(self, browser: Browser, requests: SubRequests, threads: ThreadPool, set_aside: SetAside) -> None:
        self._set_aside = set_aside
        self._browser = browser
        self._requests = requests
        self._threads = threads

    async def reason(self, lease: Lease, given: Reading) -> str | None:
        """Why the page that was read as `given` is cloaked. None also where the evidence is unclear."""
        if text_size(given) < MIN_TEXT_BYTES:
            return None
        await self._rest(lease)
        try:
            shown = await self._browser.show(lease, None)
        except RenderFailed as problem:
            logger.debug("%s was not compared: %s", lease.url.href, problem)
            return None
        if (target := shown.went_to) and not are_related_sites(target, lease.url):
            reason = f"a browser is sent on to {site_name(target.site)}"
        elif shown.snapshot and not any(
            are_related_sites(url, lease.url) for url in shown.unanswered
        ):  # which might hold it
            text = await self._threads.run(self._text_of, shown.snapshot)
            if len(text.encode()) < MIN_TEXT_BYTES or not is_cloaked(given, text):
                return None
            reason = f"a browser is not shown {missing_share(given, text):.0%} of its text"
        else:
            return None
        return reason if await self._is_given_again(lease, given) else None

    def _text_of(self, snapshot: Snapshot) -> str:
        """Empty for what cannot be parsed, and for a CAPTCHA, which stands before the page and not for it."""
        try:
            document = HtmlDocument(snapshot.url, assemble(snapshot, "", "").html)
        except CostlyMarkup:
            return ""
        links, text = len(document.edges(nofollow=False)), " ".join(all_text(document).split())
        return "" if challenge_in_page(document.html, text, links) else text

    async def _is_given_again(self, lease: Lease, given: Reading) -> bool:
        """A page that differs each time, or was edited just now, treats nobody differently."""
        await self._rest(lease)
        with suppress(NoPage):
            answer = await self._requests.fetch(lease, SubRequest(lease.url), paced=False, may_follow=lambda _: False)
            text = await self._threads.run(lambda: all_text(HtmlDocument(lease.url, *answer.decoded())))
            return answer.response.status in statuses.CONTENT and not is_cloaked(given, text)
        return False

    async def _rest(self, lease: Lease) -> None:
        with self._set_aside(lease):
            await self._requests.wait_after_response(lease, lease.delay)
