"""Keeping `document.cookie` in step with a lease's cookies. The browser itself never sends one."""

import asyncio
import time
from contextlib import suppress
from typing import Any

from playwright.async_api import BrowserContext, Error

from silkline.model.fetches import Lease
from silkline.model.stored_cookies import MAX_COOKIE_KEY_BYTES, MAX_COOKIES_PER_HOST, Cookie, cookie_domains


class PageCookies:
    """Cookies that are marked HttpOnly stay out of the browser, where a stranger's script might run."""

    def __init__(self, lease: Lease, context: BrowserContext) -> None:
        self._lease = lease
        self._context = context
        self._domains = cookie_domains(lease.url.host)
        self._in_browser: set[Cookie] = set()
        self._given: set[Cookie] | None = None
        self._lock = asyncio.Lock()
        self._began_at = 0.0  # the latest exchange
        self.were_changed = False  # by a script

    async def exchange(self) -> None:
        """Keep what scripts have changed since the last call, and show them what the site has."""
        called_at = time.monotonic()
        async with self._lock:
            if self._began_at > called_at:  # one exchange serves a burst of requests
                return
            self._began_at = time.monotonic()
            if self._given is not None:
                self._keep(await self._read())
            if self._visible() != self._given:
                await self._give()

    def _visible(self) -> set[Cookie]:
        return {each for each in self._lease.cookies if each.domain in self._domains and not each.http_only}

    def _keep(self, now: set[Cookie]) -> None:
        hidden = {each.identity for each in self._lease.cookies if each.http_only}
        gone = {each.identity for each in self._in_browser} - {each.identity for each in now}
        room = max(MAX_COOKIES_PER_HOST - len(self._lease.cookies), 0)
        held = {each.identity for each in self._lease.cookies}
        changed = [each for each in now - self._in_browser if each.identity not in hidden]
        saved = [each for each in changed if each.identity in held]
        saved += [each for each in changed if each.identity not in held][:room]
        removed = [each for each in self._visible() if each.identity in gone]
        was_in_step, self._in_browser = self._visible() == self._given, now
        self._lease.keep_cookies(saved, removed)
        self._given = self._visible() if was_in_step else self._given
        self.were_changed |= bool(saved or removed)

    async def _give(self) -> None:
        self._given = self._visible()
        await self._context.clear_cookies()
        cookies = [self._for_browser(each) for each in self._given]
        if cookies:
            try:
                await self._context.add_cookies(cookies)
            except Error:  # one that Chromium finds invalid spoils the batch
                for cookie in cookies:
                    with suppress(Error):
                        await self._context.add_cookies([cookie])
        self._in_browser = await self._read() if cookies else set()

    async def _read(self) -> set[Cookie]:
        cookies = set()
        for each in await self._context.cookies():
            domain = self._domains[0] if each["domain"] == self._lease.url.host else each["domain"]
            expires = float(int(each["expires"])) if each["expires"] > 0 else None
            is_tame = (each["name"] + each["value"] + each["path"]).isprintable()
            if (
                domain in self._domains
                and is_tame
                and len((each["path"] + each["name"]).encode()) <= MAX_COOKIE_KEY_BYTES
            ):
                cookies.add(Cookie(domain, each["path"], each["name"], each["value"], each["secure"], expires))
        return cookies

    def _for_browser(self, cookie: Cookie) -> Any:
        domain = cookie.domain if cookie.domain.startswith(".") else self._lease.url.host
        given = {"name": cookie.name, "value": cookie.value or "", "domain": domain, "path": cookie.path}
        return given | {"secure": cookie.secure, "expires": cookie.expires or -1}
