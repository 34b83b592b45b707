"""Sends pages from the outbox to the search server."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from silkline.errors import StoreError
from silkline.fetching.shutdown import Shutdown
from silkline.pipelines.storing.bulk_sizes import BulkSizer
from silkline.stores.search.client import SearchUnavailable
from silkline.stores.search.server_index import IndexResult, SearchServer
from silkline.stores.store import Store
from silkline.stores.stored_pages import StoredPage
from silkline.threads import ThreadPool

STALL_TIMEOUT_SECONDS, FINAL_STALL_TIMEOUT_SECONDS = 600.0, 60.0
"""How long the server may accept no page: during a crawl, and when only the outbox is left."""

_NO_WORKER = 0  # no worker has this id, so its claims block no worker
_PAGES_PER_BATCH = 100
_MIN_WAIT_SECONDS, _MAX_WAIT_SECONDS = 0.25, 5.0


class Relay:
    """Sends the outbox's pages in batches.

    A page leaves the outbox when the server acknowledges that exact version. Sending a page twice is harmless.
    """

    def __init__(self, store: Store, server: SearchServer, worker: int = _NO_WORKER) -> None:
        self._store = store
        self._server = server
        self._worker = worker
        self._sizer = BulkSizer()
        self._backoff_seconds = 0.0
        self.problem: str | None = None  # why pages are not getting through
        self.stalled_since: float | None = None

    def send_batch(self) -> float:
        """Send one batch, blocking. Return the seconds to wait before the next."""
        claimed = self._store.with_retries(self._claim)
        if not claimed:
            self.problem = self.stalled_since = None
            return _MIN_WAIT_SECONDS
        receipts: list[tuple[StoredPage, IndexResult]] = []
        try:
            chosen = self._sizer.choose(claimed, _PAGES_PER_BATCH)
            for batch in self._sizer.split(self._store.with_retries(lambda: self._read(chosen))):
                receipts += zip(batch, self._send(batch), strict=True)
            self.problem = next((f"{self._server.label}: {each.reason}" for _, each in receipts if each.retry), None)
        except SearchUnavailable as error:
            self.problem = str(error)
        finally:
            self._store.with_retries(lambda: self._record_receipts(receipts))
        if any(not receipt.retry for _, receipt in receipts):
            self._backoff_seconds, self.stalled_since = 0.0, None
        elif self.stalled_since is None:
            self.stalled_since = time.monotonic()
        if self.problem:
            self._backoff_seconds = min(max(2 * self._backoff_seconds, _MIN_WAIT_SECONDS), _MAX_WAIT_SECONDS)
            return self._backoff_seconds
        return 0.0 if len(claimed) >= _PAGES_PER_BATCH else _MIN_WAIT_SECONDS

    def finish(self) -> bool:
        """Return True if every page has been accepted or refused, and in that case refresh the server's index."""

        def unsent() -> int:
            with self._store.read() as transaction:
                return transaction.outbox.count_unsent(1)

        if self._store.with_retries(unsent):
            return False
        with suppress(StoreError):  # the server refreshes by itself within a second
            self._server.refresh()
        return True

    def raise_if_stalled(self, seconds: float) -> None:
        """Raise StoreError if the server has accepted no page for `seconds`."""
        if self.stalled_since is not None and time.monotonic() - self.stalled_since > seconds:
            raise StoreError(
                f"The search server has taken no page for {seconds:.0f} s. {str(self.problem).rstrip('.')}. "
                "The pages are safe in the link store: the next run, or `silkline resend`, sends them."
            )

    def _send(self, batch: list[StoredPage]) -> list[IndexResult]:
        """Send one request. Raise SearchUnavailable if every page in it must be sent again."""
        try:
            results = self._server.send([page.document() for page in batch])
            if all(each.retry for each in results):
                raise SearchUnavailable(f"{self._server.label}: {results[0].reason}")
        except SearchUnavailable:
            self._sizer.failed(batch)
            raise
        self._sizer.succeeded(batch)
        return results

    def _claim(self) -> list[int]:
        with self._store.write() as transaction:
            transaction.outbox.release(self._worker)  # in case the last batch was interrupted
            return transaction.outbox.claim(self._worker, _PAGES_PER_BATCH + len(self._sizer.set_aside))

    def _read(self, ids: list[int]) -> list[StoredPage]:
        with self._store.read() as transaction:
            pages = transaction.pages.by_id(ids)
        if lost := set(ids).difference(page.link.id for page in pages):
            with self._store.write() as transaction:
                transaction.outbox.refuse(lost, "it was relabelled, and the server no longer has its text")
        return pages

    def _record_receipts(self, receipts: list[tuple[StoredPage, IndexResult]]) -> None:
        taken = [(each.link.id, each.cursor, each.page.text) for each, receipt in receipts if receipt.accepted]
        refused = [
            (page.link.id, page.cursor, each.reason) for page, each in receipts if not (each.accepted or each.retry)
        ]
        with self._store.write() as transaction:
            transaction.outbox.acknowledge(taken, refused)
            transaction.outbox.release(self._worker)


@asynccontextmanager
async def relaying(relay: Relay | None, shutdown: Shutdown) -> AsyncIterator[None]:
    """Send pages in the background during a run, and empty the outbox at its end so that all can be searched."""
    if relay is None:
        yield
        return
    thread = ThreadPool("relay", 2)  # one sends, and the other checks for the end
    sending = asyncio.create_task(_keep_sending(relay, shutdown, thread))
    try:
        yield
        while not (shutdown.interrupt.is_set() or shutdown.error):
            if await thread.run(relay.finish):
                break
            await asyncio.sleep(0.1)
    finally:
        sending.cancel()
        thread.close()


async def _keep_sending(relay: Relay, shutdown: Shutdown, thread: ThreadPool) -> None:
    try:
        while True:
            await asyncio.sleep(await thread.run(relay.send_batch))
            relay.raise_if_stalled(FINAL_STALL_TIMEOUT_SECONDS if shutdown.reason else STALL_TIMEOUT_SECONDS)
    except Exception as error:
        shutdown.fail(error)
