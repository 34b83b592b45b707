"""Detects CAPTCHAs and block pages, and alerts the operator when a site is paused."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from silkline.content.challenge_pages import CAPTCHA, challenge_in_response, is_captcha_redirect
from silkline.errors import describe
from silkline.fetching.component import Component
from silkline.fetching.request_meta import header_lists, page_lease_of, redirect_target
from silkline.fetching.shutdown import Shutdown
from silkline.model import statuses
from silkline.model.fetches import Fetch, NoPage
from silkline.model.urls import site_name
from silkline.readers.reader_pool import ReaderPool
from silkline.rules.plugin_loader import Loaded
from silkline.signals import PausedSite, site_paused
from silkline.threads import ThreadPool

logger = logging.getLogger(__name__)

_RECEIVER_TIMEOUT_SECONDS = 30.0

_Receiver = Callable[[PausedSite], Awaitable[None]]


class Alerts:
    """Reports paused sites to the log, listener plugins and other receivers.

    Receivers run in the background, so a slow mail server delays no fetch.
    """

    def __init__(self, crawl: str, listeners: Sequence[Loaded[Any]], shutdown: Shutdown) -> None:
        self._shutdown = shutdown
        self._crawl = crawl
        self._thread = ThreadPool("listeners")
        self._receivers: list[_Receiver] = [partial(self._notify_listener, each) for each in listeners]
        self._in_flight: set[asyncio.Future[None]] = set()

    def connect(self, receiver: _Receiver) -> None:
        self._receivers.append(receiver)

    def announce(self, fetches: Sequence[Fetch]) -> None:
        """Report each site that one of the fetches has paused. Call this after they are committed."""
        for fetch in (each for each in fetches if each.outcome.paused_its_site):
            site, url = site_name(fetch.lease.site), fetch.lease.url.href
            pause = PausedSite(crawl=self._crawl, site=site, url=url, reason=fetch.outcome.reason)
            logger.warning("%s is paused until `silkline resume`: %s (%s).", site, pause.reason, url)
            for receiver in self._receivers:
                self._in_flight.add(task := asyncio.ensure_future(receiver(pause)))
                task.add_done_callback(self._in_flight.discard)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Wait for the receivers at the end of a run, since a crawl of one site ends as soon as that site is paused."""
        yield
        if self._in_flight and not self._shutdown.interrupt.is_set():
            await asyncio.wait(self._in_flight, timeout=_RECEIVER_TIMEOUT_SECONDS)
        self._thread.close()

    async def _notify_listener(self, listener: Loaded[Any], pause: PausedSite) -> None:
        try:
            await self._thread.run(listener.plugin.site_paused, pause)
        except Exception as error:
            logger.warning("The listener %s raised %s", listener.name, describe(error))


class ChallengeMiddleware(Component):
    """Ends a fetch whose status, headers or redirect show a CAPTCHA or block page, and sends `site_paused`.

    Challenges served with status 200 are detected later, when the page is parsed.
    """

    def __init__(self, crawler: Crawler, alerts: Alerts, readers: ReaderPool) -> None:
        self._crawler = crawler
        self._readers = readers
        alerts.connect(self._send_signal)

    async def process_response(self, request: Request, response: Response) -> Response:
        lease, status = page_lease_of(request), response.status
        if status in statuses.CONTENT or lease is None:
            return response
        target = redirect_target(response, lease.url) if status in statuses.TEMPORARY_REDIRECT else None
        if target and is_captcha_redirect(lease.url, target):
            raise NoPage.challenged(CAPTCHA)
        if challenge := await challenge_in_response(self._readers, status, header_lists(response), response.body):
            raise NoPage.challenged(challenge)
        return response

    async def _send_signal(self, pause: PausedSite) -> None:
        await self._crawler.signals.send_catch_log_async(site_paused, pause=pause)
