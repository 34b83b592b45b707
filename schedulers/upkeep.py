"""A worker's background work on the link store, which neither leasing nor committing waits for."""

import time
from typing import Protocol

from silkline.schedulers.cluster.heartbeat import HEARTBEAT_SECONDS, Heartbeat
from silkline.schedulers.grading.model_updater import ModelUpdater
from silkline.schedulers.progress_samples import ProgressSampler
from silkline.schedulers.standings import StandingsUpdater
from silkline.stores.store import Store

OUTBOX_LIMIT = 2000
"""Leasing pauses while this many pages are waiting for the search server."""

UNSETTLED_LIMIT = 1000
"""Leasing pauses while this many fetches are waiting to be settled, since they steer what is fetched next."""


class Settling(Protocol):
    """What upkeep uses of the settler."""

    is_behind: bool

    def settle(self) -> bool: ...

    def settle_all(self) -> None: ...


class Upkeep:
    """Settles, refits models, applies rankings, samples progress and removes dead workers. Every method blocks."""

    def __init__(
        self,
        store: Store,
        heartbeat: Heartbeat,
        settler: Settling | None,
        model_updater: ModelUpdater,
        standings_updater: StandingsUpdater,
    ) -> None:
        self.due_at = 0.0  # of `catch_up`, by time.monotonic()
        self._store = store
        self._heartbeat = heartbeat
        self._settler = settler
        self._model_updater = model_updater
        self._standings_updater = standings_updater
        self._sampler = ProgressSampler(store)
        self._backlog: str | None = None

    @property
    def backlog(self) -> str | None:
        """What leasing must wait for, if anything."""
        is_behind = self._settler and self._settler.is_behind and self._heartbeat.is_leader
        return "the pages to be settled" if is_behind else self._backlog

    def take_turn(self) -> bool:
        """Do what is due. Return True if that may have given leasing something new."""
        has_changed = False
        if time.monotonic() >= self.due_at:
            has_changed = self._store.with_retries(self._catch_up)
        if self._heartbeat.is_leader:
            self._store.with_retries(self._sampler.take_if_due)
            has_changed |= bool(self._settler and self._settler.settle())
        return has_changed

    def load_models(self) -> None:
        """Fit the classifier and load the link model, before any page is judged."""
        self._store.with_retries(lambda: self._model_updater.catch_up(len(self._heartbeat.worker_ids)))

    def settle_all(self) -> None:
        if self._settler:
            self._settler.settle_all()

    def finish(self) -> None:
        """Store what this worker has learnt, before it leaves."""
        self._store.with_retries(lambda: self._model_updater.sync_weights(len(self._heartbeat.worker_ids)))

    def _catch_up(self) -> bool:
        had_backlog, has_removed = self._backlog, self._heartbeat.remove_dead_workers()
        self._model_updater.catch_up(len(self._heartbeat.worker_ids))
        with self._store.read() if self._store.database.embedded else self._store.write(pipelined=True) as transaction:
            has_ranking = self._standings_updater.check_for_ranking(transaction) and self._heartbeat.is_leader
            if self._store.search and transaction.outbox.count_unsent(OUTBOX_LIMIT) >= OUTBOX_LIMIT:
                self._backlog = "the search server to catch up"
            else:
                is_behind = transaction.unsettled.count(UNSETTLED_LIMIT) >= UNSETTLED_LIMIT
                self._backlog = "the pages to be settled" if is_behind else None
        if has_ranking:
            self._standings_updater.catch_up()
        self.due_at = time.monotonic() + HEARTBEAT_SECONDS
        return has_removed or has_ranking or had_backlog != self._backlog
