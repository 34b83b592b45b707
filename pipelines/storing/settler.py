"""Settles committed fetches: the part of recording that needs one order over the whole crawl.

That is export cursors, duplicate verdicts, and all that is learnt from them. On PostgreSQL one worker at a time does
it, in batches, and no other waits for it. On SQLite it is part of the commit.
"""

import logging
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from silkline.batching import batched_by_size
from silkline.errors import StoreError
from silkline.model.links import Retry, State
from silkline.pipelines.storing.commit import MAX_EDGES_PER_BATCH, unstorable
from silkline.pipelines.storing.packed_results import pack_result, unpack_result
from silkline.recording import Batch, FetchResult, Phase
from silkline.stores import transitions
from silkline.stores.store import Store, Transaction
from silkline.stores.unsettled_table import UnsettledRow

logger = logging.getLogger(__name__)

_MAX_RESULTS, _MAX_PACKED_BYTES = 200, 4_000_000
_BEHIND_RESULTS = 64
_LOCK = "settling"
_LOCK_POLL_SECONDS = 0.02


def leave_for_settling(transaction: Transaction, batch: Batch) -> None:
    """The last step of a commit: store the results, with their pages."""
    transaction.unsettled.add([(each.link.id, pack_result(each), each.outcome.packed_body) for each in batch.results])


class Settler:
    """Settles the oldest results. `prepare` does for each batch the slow work that needs no transaction.

    `retry_wait` is as in `LinkStates`.
    """

    def __init__(
        self,
        store: Store,
        phase: Phase,
        prepare: Callable[[Sequence[FetchResult]], None],
        retry_wait: Callable[[int], float | None],
    ) -> None:
        self._retry_wait = retry_wait
        self.is_behind = False  # so many were waiting that this worker should do nothing else
        self._store = store
        self._phase = phase
        self._prepare = prepare

    def settle(self) -> bool:
        """Settle a batch. Return False if there is none, or if another worker is settling."""
        results = self._store.with_retries(self._read_oldest)
        return bool(results) and self._settle(results)

    def settle_all(self) -> None:
        """Settle what has been committed so far, or wait until another worker has."""

        def last_id() -> int:
            with self._store.write(pipelined=True) as transaction:
                return transaction.unsettled.last_id()

        last = self._store.with_retries(last_id)
        while last and (results := self._store.with_retries(self._read_oldest)):
            if (results[0].unsettled_id or 0) > last:
                break
            if not self._settle(results):
                time.sleep(_LOCK_POLL_SECONDS)

    def _read_oldest(self) -> list[FetchResult]:
        with self._store.write(pipelined=True) as transaction:
            rows = transaction.unsettled.oldest(_MAX_RESULTS, _MAX_PACKED_BYTES)
            self.is_behind = len(rows) >= _BEHIND_RESULTS
            rows = list(_until_a_link_repeats(rows))
            links = transaction.links.by_id(row.link_id for row in rows) if rows else {}
        results = (unpack_result(row.result, links[row.link_id], row.id) for row in rows)
        return list(next(batched_by_size(results, lambda each: len(each.outcome.edges), MAX_EDGES_PER_BATCH), ()))

    def _settle(self, results: Sequence[FetchResult]) -> bool:
        self._store.with_retries(lambda: self._prepare(results))
        try:
            return self._phase.run(self._store, lambda transaction: _claim(transaction, results))
        except StoreError:
            raise
        except Exception as error:
            if len(results) > 1:
                return all(self._settle([result]) for result in results)
            logger.debug("Could not store %s", results[0].link.url.href, exc_info=True)
            failure = unstorable(error)
        return self._store.with_retries(lambda: self._fail(results[0], failure.reason))

    def _fail(self, result: FetchResult, reason: str) -> bool:
        with self._store.write(drafts=True) as transaction:
            if not _claim(transaction, [result]):
                return False
            (link,) = transaction.links.lock([result.link.id]).values()
            transaction.sites.open([link.url.site])
            due_at = None if (wait := self._retry_wait(0)) is None else transaction.now + wait
            failed = transitions.finish(link, State.FAILED, reason, retry=Retry.NEXT_RUN, due_at=due_at)
            transaction.links.apply([failed])
            remove_settled(transaction, Batch(results=[result]))
            return True


def remove_settled(transaction: Transaction, batch: Batch) -> None:
    """The last step of settling."""
    transaction.unsettled.remove([each.unsettled_id for each in batch.results if each.unsettled_id])


def _claim(transaction: Transaction, results: Sequence[FetchResult]) -> Batch | None:
    """Return a batch of the results, unless another worker is settling or has settled some of them."""
    if transaction.try_lock(_LOCK) and transaction.unsettled.has_all([each.unsettled_id or 0 for each in results]):
        return Batch(results=[replace(each) for each in results])  # steps write on them, and may be rolled back
    return None


def _until_a_link_repeats(rows: Iterable[UnsettledRow]) -> Iterable[UnsettledRow]:
    """The steps expect each link once in a batch."""
    seen = set()
    for row in rows:
        if row.link_id in seen:
            return
        seen.add(row.link_id)
        yield row
