"""Stops a run: records the reason, and cancels the fetches still in flight."""

import asyncio
import logging
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from enum import StrEnum

from silkline.errors import SilklineError
from silkline.model.fetches import NoPage

logger = logging.getLogger(__name__)

_GRACE_SECONDS = 0.4  # for fetches in flight, after a stop


class FinishReason(StrEnum):
    """Why a run ended."""

    FINISHED = "finished"
    PAGE_LIMIT = "stop_after.pages"
    TIME_LIMIT = "stop_after.time"
    HARVEST_LIMIT = "stop_after.harvest_rate"
    INTERRUPTED = "interrupted"
    FAILED = "failed"


class Shutdown:
    """Whether this worker's run is ending, and why. Other threads may use only `interrupt`."""

    def __init__(self, interrupt: threading.Event | None = None) -> None:
        self.interrupt = interrupt or threading.Event()  # set when the user asks for a stop
        self.reason: FinishReason | None = None
        self.error: Exception | None = None
        self.began_at = float("inf")  # time.monotonic()
        self._listeners: list[Callable[[], None]] = []
        self._deadlines: set[asyncio.Timeout] = set()

    def on_stop(self, listener: Callable[[], None]) -> None:
        self._listeners.append(listener)

    def stop(self, reason: FinishReason) -> None:
        """Stop leasing. Fetches that outlast a short grace period are cancelled, and their links are requeued."""
        if reason is FinishReason.INTERRUPTED:
            self.interrupt.set()
        if self.reason is None:
            self.reason, self.began_at = reason, time.monotonic()
            for deadline in self._deadlines:
                deadline.reschedule(asyncio.get_running_loop().time() + _GRACE_SECONDS)
        for listener in self._listeners:
            listener()

    def fail(self, error: Exception) -> None:
        """Stop the run because of an error that would lose every further page."""
        if not isinstance(error, SilklineError):
            logger.error("The crawl met an error in silkline itself", exc_info=error)
        self.stop(FinishReason.FAILED)
        self.reason, self.error = FinishReason.FAILED, self.error or error

    @asynccontextmanager
    async def interruptible(self) -> AsyncIterator[None]:
        """Wrap a long wait within a fetch. Raise NoPage if a stop cancels the wait."""
        seconds = max(self.began_at + _GRACE_SECONDS - time.monotonic(), 0) if self.reason else None
        try:
            async with asyncio.timeout(seconds) as deadline:
                self._deadlines.add(deadline)
                try:
                    yield
                finally:
                    self._deadlines.discard(deadline)
        except TimeoutError:
            if deadline.expired():
                raise NoPage.put_back() from None
            raise
