"""The entry point for rendering a page. Playwright is not imported until the first page is rendered."""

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

_MAX_PENDING_FOR_SAMPLE = 16  # with this many pages pending, optional renderings are skipped


class Browser:
    """Renders leased pages, and starts the browser pool on first use."""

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
        self._pending = 0  # pages in the browser, or waiting for it
        self._sessions: dict[Path, SavedSession] = {}

    @cached_property
    def remedy(self) -> str | None:
        """Instructions for getting a working browser, or None if there seems to be one."""
        return installation.remedy()

    @property
    def has_room(self) -> bool:
        """Whether the browser is available, and its queue is short enough for an optional rendering."""
        return not self.remedy and self._pending < _MAX_PENDING_FOR_SAMPLE

    async def render(self, lease: Lease, served: ServedDocument | None) -> RenderResult:
        """Render a page. If `served` is None, fetch the page again with the browser's User-Agent.

        Raise RenderFailed or CannotStart on failure, and NoPage if the crawl is stopping.
        """
        if self.remedy:
            raise CannotStart(self.remedy)
        from silkline.middlewares.rendering.page_load import PageLoad
        from silkline.middlewares.rendering.pool import BrowserPool

        assert lease.download
        self._pool = self._pool or BrowserPool(self._crawler)
        storage = self._local_storage(lease)
        lease.download.is_lengthy = True
        self._pending += 1
        try:
            with self._set_aside(lease):
                async with self._shutdown.interruptible():
                    result = await self._pool.render(
                        lambda cache: PageLoad(
                            self._crawl_file, self._expansion, self._requests, cache, lease, served, storage
                        )
                    )
        except CannotStart as error:
            self.remedy = f"{error}. Check that it runs on this machine."
            raise CannotStart(self.remedy) from None
        finally:
            self._pending -= 1
        if self._shutdown.reason and result.failed_requests:  # the stop may have aborted its requests
            raise NoPage.put_back()
        return result

    async def close(self) -> None:
        if self._pool:
            await self._pool.close()

    def _local_storage(self, lease: Lease) -> dict[str, str]:
        """Return the localStorage entries that the site's saved login has for the page's origin."""
        login = self._crawl_file.policy(lease.site).login
        if not (login and login.browser_state):
            return {}
        if login.browser_state not in self._sessions:
            self._sessions[login.browser_state] = read_browser_state(login.browser_state)
        return self._sessions[login.browser_state].local_storage.get(lease.url.origin, {})
