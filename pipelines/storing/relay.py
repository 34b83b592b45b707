"""Sending pages from the outbox to the search server."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from silkline.batching import batched_by_size
from silkline.errors import StoreError
from silkline.fetching.shutdown import Shutdown
from silkline.stores.search.client import SearchUnavailable
from silkline.stores.search.server_index import IndexResult, SearchServer
from silkline.stores.store import Store
from silkline.stores.stored_pages import StoredPage
from silkline.threads import ThreadPool

PATIENCE, PATIENCE_AT_THE_END = 600.0, 60.0
"""Seconds for which the server may take no page: while a crawl goes on, and when only the outbox is left."""

_NO_WORKER = 0  # no worker has this id, so its claims bind nobody
_PAGES_AT_ONCE = 100
_BYTES_AT_ONCE = 5_000_000
_FIRST_WAIT, _LONGEST_WAIT = 0.25, 5.0


class Relay:
    """A page leaves the outbox when the server has acknowledged that very version. Sending it twice does no harm."""

    def __init__(self, store: Store, server: SearchServer, worker: int = _NO_WORKER) -> None:
        self._store = store
        self._server = server
        self._worker = worker
        self._wait = 0.0
        self.problem: str | None = None  # why pages are not getting through
        self.stalled_since: float | None = None

    def send_some(self) -> float:
        """Blocks for one round. Gives the seconds to wait before the next."""
        claimed = self._store.with_retries(self._claim)
        if not claimed:
            self.problem = self.stalled_since = None
            return _FIRST_WAIT
        receipts: list[tuple[StoredPage, IndexResult]] = []
        try:
            pages = self._store.with_retries(lambda: self._read(claimed))
            for some in batched_by_size(pages, _size_of, _BYTES_AT_ONCE):
                receipts += zip(some, self._server.send([page.document() for page in some]), strict=True)
            self.problem = next((f"{self._server.label}: {each.reason}" for _, each in receipts if each.retry), None)
        except SearchUnavailable as error:
            self.problem = str(error)
        finally:
            self._store.with_retries(lambda: self._settle(receipts))
        if any(not receipt.retry for _, receipt in receipts):
            self._wait, self.stalled_since = 0.0, None
        elif self.stalled_since is None:
            self.stalled_since = time.monotonic()
        if self.problem:
            self._wait = min(max(2 * self._wait, _FIRST_WAIT), _LONGEST_WAIT)
            return self._wait
        return 0.0 if len(claimed) == _PAGES_AT_ONCE else _FIRST_WAIT

    def finish(self) -> bool:
        """Whether every page has been taken or refused. If so, they are made visible to searches."""

        def unsent() -> int:
            with self._store.read() as transaction:
                return transaction.outbox.count_unsent(1)

        if self._store.with_retries(unsent):
            return False
        with suppress(SearchUnavailable):  # the server does it by itself within a second
            self._server.refresh()
        return True

    def check_patience(self, seconds: float) -> None:
        if self.stalled_since is not None and time.monotonic() - self.stalled_since > seconds:
            raise StoreError(
                f"The search server has taken no page for {seconds:.0f} s. {str(self.problem).rstrip('.')}. "
                "The pages are safe in the link store: the next run, or `silkline resend`, sends them."
            )

    def _claim(self) -> list[int]:
        with self._store.write() as transaction:
            transaction.outbox.release(self._worker)  # in case the last round was broken off
            return transaction.outbox.claim(self._worker, _PAGES_AT_ONCE)

    def _read(self, ids: list[int]) -> list[StoredPage]:
        with self._store.read() as transaction:
            pages = transaction.pages.by_id(ids)
        if lost := set(ids).difference(page.link.id for page in pages):
            with self._store.write() as transaction:
                transaction.outbox.refuse(lost, "it was relabelled, and the server no longer has its text")
        return pages

    def _settle(self, receipts: list[tuple[StoredPage, IndexResult]]) -> None:
        taken = [(each.link.id, each.cursor, each.page.text) for each, receipt in receipts if receipt.accepted]
        refused = [
            (page.link.id, page.cursor, each.reason) for page, each in receipts if not (each.accepted or each.retry)
        ]
        with self._store.write() as transaction:
            transaction.outbox.acknowledge(taken, refused)
            transaction.outbox.release(self._worker)


@asynccontextmanager
async def relaying(
    relay: Relay | None, shutdown: Shutdown, heartbeat: Callable[[], Awaitable[None]]
) -> AsyncIterator[None]:
    """Send pages in the background during a run, and empty the outbox at its end so that all can be searched."""
    if relay is None:
        yield
        return
    thread = ThreadPool("relay", 2)  # one sends, and the other checks for the end
    sending = asyncio.create_task(_keep_sending(relay, shutdown, thread))
    try:
        yield
        while not (shutdown.interrupt.is_set() or shutdown.error):
            await heartbeat()
            if await thread.run(relay.finish):
                break
            await asyncio.sleep(0.1)
    finally:
        sending.cancel()
        thread.close()


async def _keep_sending(relay: Relay, shutdown: Shutdown, thread: ThreadPool) -> None:
    try:
        while True:
            await asyncio.sleep(await thread.run(relay.send_some))
            relay.check_patience(PATIENCE_AT_THE_END if shutdown.reason else PATIENCE)
    except Exception as error:
        shutdown.fail(error)


def _size_of(stored: StoredPage) -> int:
    return len(stored.page.text) + len(stored.page.body) // 3  # the body is sent compressed
