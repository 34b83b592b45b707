"""Sharing one browser among a worker's pages: starting it at need, replacing it, and giving it up when idle."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

from scrapy.crawler import Crawler

from silkline.middlewares.rendering.chromium import TABS, Chromium
from silkline.middlewares.rendering.page_load import PageLoad
from silkline.middlewares.rendering.page_requests import ScriptCache
from silkline.middlewares.rendering.snapshots import BrowserDied, CannotStart, RenderFailed, RenderResult
from silkline.text import one_line

_PAGES_IN_A_BROWSER = 200
_IDLE_SECONDS = 120.0


class BrowserPool:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        # Leases bound the pages under way. Counted against the same limit, their requests would keep others waiting.
        crawler.engine.downloader.total_concurrency = 0
        self._cache = ScriptCache()
        self._chromium: Chromium | None = None
        self._has_started = False
        self._failure: str | None = None  # of the first start
        self._tabs = asyncio.Semaphore(TABS)
        self._door = asyncio.Lock()  # pages enter in the order of their coming
        self._idling: asyncio.Task[None] | None = None

    async def show(self, showing: Callable[[ScriptCache], PageLoad]) -> RenderResult:
        """When the browser dies, each page that was in it is tried again alone. So only the cause of that fails."""
        for alone in (False, True):
            async with self._turn(alone=alone) as chromium:
                try:
                    return await showing(self._cache).run(chromium)
                except BrowserDied:
                    continue
        raise RenderFailed("it made the browser crash")

    async def close(self) -> None:
        if self._idling:
            self._idling.cancel()
        await self._retire()

    @asynccontextmanager
    async def _turn(self, *, alone: bool) -> AsyncIterator[Chromium]:
        async with AsyncExitStack() as held:
            async with self._door, AsyncExitStack() as held_for_now:
                if self._idling:
                    self._idling.cancel()
                await held.enter_async_context(self._tabs)
                for _ in range(TABS - 1 if alone or not self._is_fit() else 0):
                    await (held if alone else held_for_now).enter_async_context(self._tabs)
                chromium = self._chromium if self._chromium and self._is_fit() else await self._replace()
                self._idling = asyncio.create_task(self._retire_when_idle())
            yield chromium

    def _is_fit(self) -> bool:
        return bool(self._chromium and self._chromium.is_working and self._chromium.pages < _PAGES_IN_A_BROWSER)

    async def _replace(self) -> Chromium:
        if self._failure:
            raise CannotStart(self._failure)
        await self._retire()
        chromium = Chromium(self._crawler)
        try:
            await chromium.start()
        except BaseException as error:
            await chromium.close()
            if not isinstance(error, Exception):
                raise
            said = re.findall(r"\[err] (.+)", str(error)) or str(error).splitlines()[:1] or ["it took too long"]
            problem = one_line(said[-1])[:200]  # its own last words, if Playwright quotes any
            if self._has_started:
                raise RenderFailed(f"Chromium did not start again: {problem}") from None
            self._failure = f"Chromium did not start ({problem})"
            raise CannotStart(self._failure) from None
        self._chromium, self._has_started = chromium, True
        return chromium

    async def _retire(self) -> None:
        chromium, self._chromium = self._chromium, None
        if chromium:
            await chromium.close()

    async def _retire_when_idle(self) -> None:
        await asyncio.sleep(_IDLE_SECONDS)
        async with self._door, AsyncExitStack() as held:
            for _ in range(TABS):
                await held.enter_async_context(self._tabs)
            await self._retire()
