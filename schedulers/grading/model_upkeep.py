"""Keeping a worker's models in step with the store. Fitting is slow, so it happens between transactions."""

import time
from collections.abc import Sequence

from silkline.model.fetches import Fetch
from silkline.schedulers.grading.learning import LinkLearner
from silkline.stores.store import Store

_SHARE_EVERY = 5.0


class ModelUpkeep:
    def __init__(self, store: Store, learner: LinkLearner) -> None:
        self._store = store
        self._learner = learner
        self._share_at = 0.0

    def prepare_for(self, fetches: Sequence[Fetch]) -> None:
        """A seed's own links are graded by what it has taught."""
        if judge := self._learner.judge:
            pages = [
                (f.lease.link, f.outcome.page, f.outcome.reading) for f in fetches if f.lease.link and f.outcome.page
            ]
            if examples := judge.examples_among(pages):
                with self._store.write() as transaction:
                    judge.keep(transaction, examples)
            if judge.calls_for_refit:
                self._refit()

    def catch_up(self, workers: int) -> None:
        """With corrections, and with what other workers have learnt."""
        if judge := self._learner.judge:
            with self._store.read() as transaction:
                is_behind = judge.is_behind(transaction)
            if is_behind:
                self._refit()
            if time.monotonic() >= self._share_at:
                self.share(workers)

    def share(self, workers: int) -> None:
        if self._learner.judge:
            with self._store.write() as transaction:
                self._learner.share(transaction, workers)
            self._share_at = time.monotonic() + _SHARE_EVERY

    def _refit(self) -> None:
        assert self._learner.judge
        with self._store.read() as transaction:
            version, examples = transaction.examples.version(), transaction.examples.all()
        if surplus := self._learner.judge.fit(version, examples):
            with self._store.write() as transaction:
                transaction.examples.drop_from_sample(surplus)
