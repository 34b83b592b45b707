"""The way to the browser for a visit. Until a page is shown, nothing of Playwright is imported."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from scrapy.crawler import Crawler

from silkline.fetching.shutdown import Shutdown
from silkline.fetching.subrequests import SubRequests
from silkline.middlewares.rendering import installation
from silkline.middlewares.rendering.snapshots import CannotStart, RenderResult, ServedDocument
from silkline.model.fetches import Lease, NoPage
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.expansion import Expansion
from silkline.rules.saved_sessions import SavedSession, read_browser_state

if TYPE_CHECKING:
    from silkline.middlewares.rendering.pool import BrowserPool

SetAside = Callable[[Lease], AbstractContextManager[None]]
"""Wraps a long wait, during which a lease does not count against the worker's capacity."""

_SHORT_LINE = 16


class Browser:
    def __init__(
        self,
        crawler: Crawler,
        crawl_file: CrawlFile,
        expansion: Expansion,
        requests: SubRequests,
        shutdown: Shutdown,
        set_aside: SetAside,
    ) -> None:
        self._crawler = crawler
        self._crawl_file = crawl_file
        self._expansion = expansion
        self._requests = requests
        self._shutdown = shutdown
        self._set_aside = set_aside
        self._pool: BrowserPool | None = None
        self._pages = 0  # in the browser, or waiting for it
        self._sessions: dict[Path, SavedSession] = {}

    @cached_property
    def remedy(self) -> str | None:
        """What the user must do to have a browser, or None while there seems to be one."""
        return installation.remedy()

    @property
    def has_room(self) -> bool:
        """Whether a page that could do without the browser should wait for it."""
        return not self.remedy and self._pages < _SHORT_LINE

    async def show(self, lease: Lease, served: ServedDocument | None) -> RenderResult:
        """Raises NotShown or CannotStart; NoPage when the crawl stops."""
        if self.remedy:
            raise CannotStart(self.remedy)
        from silkline.middlewares.rendering.page_load import PageLoad
        from silkline.middlewares.rendering.pool import BrowserPool

        assert lease.download
        self._pool = self._pool or BrowserPool(self._crawler)
        storage = self._local_storage(lease)
        lease.download.is_lengthy = True
        self._pages += 1
        try:
            with self._set_aside(lease):
                async with self._shutdown.interruptible():
                    shown = await self._pool.show(
                        lambda cache: PageLoad(
                            self._crawl_file, self._expansion, self._requests, cache, lease, served, storage
                        )
                    )
        except CannotStart as error:
            self.remedy = f"{error}. Check that it runs on this machine."
            raise CannotStart(self.remedy) from None
        finally:
            self._pages -= 1
        if self._shutdown.reason and shown.unanswered:  # the stop may be what cut its requests short
            raise NoPage.put_back()
        return shown

    async def close(self) -> None:
        if self._pool:
            await self._pool.close()

    def _local_storage(self, lease: Lease) -> dict[str, str]:
        """What the site's login has saved for the page's own origin."""
        login = self._crawl_file.policy(lease.site).login
        if not (login and login.browser_state):
            return {}
        if login.browser_state not in self._sessions:
            self._sessions[login.browser_state] = read_browser_state(login.browser_state)
        return self._sessions[login.browser_state].local_storage.get(lease.url.origin, {})
