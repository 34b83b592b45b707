"""Synchronises `document.cookie` with a lease's cookies. The browser itself never sends a cookie."""

import asyncio
import time
from contextlib import suppress
from typing import Any

from playwright.async_api import BrowserContext, Error

from silkline.model.fetches import Lease
from silkline.model.stored_cookies import MAX_COOKIE_KEY_BYTES, MAX_COOKIES_PER_HOST, Cookie, cookie_domains


class PageCookies:
    """Synchronises cookies between a lease and a browser context.

    HttpOnly cookies are never given to the browser, where third-party scripts may run.
    """

    def __init__(self, lease: Lease, context: BrowserContext) -> None:
        self._lease = lease
        self._context = context
        self._domains = cookie_domains(lease.url.host)
        self._in_browser: set[Cookie] = set()  # as last read from the browser
        self._synced: set[Cookie] | None = None  # the lease's visible cookies as last synchronised
        self._lock = asyncio.Lock()
        self._sync_began_at = 0.0  # when the latest sync began
        self.were_changed = False  # by a script

    async def sync(self) -> None:
        """Save the cookies that scripts have changed since the last call, and give the browser the lease's."""
        called_at = time.monotonic()
        async with self._lock:
            if self._sync_began_at > called_at:  # one sync serves a burst of requests
                return
            self._sync_began_at = time.monotonic()
            if self._synced is not None:
                self._save_changes(await self._read())
            if self._visible() != self._synced:
                await self._write()

    def _visible(self) -> set[Cookie]:
        return {each for each in self._lease.cookies if each.domain in self._domains and not each.http_only}

    def _save_changes(self, current: set[Cookie]) -> None:
        """Apply the changes that scripts made to the lease. `current` is the browser's cookies."""
        hidden = {each.identity for each in self._lease.cookies if each.http_only}
        gone = {each.identity for each in self._in_browser} - {each.identity for each in current}
        room = max(MAX_COOKIES_PER_HOST - len(self._lease.cookies), 0)
        existing = {each.identity for each in self._lease.cookies}
        changed = [each for each in current - self._in_browser if each.identity not in hidden]
        saved = [each for each in changed if each.identity in existing]
        saved += [each for each in changed if each.identity not in existing][:room]
        removed = [each for each in self._visible() if each.identity in gone]
        was_in_sync, self._in_browser = self._visible() == self._synced, current
        self._lease.keep_cookies(saved, removed)
        self._synced = self._visible() if was_in_sync else self._synced
        self.were_changed |= bool(saved or removed)

    async def _write(self) -> None:
        self._synced = self._visible()
        await self._context.clear_cookies()
        cookies = [self._for_browser(each) for each in self._synced]
        if cookies:
            try:
                await self._context.add_cookies(cookies)
            except Error:  # one invalid cookie fails the whole batch
                for cookie in cookies:
                    with suppress(Error):
                        await self._context.add_cookies([cookie])
        self._in_browser = await self._read() if cookies else set()

    async def _read(self) -> set[Cookie]:
        cookies = set()
        for each in await self._context.cookies():
            domain = self._domains[0] if each["domain"] == self._lease.url.host else each["domain"]
            expires = float(int(each["expires"])) if each["expires"] > 0 else None
            is_printable = (each["name"] + each["value"] + each["path"]).isprintable()
            if (
                domain in self._domains
                and is_printable
                and len((each["path"] + each["name"]).encode()) <= MAX_COOKIE_KEY_BYTES
            ):
                cookies.add(Cookie(domain, each["path"], each["name"], each["value"], each["secure"], expires))
        return cookies

    def _for_browser(self, cookie: Cookie) -> Any:
        domain = cookie.domain if cookie.domain.startswith(".") else self._lease.url.host
        fields = {"name": cookie.name, "value": cookie.value or "", "domain": domain, "path": cookie.path}
        return fields | {"secure": cookie.secure, "expires": cookie.expires or -1}
