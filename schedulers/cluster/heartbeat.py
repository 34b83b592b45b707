"""Writes a worker's heartbeat, and finds out which other workers are alive."""

import time

from silkline.errors import SilklineError
from silkline.model.fetches import SILENT_SECONDS
from silkline.schedulers.cluster import liveness
from silkline.stores.crawl_row import ConfigDigests
from silkline.stores.lease_table import WorkerRow
from silkline.stores.store import Store

HEARTBEAT_SECONDS = 1.0
_OUTAGE_GAP_SECONDS = 5.0


class Heartbeat:
    """Shows the other workers that this one is alive. It has a thread of its own, and locks only this worker's row."""

    def __init__(self, store: Store, me: WorkerRow) -> None:
        self.config_digests: ConfigDigests | None = None  # as this worker joined
        self.fetches = 0
        self.alive: list[WorkerRow] = [me]  # of every crawl in the database; a new list at each beat
        self._dead: list[WorkerRow] = []
        self._store = store
        self._me = me
        self._last = time.monotonic()
        self._grace_until = 0.0

    @property
    def worker_ids(self) -> set[int]:
        """The ids of this crawl's live workers."""
        return {self._me.id, *(worker.id for worker in self.alive if worker.crawl_id == self._me.crawl_id)}

    @property
    def is_leader(self) -> bool:
        """Whether this worker does the work that one is enough for. Two may believe so for a moment."""
        return self._me.id == min(self.worker_ids)

    def beat(self) -> None:
        with self._store.write(pipelined=True) as transaction:
            workers, now = transaction.leases.all_workers(), transaction.now
            was_removed = all(worker.id != self._me.id for worker in workers)
            if was_removed and transaction.crawl.config_digests() != self.config_digests:
                raise SilklineError("This worker was away, and the crawl has gone on with an edited crawl file.")
            beat_at = time.monotonic()
            heartbeat_at = now + transaction.elapsed  # an outage may have held up the query
            transaction.leases.save_heartbeat(self._me._replace(heartbeat_at=heartbeat_at, fetches=self.fetches))
        if time.monotonic() - self._last > _OUTAGE_GAP_SECONDS:  # a database outage stops the others' heartbeats too
            self._grace_until = time.monotonic() + SILENT_SECONDS
        others = (worker for worker in workers if worker.id != self._me.id)
        self._dead = [each for each in others if not liveness.is_alive(each, now, ignore_heartbeat=self._is_in_grace)]
        if self._dead:
            self._store.database.end_stalled_transactions()
        self.alive = [worker for worker in workers if worker not in self._dead]
        self._last = beat_at

    def beat_if_overdue(self) -> None:
        """Rejoin after an outage or a freeze, since the others take back the leases of a worker that has no row."""
        if time.monotonic() - self._last > SILENT_SECONDS / 2:
            self.beat()

    def remove_dead_workers(self) -> bool:
        """Reclaim the leases of the workers that the last beat found dead. Return True if there were any.

        This waits for locks, so it is not for the heartbeat's thread.
        """
        dead = self._dead
        for crawl in {worker.crawl_id for worker in dead}:  # other crawls' too: they may hold a site's connections
            with Store(self._store.database, crawl).write() as transaction:
                liveness.remove_dead_workers(transaction, ignore_heartbeat=self._is_in_grace)
        return bool(dead)

    @property
    def _is_in_grace(self) -> bool:
        return time.monotonic() < self._grace_until
