"""Commits fetches: each batch passes through the steps of recording in one transaction."""

import logging
from collections.abc import Callable, Sequence

from silkline.batching import batched_by_size
from silkline.errors import StoreError, describe
from silkline.model.fetches import Fetch, Outcome
from silkline.model.links import Retry, State
from silkline.recording import Batch, Step
from silkline.stores.store import Store, Transaction

logger = logging.getLogger(__name__)

_MAX_EDGES_PER_BATCH = 5000  # each takes a kilobyte while it is being judged


class Recorder:
    """Runs `steps` on batches of fetches. `after_rollback` drops what the steps have cached about the store."""

    def __init__(
        self,
        store: Store,
        steps: Sequence[Step],
        after_commit: Callable[[Batch], None],
        after_rollback: Callable[[Transaction], None],
    ) -> None:
        self._after_commit = after_commit
        self._store = store
        self._steps = steps
        self._after_rollback = after_rollback
        self._was_rolled_back = False

    def record(self, fetches: Sequence[Fetch]) -> None:
        """Commit the fetches. One that cannot be stored fails alone, and the others are kept."""
        for batch in batched_by_size(fetches, lambda fetch: len(fetch.outcome.edges), _MAX_EDGES_PER_BATCH):
            self._commit_or_split(batch)

    def _commit_or_split(self, fetches: Sequence[Fetch]) -> None:
        try:
            self._commit(fetches)
        except StoreError:
            raise
        except Exception as error:
            if len(fetches) > 1:
                for fetch in fetches:
                    self._commit_or_split([fetch])
                return
            lease = fetches[0].lease
            logger.debug("Could not store %s", lease.url.href, exc_info=True)
            if lease.download:
                lease.download.cookies_set = []
            outcome = Outcome(State.FAILED, f"could not be stored: {describe(error)}", Retry.NEXT_RUN)
            self._commit([Fetch(lease, outcome)])

    def _commit(self, fetches: Sequence[Fetch]) -> None:
        # The server may have aborted the last attempt as idle because link filters were slow.
        with self._store.write(may_pause=self._store.outage is not None) as transaction:
            if self._was_rolled_back:
                self._after_rollback(transaction)
            self._was_rolled_back = True  # until the commit
            batch = Batch(fetches)
            for step in self._steps:
                step(transaction, batch)
        self._was_rolled_back = False
        self._after_commit(batch)


def lock_crawl(transaction: Transaction, batch: Batch) -> None:
    """Count the batch's pages on the crawl's row, which locks it. From here until the commit, other workers wait."""
    if batch.results:
        stored = [each for each in batch.results if each.outcome.state is State.STORED]
        batch.last_cursor = transaction.crawl.count_pages(len(stored), sum(not each.is_first for each in stored))


def save_pages(transaction: Transaction, batch: Batch) -> None:
    """Write new and changed pages, mark removed ones as gone, and relabel the earlier pages with a new verdict."""
    pages = [(each.link.id, each.outcome.page, each.copy) for each in batch.results if each.outcome.page]
    gone = [each.link.id for each in batch.results if each.is_gone]
    if pages or gone:
        transaction.pages.save(pages)
        transaction.pages.mark_gone(gone)
        transaction.pages.relabel(batch.relabelled)
