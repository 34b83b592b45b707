"""Workers, and the leases that they hold."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import BigInteger, Connection, bindparam, delete, exists, func, insert, select

from silkline.model.fetches import Lease
from silkline.stores.statements import among, batch, pack, upsert
from silkline.stores.tables import leases, workers


class WorkerRow(NamedTuple):
    id: int
    crawl_id: int
    machine: str
    pid: int
    process_start: float
    capacity: int  # the most leases that it holds at once
    heartbeat_at: float = 0.0
    fetches: int = 0  # since it joined
    load: int = 0  # the leases that it holds; counted, not stored


class HeldLease(NamedTuple):
    token: int
    site: str
    link_id: int | None
    delay: float


_tokens = batch(token=BigInteger)
_ADD = insert(leases)
_REDEEM = delete(leases).where(among(leases.c.token, select(_tokens.c.token))).returning(leases.c.token)
_COUNT = select(func.count()).where(leases.c.crawl_id == bindparam("crawl"))
_HELD = select(*(leases.c[name] for name in HeldLease._fields)).where(leases.c.worker_id == bindparam("worker"))
_ORPHANS = select(*_HELD.selected_columns).where(
    leases.c.crawl_id == bindparam("crawl"), ~exists().where(workers.c.id == leases.c.worker_id)
)
_LOAD = select(func.count()).where(leases.c.crawl_id == workers.c.crawl_id, leases.c.worker_id == workers.c.id)
_WORKERS = select(*(workers.c[name] for name in WorkerRow._fields[:-1]), _LOAD.scalar_subquery()).order_by(workers.c.id)
_BEAT = upsert(workers)


class LeaseTable:
    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl

    def add(self, worker: int, granted: Sequence[Lease]) -> None:
        owner = {"crawl_id": self._crawl, "worker_id": worker}
        held = (HeldLease(each.token, each.site, each.link.id if each.link else None, each.delay) for each in granted)
        if granted:
            self._connection.execute(_ADD, [owner | lease._asdict() for lease in held])

    def release(self, tokens: Iterable[int]) -> set[int]:
        """End these leases. Gives those that still stood: any other was taken from its worker."""
        return set(self._connection.execute(_REDEEM, {"batch": pack([token] for token in tokens)}).scalars().all())

    def held_by(self, worker: int) -> list[HeldLease]:
        held = self._connection.execute(_HELD.where(leases.c.crawl_id == self._crawl), {"worker": worker})
        return list(map(HeldLease._make, held))

    def orphans(self) -> list[HeldLease]:
        """Taken by a worker that had been removed, as one that wakes from a freeze can."""
        return list(map(HeldLease._make, self._connection.execute(_ORPHANS, {"crawl": self._crawl})))

    def count(self) -> int:
        return self._connection.execute(_COUNT, {"crawl": self._crawl}).scalar_one()

    def beat(self, worker: WorkerRow) -> None:
        columns = worker._asdict()
        del columns["load"]
        self._connection.execute(_BEAT(self._connection), columns)

    def all_workers(self) -> list[WorkerRow]:
        """Of every crawl in the database."""
        return list(map(WorkerRow._make, self._connection.execute(_WORKERS)))

    def workers(self) -> list[WorkerRow]:
        return [worker for worker in self.all_workers() if worker.crawl_id == self._crawl]

    def remove_worker(self, worker: int) -> None:
        self._connection.execute(delete(workers).where(workers.c.id == worker))
