"""The one thread through which the event loop uses the link store."""

from collections.abc import Callable
from typing import TypeVar

from silkline.fetching.shutdown import Shutdown
from silkline.stores.store import Store, Transaction
from silkline.threads import ThreadPool

_Result = TypeVar("_Result")


class StoreThread(ThreadPool):
    """Runs blocking calls to the link store, in order."""

    def __init__(self, store: Store, shutdown: Shutdown) -> None:
        super().__init__("store")
        self._store = store
        self._shutdown = shutdown
        shutdown.on_stop(self._stop_retrying)

    async def write(self, work: Callable[[Transaction], _Result]) -> _Result:
        """Run `work` in a transaction of its own, for a fetch. It must be idempotent, as it may be retried."""

        def attempt() -> _Result:
            with self._store.write() as transaction:
                return work(transaction)

        async with self._shutdown.interruptible():
            return await self.run(self._store.with_retries, attempt)

    def _stop_retrying(self) -> None:
        if self._shutdown.interrupt.is_set():  # Ctrl-C must not wait for a store that is locked or down
            self._store.database.retry_timeout = 0
