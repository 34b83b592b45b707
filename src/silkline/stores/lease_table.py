"""Workers, and the leases that they hold."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import BigInteger, Connection, bindparam, delete, exists, func, insert, select, update

from silkline.model.fetches import Lease
from silkline.stores.statements import among, batch, pack, upsert
from silkline.stores.tables import leases, workers


class WorkerRow(NamedTuple):
    """A worker process that has joined a crawl."""

    id: int
    crawl_id: int
    machine: str
    pid: int
    process_start: float
    capacity: int  # the maximum number of concurrent leases
    heartbeat_at: float = 0.0
    fetches: int = 0  # since the worker joined
    load: int = 0  # the number of leases whose connections are in use; computed, not stored


class HeldLease(NamedTuple):
    """A lease as it is stored. `link_id` is None for robots.txt, and for a direct download."""

    token: int
    site: str
    link_id: int | None
    delay: float
    released_at: float | None = None


_tokens = batch(token=BigInteger)
_ADD = insert(leases)
_HAS_TOKEN = among(leases.c.token, select(_tokens.c.token))
_REMOVE = delete(leases).where(_HAS_TOKEN)
_RELEASE = _REMOVE.returning(leases.c.token)
_RELEASE_CONNECTIONS = update(leases).where(_HAS_TOKEN).values(released_at=bindparam("now")).returning(leases.c.token)
_COUNT = select(func.count()).where(leases.c.crawl_id == bindparam("crawl"))
_HELD = select(*(leases.c[name] for name in HeldLease._fields)).where(leases.c.worker_id == bindparam("worker"))
_IS_ORPHANED = ~exists().where(workers.c.id == leases.c.worker_id)
_HELD_OR_ORPHANED = select(*_HELD.selected_columns, leases.c.worker_id != bindparam("worker")).where(
    leases.c.crawl_id == bindparam("crawl"), (leases.c.worker_id == bindparam("worker")) | _IS_ORPHANED
)
_LOAD = select(func.count()).where(leases.c.crawl_id == workers.c.crawl_id, leases.c.worker_id == workers.c.id)
_LOAD = _LOAD.where(leases.c.released_at.is_(None))
_WORKERS = select(*(workers.c[name] for name in WorkerRow._fields[:-1]), _LOAD.scalar_subquery()).order_by(workers.c.id)
_SAVE_WORKER = upsert(workers)


class LeaseTable:
    """Reads and writes the `leases` and `workers` tables."""

    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl

    def add(self, worker: int, granted: Sequence[Lease]) -> None:
        owner = {"crawl_id": self._crawl, "worker_id": worker}
        held = (HeldLease(each.token, each.site, each.link.id if each.link else None, each.delay) for each in granted)
        if granted:
            self._connection.execute(_ADD, [owner | lease._asdict() for lease in held])

    def release(self, tokens: Iterable[int]) -> set[int]:
        """Delete these leases, and return the tokens that were still valid. The others had been revoked."""
        return set(self._connection.execute(_RELEASE, {"batch": pack([token] for token in tokens)}).scalars().all())

    def release_connections(self, tokens: Sequence[int], now: float) -> set[int]:
        """Stop counting these leases against their sites' connections. Return the tokens that were still valid."""
        params = {"batch": pack([each] for each in tokens), "now": now}
        return set(self._connection.execute(_RELEASE_CONNECTIONS, params).scalars().all()) if tokens else set()

    def remove(self, tokens: Sequence[int]) -> None:
        """Like `release`, where it does not matter which were still valid."""
        if tokens:
            self._connection.execute(_REMOVE, {"batch": pack([each] for each in tokens)})

    def held_by(self, worker: int) -> list[HeldLease]:
        held = self._connection.execute(_HELD.where(leases.c.crawl_id == self._crawl), {"worker": worker})
        return list(map(HeldLease._make, held))

    def held_by_or_orphaned(self, worker: int) -> list[tuple[HeldLease, bool]]:
        """Return a worker's leases, and those that have no worker row, each with whether it is one of the latter.

        A frozen worker can be removed, and then wake up and take such leases.
        """
        rows = self._connection.execute(_HELD_OR_ORPHANED, {"crawl": self._crawl, "worker": worker})
        return [(HeldLease._make(row[:-1]), bool(row[-1])) for row in rows]

    def count(self) -> int:
        return self._connection.execute(_COUNT, {"crawl": self._crawl}).scalar_one()

    def save_heartbeat(self, worker: WorkerRow) -> None:
        """Insert or update a worker's row."""
        columns = worker._asdict()
        del columns["load"]
        self._connection.execute(_SAVE_WORKER(self._connection), columns)

    def all_workers(self) -> list[WorkerRow]:
        """Return the workers of every crawl in the database."""
        return list(map(WorkerRow._make, self._connection.execute(_WORKERS)))

    def workers(self) -> list[WorkerRow]:
        """Return the workers of this crawl."""
        return [worker for worker in self.all_workers() if worker.crawl_id == self._crawl]

    def remove_worker(self, worker: int) -> None:
        self._connection.execute(delete(workers).where(workers.c.id == worker))
