"""Commits fetches: each batch passes through the steps of recording in one transaction."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from silkline.batching import batched_by_size
from silkline.errors import StoreError, describe
from silkline.model.fetches import Fetch, Outcome
from silkline.model.links import Retry, State
from silkline.recording import Batch, Phase
from silkline.stores.page_table import NewPage
from silkline.stores.store import Store, Transaction
from silkline.stores.stored_pages import compress

logger = logging.getLogger(__name__)

MAX_EDGES_PER_BATCH = 5000  # each takes a kilobyte while it is being judged


class Recorder:
    """Commits batches of fetches. `prepare` does for each batch the slow work that needs no transaction."""

    def __init__(self, store: Store, phase: Phase, prepare: Callable[[Sequence[Fetch]], None]) -> None:
        self._store = store
        self._phase = phase
        self._prepare = prepare

    def record(self, fetches: Sequence[Fetch]) -> None:
        """Commit the fetches. One that cannot be stored fails alone, and the others are kept."""
        for outcome in (fetch.outcome for fetch in fetches):
            if outcome.page and outcome.packed_body is None:
                outcome.packed_body = compress(outcome.page.body)
        for batch in batched_by_size(fetches, lambda fetch: len(fetch.outcome.edges), MAX_EDGES_PER_BATCH):
            self._store.with_retries(partial(self._prepare, batch))
            self._commit_or_split(batch)

    def add(self, add_links: Callable[[Transaction], None]) -> None:
        """Add links in a transaction of their own, which shares the steps' caches."""
        self._phase.run(self._store, add_links)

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
            self._commit([replace(fetches[0], outcome=unstorable(error))])

    def _commit(self, fetches: Sequence[Fetch]) -> None:
        self._phase.run(self._store, lambda _: Batch(fetches))


def unstorable(error: Exception) -> Outcome:
    return Outcome(State.FAILED, f"could not be stored: {describe(error)}", Retry.NEXT_RUN)


def lock_crawl(transaction: Transaction, batch: Batch) -> None:
    """Count the batch's pages on the crawl's row, which locks it until the commit."""
    if batch.results:
        stored = [each for each in batch.results if each.outcome.state is State.STORED]
        batch.last_cursor = transaction.crawl.count_pages(len(stored), sum(not each.is_first for each in stored))


def save_pages(transaction: Transaction, batch: Batch) -> None:
    """Write new and changed pages, mark removed ones as gone, and relabel the earlier pages with a new verdict."""
    pages = [
        NewPage(each.link.id, each.outcome.page, each.copy, each.unsettled_id or each.outcome.packed_body)
        for each in batch.results
        if each.outcome.page
    ]
    gone = [each.link.id for each in batch.results if each.is_gone]
    if pages or gone:
        transaction.pages.save(pages)
        transaction.pages.mark_gone(gone)
        transaction.pages.relabel(batch.relabelled)
