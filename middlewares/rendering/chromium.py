"""One Chromium process and its Playwright driver, run through scrapy-playwright."""

import asyncio
import logging
import os
import re
import secrets
import shutil
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

import psutil
from playwright.async_api import Browser, Error, Page, Route
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.settings import Settings
from scrapy_playwright.handler import Config, ScrapyPlaywrightDownloadHandler
from scrapy_playwright.page import PageMethod
from scrapy_playwright.provider import PlaywrightBrowserProvider

from silkline.middlewares.rendering.installation import find_chromium
from silkline.model.urls import Url

logger = logging.getLogger(__name__)

MAX_TABS = 4

_MAX_PAGES_PER_TAB = 25
_START_TIMEOUT, _TAB_CLOSE_TIMEOUT, _CLOSE_TIMEOUT = 60.0, 10.0, 2.0  # seconds
_WATCH_SCRIPT = files(__package__).joinpath("watch.js").read_text()
_PROFILE_ARGUMENT = re.compile(r"--user-data-dir=(.+?/playwright_chromiumdev_profile-\w+)")
_ARGUMENTS = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # These two kinds of traffic would bypass a proxy.
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",  # the headless shell's name for it
    "--blink-settings=imagesEnabled=false",
    "--disable-remote-fonts",
    "--disable-gpu",
    "--js-flags=--max-old-space-size=512",
]


@dataclass
class Tab:
    """A tab with its own browser context, used for one origin. Reusing a tab costs a third as much as opening one."""

    origin: str
    local_storage: dict[str, str]
    name: str = field(default_factory=secrets.token_hex)
    page: Page | None = None
    uses: int = 0
    is_clean: bool = False  # its last page unloaded normally and left no pop-ups, so it can be reused


class _Provider(PlaywrightBrowserProvider):  # type: ignore[misc]
    """Launches Chromium with its sandbox where possible."""

    async def launch_browser(self) -> Browser:
        options = self.config.launch_options
        if os.geteuid() != 0:  # Chromium's sandbox does not work as root
            try:
                return await self.browser_type.launch(**options, chromium_sandbox=True)  # type: ignore[no-any-return]
            except Error as error:
                if not any(word in error.message.lower() for word in ("sandbox", "namespace")):
                    raise
                logger.warning("Chromium cannot set up its sandbox on this machine, and runs without it.")
        return await self.browser_type.launch(**options, chromium_sandbox=False)  # type: ignore[no-any-return]


class _Handler(ScrapyPlaywrightDownloadHandler):  # type: ignore[misc]
    """A download handler that starts on demand, not with the engine, and ignores the project's PLAYWRIGHT_ settings."""

    def __init__(self, crawler: Crawler, launch_options: dict[str, Any]) -> None:
        super().__init__(crawler)
        settings = {"PLAYWRIGHT_LAUNCH_OPTIONS": launch_options, "PLAYWRIGHT_DEFAULT_NAVIGATION_TIMEOUT": 0}
        self.config = Config.from_settings(Settings(settings | {"PLAYWRIGHT_RESTART_DISCONNECTED_BROWSER": False}))
        self.config.target_closed_max_retries = 0
        self.browser_provider_cls = _Provider

    async def start(self) -> None:
        await self._launch()
        await self._maybe_launch_browser()

    async def _browser_disconnected_callback(self) -> None:
        """Do nothing: after a disconnection, the pool replaces the whole handler."""


