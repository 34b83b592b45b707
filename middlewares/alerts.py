"""Telling the operator that a site needs them."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

from silkline.errors import describe
from silkline.model.fetches import Fetch
from silkline.model.urls import site_name
from silkline.rules.plugin_loader import Loaded
from silkline.signals import PausedSite
from silkline.threads import ThreadPool

logger = logging.getLogger(__name__)

_PATIENCE = 30.0

_Receiver = Callable[[PausedSite], Awaitable[None]]


class Alerts:
    """Receivers run beside the crawl, so a slow mail server holds up no fetch."""

    def __init__(self, crawl: str, listeners: Sequence[Loaded[Any]]) -> None:
        self._crawl = crawl
        self._thread = ThreadPool("listeners")
        self._receivers: list[_Receiver] = [partial(self._tell_plugin, each) for each in listeners]
        self._under_way: set[asyncio.Future[None]] = set()

    def connect(self, receiver: _Receiver) -> None:
        self._receivers.append(receiver)

    def announce(self, fetches: Sequence[Fetch]) -> None:
        """Call it once they are committed."""
        for fetch in (each for each in fetches if each.outcome.paused_its_site):
            site, url = site_name(fetch.lease.site), fetch.lease.url.href
            pause = PausedSite(crawl=self._crawl, site=site, url=url, reason=fetch.outcome.reason)
            logger.warning("%s is paused until `silkline resume`: %s (%s).", site, pause.reason, url)
            for receiver in self._receivers:
                self._under_way.add(telling := asyncio.ensure_future(receiver(pause)))
                telling.add_done_callback(self._under_way.discard)

    async def finish(self) -> None:
        """A crawl of one site ends the moment that it is paused."""
        if self._under_way:
            await asyncio.wait(self._under_way, timeout=_PATIENCE)
        self._thread.close()

    async def _tell_plugin(self, listener: Loaded[Any], pause: PausedSite) -> None:
        try:
            await self._thread.run(listener.plugin.site_paused, pause)
        except Exception as error:
            logger.warning("The listener %s raised %s", listener.name, describe(error))
