"""A worker's sign of life, and its look at the others."""

import time
from collections.abc import Set

from silkline.errors import SilklineError
from silkline.model.fetches import SILENT_SECONDS
from silkline.schedulers.cluster import liveness
from silkline.stores.crawl_row import ConfigDigests
from silkline.stores.lease_table import WorkerRow
from silkline.stores.store import Store

HEARTBEAT_SECONDS = 1.0
_LONG_GAP = 5.0


class Heartbeat:
    def __init__(self, store: Store, me: WorkerRow, config_digests: ConfigDigests) -> None:
        self._store = store
        self._me = me
        self._config_digests = config_digests
        self._last = time.monotonic()
        self._excusing_until = 0.0
        self.due_at = 0.0

    def beat(self, held: Set[int], fetches: int) -> list[WorkerRow]:
        """Gives the living workers of every crawl. `held` are the tokens of this worker's leases."""
        with self._store.write() as transaction:
            workers, now = transaction.leases.all_workers(), transaction.now
            was_removed = all(worker.id != self._me.id for worker in workers)
            if was_removed and transaction.crawl.config_digests() != self._config_digests:
                raise SilklineError("This worker was away, and the crawl has gone on with an edited crawl file.")
            transaction.leases.save_heartbeat(self._me._replace(heartbeat_at=now, fetches=fetches))
            # A commit can succeed just as its connection breaks, and leave leases that nobody was told of.
            strays = [lease for lease in transaction.leases.held_by(self._me.id) if lease.token not in held]
            liveness.take_back(transaction, strays + transaction.leases.orphans(), died=False)
        if time.monotonic() - self._last > _LONG_GAP:  # the database was away: the others could not beat either
            self._excusing_until = time.monotonic() + SILENT_SECONDS
        excuse = time.monotonic() < self._excusing_until
        others = (worker for worker in workers if worker.id != self._me.id)
        dead = [worker for worker in others if not liveness.is_alive(worker, now, excuse_silence=excuse)]
        for crawl in {worker.crawl_id for worker in dead}:  # another crawl's too, as it may hold a site's connections
            with Store(self._store.database, crawl).write() as transaction:
                liveness.remove_dead_workers(transaction, excuse_silence=excuse)
        self._last = time.monotonic()
        self.due_at = self._last + HEARTBEAT_SECONDS
        return [worker for worker in workers if worker not in dead]