class Chromium:
    """A running browser with no network access of its own: its proxy is a bound port that nothing listens on."""

    def __init__(self, crawler: Crawler) -> None:
        self.pages = 0
        self._dead_proxy = socket.socket()
        self._dead_proxy.bind(("127.0.0.1", 0))
        options = {
            "executable_path": find_chromium(),
            "args": _ARGUMENTS,
            "ignore_default_args": ["--disable-popup-blocking"],
            "proxy": {"server": f"http://127.0.0.1:{self._dead_proxy.getsockname()[1]}", "bypass": "<-loopback>"},
            "handle_sigint": False,
        }
        self._handler = _Handler(crawler, options)
        self._processes: list[psutil.Process] = []  # the driver and the browser
        self._profiles: list[str] = []
        self._is_stuck = False
        self._idle: list[Tab] = []
        self._in_use = 0

    async def start(self) -> None:
        """Launch the browser, and note its processes and profile folders for `close`."""
        existing = set(psutil.Process().children())
        try:
            async with asyncio.timeout(_START_TIMEOUT):
                await self._handler.start()
        finally:
            for child in set(psutil.Process().children()) - existing:
                with suppress(psutil.Error):
                    self._processes += [*child.children(), child] if "run-driver" in child.cmdline() else []
            for process in self._processes:
                with suppress(psutil.Error):
                    self._profiles += _PROFILE_ARGUMENT.findall(" ".join(process.cmdline()))

    @property
    def is_working(self) -> bool:
        try:
            is_alive = all(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in self._processes)
        except psutil.Error:
            return False
        return is_alive and not self._is_stuck and self._handler.browser.is_connected()

    @asynccontextmanager
    async def tab(self, origin: str, local_storage: dict[str, str]) -> AsyncIterator[Tab]:
        """Yield an idle tab with this origin and localStorage, or a new one. Afterwards, keep or close it."""
        suitable = (tab for tab in self._idle if (tab.origin, tab.local_storage) == (origin, local_storage))
        tab = next(suitable, None) or Tab(origin, local_storage)
        self._idle = [other for other in self._idle if other is not tab]
        self.pages, self._in_use, tab.uses, tab.is_clean = self.pages + 1, self._in_use + 1, tab.uses + 1, False
        try:
            if self._idle and len(self._idle) + self._in_use > MAX_TABS:
                await self._close_tab(self._idle.pop(0))
            yield tab
        finally:
            self._in_use -= 1
            if tab.is_clean and tab.uses < _MAX_PAGES_PER_TAB:
                self._idle.append(tab)
            elif not ((task := asyncio.current_task()) and task.cancelling()):  # a stop closes the whole browser
                await self._close_tab(tab)

    async def open(
        self,
        tab: Tab,
        url: Url,
        *,
        on_request: Callable[[Route], None],
        prepare: Callable[[Page], Awaitable[None]],
        read: Callable[[Page], Awaitable[None]],
    ) -> None:
        """Load `url` in the tab, and route all its requests to `on_request`.

        `prepare` is called before the navigation, and `read` as soon as the page begins to load.
        """

        async def set_up(page: Page, _: Request) -> None:
            if page is not tab.page:
                tab.page = page
                await page.context.add_init_script(_WATCH_SCRIPT)
            await page.route("**", on_request)  # the latest route wins over scrapy-playwright's
            await prepare(page)

        async def read_and_leave(page: Page) -> None:
            await read(page)
            await page.goto("about:blank")  # stops the page's scripts
            tab.is_clean = len(page.context.pages) == 1

        entries = [{"name": name, "value": value} for name, value in tab.local_storage.items()]
        state = {"storage_state": {"origins": [{"origin": tab.origin, "localStorage": entries}]}} if entries else {}
        meta = {
            "playwright": True,
            "playwright_context": tab.name,
            "playwright_context_kwargs": {"service_workers": "block", "accept_downloads": False, **state},
            "playwright_page": tab.page,
            "playwright_include_page": True,
            "playwright_page_init_callback": set_up,
            "playwright_page_goto_kwargs": {"wait_until": "commit"},
            "playwright_page_methods": [PageMethod(read_and_leave)],
            "verbatim_url": True,
        }
        await self._handler.download_request(Request(url.href, meta=meta))

    async def close(self) -> None:
        """Close the browser, and kill it after a short timeout, since it has nothing to save."""
        process_tree = list(self._processes)
        for process in self._processes:
            with suppress(psutil.Error):
                process_tree += process.children(recursive=True)
        try:
            self._handler.context_wrappers.clear()
            for step in (self._close_browser, self._close_driver):
                with suppress(Exception):
                    await asyncio.wait_for(step(), _CLOSE_TIMEOUT)
        finally:
            for process in process_tree:
                with suppress(psutil.Error):
                    process.kill()
            self._dead_proxy.close()
            for profile in self._profiles:  # a killed driver leaves its profile behind
                shutil.rmtree(profile, ignore_errors=True)

    async def _close_browser(self) -> None:
        try:
            await asyncio.wait_for(self._handler.browser.close(), _CLOSE_TIMEOUT / 2)
        except (TimeoutError, AttributeError):
            for process in self._processes[:-1]:
                process.kill()

    async def _close_driver(self) -> None:
        await self._handler.browser_provider.close()

    async def _close_tab(self, tab: Tab) -> None:
        self._is_stuck |= tab.page is None  # the tab never opened
        if (wrapper := self._handler.context_wrappers.get(tab.name)) and self.is_working:
            try:
                await asyncio.wait_for(wrapper.context.close(), _TAB_CLOSE_TIMEOUT)
            except Exception:
                self._is_stuck = True
