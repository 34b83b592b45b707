"""Detects cloaking: compares a sample of pages with what the site serves to a browser."""

import logging
from contextlib import suppress

from silkline.content.cloaking import MIN_TEXT_BYTES, is_cloaked, missing_share
from silkline.content.shells import text_size
from silkline.fetching.subrequests import SubRequest, SubRequests
from silkline.middlewares.rendering.browser import Browser, SetAside
from silkline.middlewares.rendering.snapshots import RenderFailed, Snapshot, text_of_html, text_unless_challenge
from silkline.model import statuses
from silkline.model.fetches import Lease, NoPage
from silkline.model.readings import Reading
from silkline.model.urls import Url, are_related_sites, site_name
from silkline.readers.job_errors import ReaderFailure
from silkline.readers.reader_pool import ReaderPool

logger = logging.getLogger(__name__)

_SAMPLE_BUCKETS = 1_000_000


def is_sampled(url: Url, share: float) -> bool:
    """Decide whether a URL is in the sample. The choice is stable, so a label does not change by chance."""
    return url.key % _SAMPLE_BUCKETS < share * _SAMPLE_BUCKETS


class CloakingCheck:
    """Fetches a page again as a browser, and compares the result with what the crawler got."""

    def __init__(self, browser: Browser, requests: SubRequests, readers: ReaderPool, set_aside: SetAside) -> None:
        self._set_aside = set_aside
        self._browser = browser
        self._requests = requests
        self._readers = readers

    async def reason(self, lease: Lease, crawled: Reading) -> str | None:
        """Return why the page is cloaked, or None if it is not or the evidence is unclear.

        `crawled` is the content that the crawler was served.
        """
        if text_size(crawled) < MIN_TEXT_BYTES:
            return None
        await self._wait_for_delay(lease)
        try:
            result = await self._browser.render(lease, None)
        except RenderFailed as problem:
            logger.debug("%s was not compared: %s", lease.url.href, problem)
            return None
        if (target := result.navigated_to) and not are_related_sites(target, lease.url):
            reason = f"a browser is sent on to {site_name(target.site)}"
        # A failed request to the page's own site could explain any missing text.
        elif result.snapshot and not any(are_related_sites(url, lease.url) for url in result.failed_requests):
            text = await self._text_of(result.snapshot)
            if len(text.encode()) < MIN_TEXT_BYTES or not is_cloaked(crawled, text):
                return None
            reason = f"a browser is not shown {missing_share(crawled, text):.0%} of its text"
        else:
            return None
        return reason if await self._is_reproducible(lease, crawled) else None

    async def _text_of(self, snapshot: Snapshot) -> str:
        """Return the snapshot's text. Return "" if it is too costly to parse, or is a CAPTCHA and not the page."""
        try:
            return await self._readers.run(text_unless_challenge, snapshot)
        except ReaderFailure:
            return ""

    async def _is_reproducible(self, lease: Lease, crawled: Reading) -> bool:
        """Fetch the page again as the crawler, and decide whether it still has the same text.

        A page that differs on every fetch, or that was just edited, is not cloaked.
        """
        await self._wait_for_delay(lease)
        with suppress(NoPage):
            fetched = await self._requests.fetch(lease, SubRequest(lease.url), paced=False, may_follow=lambda _: False)
            text = await self._readers.run(text_of_html, lease.url, fetched.decoded()[0])
            return fetched.response.status in statuses.CONTENT and not is_cloaked(crawled, text)
        return False

    async def _wait_for_delay(self, lease: Lease) -> None:
        with self._set_aside(lease):
            await self._requests.wait_after_response(lease, lease.delay)
