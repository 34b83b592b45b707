"""Writes a worker's heartbeat, and removes workers that have died."""

import time
from collections.abc import Set

from silkline.errors import SilklineError
from silkline.model.fetches import SILENT_SECONDS
from silkline.schedulers.cluster import liveness
from silkline.stores.crawl_row import ConfigDigests
from silkline.stores.lease_table import WorkerRow
from silkline.stores.store import Store

HEARTBEAT_SECONDS = 1.0
_OUTAGE_GAP_SECONDS = 5.0


class Heartbeat:
    """Shows the other workers that this one is alive, and reclaims the leases of those that are not."""

    def __init__(self, store: Store, me: WorkerRow, config_digests: ConfigDigests) -> None:
        self._store = store
        self._me = me
        self._config_digests = config_digests
        self._last = time.monotonic()
        self._grace_until = 0.0
        self.due_at = 0.0

    def beat(self, held: Set[int], fetches: int) -> list[WorkerRow]:
        """Write a heartbeat, and return the live workers of every crawl. `held` are this worker's lease tokens."""
        with self._store.write() as transaction:
            workers, now = transaction.leases.all_workers(), transaction.now
            was_removed = all(worker.id != self._me.id for worker in workers)
            if was_removed and transaction.crawl.config_digests() != self._config_digests:
                raise SilklineError("This worker was away, and the crawl has gone on with an edited crawl file.")
            transaction.leases.save_heartbeat(self._me._replace(heartbeat_at=now, fetches=fetches))
            # A commit can succeed just as its connection breaks, leaving leases that this worker never received.
            strays = [lease for lease in transaction.leases.held_by(self._me.id) if lease.token not in held]
            liveness.reclaim_leases(transaction, strays + transaction.leases.orphans(), died=False)
        if time.monotonic() - self._last > _OUTAGE_GAP_SECONDS:  # a database outage stops the others' heartbeats too
            self._grace_until = time.monotonic() + SILENT_SECONDS
        in_grace = time.monotonic() < self._grace_until
        others = (worker for worker in workers if worker.id != self._me.id)
        dead = [worker for worker in others if not liveness.is_alive(worker, now, ignore_heartbeat=in_grace)]
        for crawl in {worker.crawl_id for worker in dead}:  # other crawls' too: they may hold a site's connections
            with Store(self._store.database, crawl).write() as transaction:
                liveness.remove_dead_workers(transaction, ignore_heartbeat=in_grace)
        self._last = time.monotonic()
        self.due_at = self._last + HEARTBEAT_SECONDS
        return [worker for worker in workers if worker not in dead]
