"""Workers, and the leases that they hold."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import BigInteger, Connection, bindparam, delete, insert, select

from silkline.fetches import Lease
from silkline.stores.schema import leases, workers
from silkline.stores.statements import batch, pack, upsert

_tokens = batch(token=BigInteger)
_OF_CRAWL = leases.c.crawl_id == bindparam("crawl")
_ADD = insert(leases)
_REDEEM = delete(leases).where(leases.c.token.in_(select(_tokens.c.token))).returning(leases.c.token)
_ANY = select(leases.c.token).where(_OF_CRAWL).limit(1)
_BEAT = upsert(workers)


class WorkerRow(NamedTuple):
    id: int
    machine: str
    pid: int
    process_start: float
    heartbeat_at: float


class HeldLease(NamedTuple):
    token: int
    site: str
    link_id: int | None
    delay: float


class LeaseTable:
    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl

    def add(self, worker: int, granted: Sequence[Lease]) -> None:
        owner = {"crawl_id": self._crawl, "worker_id": worker}
        held = (HeldLease(each.token, each.site, each.link.id if each.link else None, each.delay) for each in granted)
        if granted:
            self._connection.execute(_ADD, [owner | lease._asdict() for lease in held])

    def redeem(self, tokens: Iterable[int]) -> set[int]:
        """End these leases. Gives those that still stood: any other was taken from its worker."""
        return set(self._connection.execute(_REDEEM, {"batch": pack([token] for token in tokens)}).scalars().all())

    def held_by(self, worker: int) -> list[HeldLease]:
        statement = select(*(leases.c[name] for name in HeldLease._fields)).where(leases.c.worker_id == worker)
        return [HeldLease(*row) for row in self._connection.execute(statement)]

    def any_out(self) -> bool:
        return self._connection.execute(_ANY, {"crawl": self._crawl}).first() is not None

    def beat(self, worker: WorkerRow) -> None:
        self._connection.execute(_BEAT(self._connection), {"crawl_id": self._crawl, **worker._asdict()})

    def workers(self) -> list[WorkerRow]:
        statement = select(*(workers.c[name] for name in WorkerRow._fields)).where(workers.c.crawl_id == self._crawl)
        return [WorkerRow(*row) for row in self._connection.execute(statement)]

    def remove_worker(self, worker: int) -> None:
        self._connection.execute(delete(workers).where(workers.c.id == worker))
