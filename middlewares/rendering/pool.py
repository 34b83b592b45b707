"""Shares one browser among a worker's pages."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

from scrapy.crawler import Crawler

from silkline.middlewares.rendering.chromium import MAX_TABS, Chromium
from silkline.middlewares.rendering.page_load import PageLoad
from silkline.middlewares.rendering.page_requests import ScriptCache
from silkline.middlewares.rendering.snapshots import BrowserDied, CannotStart, RenderFailed, RenderResult
from silkline.text import one_line

_MAX_PAGES_PER_BROWSER = 200
_IDLE_SECONDS = 120.0


class BrowserPool:
    """Starts Chromium on demand, limits its open tabs, replaces it when needed, and closes it when idle."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        # Leases already limit the pages in flight. Under Scrapy's limit too, their sub-requests would block others.
        crawler.engine.downloader.total_concurrency = 0
        self._cache = ScriptCache()
        self._chromium: Chromium | None = None
        self._has_started = False
        self._start_failure: str | None = None  # why the first start failed
        self._tabs = asyncio.Semaphore(MAX_TABS)
        self._admission = asyncio.Lock()  # admits pages in order of arrival
        self._idle_timer: asyncio.Task[None] | None = None

    async def render(self, make_load: Callable[[ScriptCache], PageLoad]) -> RenderResult:
        """Render the page load that `make_load` builds.

        If the browser dies, each page that was open is retried alone, so only the page that caused the crash fails.
        """
        for alone in (False, True):
            async with self._reserve(alone=alone) as chromium:
                try:
                    return await make_load(self._cache).run(chromium)
                except BrowserDied:
                    continue
        raise RenderFailed("it made the browser crash")

    async def close(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        await self._close_browser()

    @asynccontextmanager
    async def _reserve(self, *, alone: bool) -> AsyncIterator[Chromium]:
        """Reserve one tab, or all of them if `alone`, and yield a working browser.

        Replacing the browser also takes every tab, until the new one has started.
        """
        async with AsyncExitStack() as held:
            async with self._admission, AsyncExitStack() as held_until_started:
                if self._idle_timer:
                    self._idle_timer.cancel()
                await held.enter_async_context(self._tabs)
                for _ in range(MAX_TABS - 1 if alone or not self._is_usable() else 0):
                    await (held if alone else held_until_started).enter_async_context(self._tabs)
                chromium = self._chromium if self._chromium and self._is_usable() else await self._replace()
                self._idle_timer = asyncio.create_task(self._close_when_idle())
            yield chromium

    def _is_usable(self) -> bool:
        return bool(self._chromium and self._chromium.is_working and self._chromium.pages < _MAX_PAGES_PER_BROWSER)

    async def _replace(self) -> Chromium:
        if self._start_failure:
            raise CannotStart(self._start_failure)
        await self._close_browser()
        chromium = Chromium(self._crawler)
        try:
            await chromium.start()
        except BaseException as error:
            await chromium.close()
            if not isinstance(error, Exception):
                raise
            messages = re.findall(r"\[err] (.+)", str(error)) or str(error).splitlines()[:1] or ["it took too long"]
            problem = one_line(messages[-1])[:200]  # Chromium's last error line, if Playwright quotes any
            if self._has_started:
                raise RenderFailed(f"Chromium did not start again: {problem}") from None
            self._start_failure = f"Chromium did not start ({problem})"
            raise CannotStart(self._start_failure) from None
        self._chromium, self._has_started = chromium, True
        return chromium

    async def _close_browser(self) -> None:
        chromium, self._chromium = self._chromium, None
        if chromium:
            await chromium.close()

    async def _close_when_idle(self) -> None:
        await asyncio.sleep(_IDLE_SECONDS)
        async with self._admission, AsyncExitStack() as held:
            for _ in range(MAX_TABS):
                await held.enter_async_context(self._tabs)
            await self._close_browser()
