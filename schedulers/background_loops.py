"""Runs a worker's heartbeat and its upkeep, each in a thread, beside its leasing."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress

from silkline.fetching.shutdown import Shutdown
from silkline.schedulers.cluster.heartbeat import HEARTBEAT_SECONDS, Heartbeat
from silkline.schedulers.upkeep import Upkeep
from silkline.stores.store import Store
from silkline.threads import ThreadPool

logger = logging.getLogger(__name__)

_STUCK_SECONDS = 300.0  # longer than the wait for a database that is down
_POLL_SECONDS = 0.25
_SETTLING_SECONDS = 0.1  # at least, from one batch to the next, when other workers are committing too


class BackgroundLoops:
    """Runs the heartbeat and the upkeep from the event loop, so that a worker whose loop hangs is taken for dead.

    So is one in whose `store_threads` a plugin hangs. The last of those threads is for the upkeep.
    """

    def __init__(
        self,
        store: Store,
        heartbeat: Heartbeat,
        upkeep: Upkeep,
        store_threads: Sequence[ThreadPool],
        shutdown: Shutdown,
    ) -> None:
        self.is_stuck = False
        self._store = store
        self._heartbeat = heartbeat
        self._upkeep = upkeep
        self._store_threads = store_threads
        self._upkeep_thread = store_threads[-1]
        self._heartbeat_thread = ThreadPool("heartbeat")
        self._shutdown = shutdown
        self._has_committed = asyncio.Event()

    def note_commit(self) -> None:
        if not self._store.database.embedded:
            self._has_committed.set()

    @asynccontextmanager
    async def beating(self) -> AsyncIterator[None]:
        async def beat() -> None:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            was_stuck = self.is_stuck
            self.is_stuck = any(thread.longest_job_seconds() > _STUCK_SECONDS for thread in self._store_threads)
            if not self.is_stuck:
                await self._heartbeat_thread.run(self._store.with_retries, self._heartbeat.beat)
            elif not was_stuck:
                logger.error(
                    "Recording is stuck, perhaps in a plugin. Any other workers will take over this one's work."
                )

        async with self._repeating(beat):
            yield
        await self._heartbeat_thread.run(lambda: None)  # a late beat would bring a worker that has left back
        self._heartbeat_thread.close()

    @asynccontextmanager
    async def keeping_up(self, on_change: Callable[[], None]) -> AsyncIterator[None]:
        """Run the upkeep during the block, and then settle what is left, so that all of it can be exported."""

        async def take_turn() -> None:
            began = time.monotonic()
            self._has_committed.clear()
            if await self._upkeep_thread.run(self._upkeep.take_turn):
                on_change()
                if len(self._heartbeat.worker_ids) > 1:
                    await asyncio.sleep(began + _SETTLING_SECONDS - time.monotonic())
                return
            is_awaited = self._heartbeat.is_leader and len(self._heartbeat.worker_ids) > 1
            with suppress(TimeoutError):
                async with asyncio.timeout(_SETTLING_SECONDS if is_awaited else _POLL_SECONDS):
                    await self._has_committed.wait()

        async with self._repeating(take_turn):
            yield
        await self._upkeep_thread.run(self._upkeep.settle_all)
        await self._upkeep_thread.run(self._upkeep.finish)
        on_change()

    @asynccontextmanager
    async def _repeating(self, work: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
        async def repeat() -> None:
            try:
                while True:
                    await work()
            except Exception as error:
                self._shutdown.fail(error)

        task = asyncio.create_task(repeat())
        try:
            yield
        finally:
            task.cancel()
