"""Handing pages to the page sinks."""

import errno
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

from silkline.errors import SilklineError, describe
from silkline.pages import Page
from silkline.plugins import PageSink
from silkline.rules.plugin_loader import Loaded
from silkline.runtime.threads import Threads


class Sinks:
    """One thread makes every call, so a sink may block and needs no lock."""

    def __init__(self, sinks: Sequence[Loaded[PageSink]]) -> None:
        self._sinks = sinks
        self._thread = Threads("sinks")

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
        """What went wrong with this page, if anything. Raises SilklineError when no page could fare better."""
        for sink in self._sinks:
            try:
                await self._thread.run(sink.plugin.write, page)
            except Exception as error:
                if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                    raise SilklineError(f"The page sink {sink.name} cannot write: the disk is full.") from error
                return sink.note_fault("page sink", page.url, error)
        return None

    async def _call_if_present(self, sink: Loaded[PageSink], method: str) -> None:
        if hasattr(sink.plugin, method):
            try:
                await self._thread.run(getattr(sink.plugin, method))
            except Exception as error:
                raise SilklineError(f"The page sink {sink.name} could not {method}: {describe(error)}") from error
