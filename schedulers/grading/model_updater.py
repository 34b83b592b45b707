"""Keeps a worker's classifier and link model in sync with the store."""

import time
from collections.abc import Iterable

from silkline.model.fetches import Outcome
from silkline.model.links import Link
from silkline.schedulers.grading.learning import LinkLearner
from silkline.stores.store import Store

_SYNC_INTERVAL_SECONDS = 5.0


class ModelUpdater:
    """Refits the classifier and merges the link model's weights. Fitting is slow, so it runs between transactions."""

    def __init__(self, store: Store, learner: LinkLearner) -> None:
        self._store = store
        self._learner = learner
        self._sync_at = 0.0

    def prepare_for(self, fetched: Iterable[tuple[Link | None, Outcome]]) -> None:
        """Store the topic examples among these fetches, and refit if due.

        Call this before settling the fetches, so that a seed's links are graded by a model that has seen the seed.
        """
        if judge := self._learner.judge:
            pages = [(link, outcome.page, outcome.reading) for link, outcome in fetched if link and outcome.page]
            if examples := judge.examples_among(pages):
                with self._store.write() as transaction:
                    judge.save_examples(transaction, examples)
            if judge.needs_refit:
                if not self._store.database.embedded:  # other workers settle nothing, so their samples never grow
                    with self._store.write() as transaction:
                        transaction.examples.announce_change()
                self._refit()

    def catch_up(self, workers: int) -> None:
        """Refit after new corrections, and periodically sync the link model with other workers."""
        if judge := self._learner.judge:
            with self._store.read() as transaction:
                has_new_corrections = judge.has_new_corrections(transaction)
            if has_new_corrections:
                self._refit()
            if time.monotonic() >= self._sync_at:
                self.sync_weights(workers)

    def sync_weights(self, workers: int) -> None:
        """Merge this worker's link model with the stored one. On PostgreSQL only the worker that settles learns."""
        if self._learner.judge:
            with self._store.write() as transaction:
                self._learner.sync_weights(transaction, workers if self._store.database.embedded else 1)
            self._sync_at = time.monotonic() + _SYNC_INTERVAL_SECONDS

    def _refit(self) -> None:
        assert self._learner.judge
        with self._store.read() as transaction:
            version, examples = transaction.examples.version(), transaction.examples.all()
        if surplus := self._learner.judge.fit(version, examples):
            with self._store.write() as transaction:
                transaction.examples.drop_from_sample(surplus)
