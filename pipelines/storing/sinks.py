"""Passes each page to the crawl file's page sinks."""

import errno
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from scrapy.exceptions import DropItem, NotConfigured

from silkline.errors import SilklineError, describe
from silkline.fetching.page_items import PageItems
from silkline.fetching.shutdown import Shutdown
from silkline.model.fetches import Handling, NoPage, Outcome
from silkline.model.links import Retry, State
from silkline.model.pages import Page
from silkline.pipelines.page_pipeline import PagePipeline
from silkline.plugins import PageSink
from silkline.rules.plugin_loader import Loaded
from silkline.threads import ThreadPool


class Sinks:
    """Calls the page sinks. One thread makes every call, so a sink may block and needs no lock."""

    def __init__(self, sinks: Sequence[Loaded[PageSink]]) -> None:
        self._sinks = sinks
        self._thread = ThreadPool("sinks")

    def __bool__(self) -> bool:
        return bool(self._sinks)

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        async with AsyncExitStack() as closing:
            closing.callback(self._thread.close)
            for sink in self._sinks:
                await self._call_if_present(sink, "open")
                closing.push_async_callback(self._call_if_present, sink, "close")
            yield

    async def write(self, page: Page) -> str | None:
        """Write a page to each sink. Return the first failure's reason, or None.

        Raise SilklineError if the disk is full, since every other page would fail too.
        """
        for sink in self._sinks:
            try:
                await self._thread.run(sink.plugin.write, page)
            except Exception as error:
                if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                    raise SilklineError(f"The page sink {sink.name} cannot write: the disk is full.") from error
                return sink.record_failure("page sink", page.url, error)
        return None

    async def _call_if_present(self, sink: Loaded[PageSink], method: str) -> None:
        if hasattr(sink.plugin, method):
            try:
                await self._thread.run(getattr(sink.plugin, method))
            except Exception as error:
                raise SilklineError(f"The page sink {sink.name} could not {method}: {describe(error)}") from error


class SinkPipeline(PagePipeline):
    """Writes each page to the sinks.

    It runs before the page is stored, so after a crash a sink may see a page twice, but never misses one.
    """

    def __init__(self, page_items: PageItems, sinks: Sinks, shutdown: Shutdown) -> None:
        if not sinks:
            raise NotConfigured
        super().__init__(page_items)
        self._sinks = sinks
        self._shutdown = shutdown

    async def process_page(self, handling: Handling, item: Any) -> None:
        assert handling.outcome
        if failure := await self._write(handling.outcome):
            handling.outcome = failure
            raise DropItem(failure.reason, log_level="DEBUG")

    async def _write(self, outcome: Outcome) -> Outcome | None:
        """Write the outcome's page. Return the outcome to record instead if that fails."""
        assert outcome.page
        try:
            async with self._shutdown.interruptible():
                problem = await self._sinks.write(outcome.page)
        except NoPage as cancelled:
            return cancelled.outcome
        except SilklineError as error:
            self._shutdown.fail(error)
            return NoPage.put_back().outcome
        # The page's links are still followed: only this URL fails.
        return Outcome(State.FAILED, problem, Retry.NEXT_RUN, outcome.edges) if problem else None
