"""The fetches that are committed and wait to be settled. Only PostgreSQL has any."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import BigInteger, Connection, bindparam, delete, func, insert, select

from silkline.stores.statements import among, listed, pack
from silkline.stores.tables import unsettled

_ADD = insert(unsettled).inline()
_OF_CRAWL = unsettled.c.crawl_id == bindparam("crawl")
_IDS = select(unsettled.c.id).where(_OF_CRAWL).order_by(unsettled.c.id).limit(bindparam("count"))
_COUNT = select(func.count()).select_from(_IDS.subquery())
_HAS_ID = among(unsettled.c.id, listed(BigInteger))
_sized = _IDS.add_columns(
    unsettled.c.link_id,
    unsettled.c.result,
    (func.sum(func.length(unsettled.c.result)).over(order_by=unsettled.c.id) - func.length(unsettled.c.result)).label(
        "bytes_before"
    ),
).subquery()
_OLDEST = select(_sized.c.id, _sized.c.link_id, _sized.c.result).where(_sized.c.bytes_before < bindparam("max_bytes"))
_OLDEST = _OLDEST.order_by(_sized.c.id)
_COUNT_LEFT = select(func.count()).where(_HAS_ID)
_REMOVE = delete(unsettled).where(_HAS_ID)


class UnsettledRow(NamedTuple):
    """A committed fetch, without its page's body."""

    id: int
    link_id: int
    result: bytes


class UnsettledTable:
    """Reads and writes the `unsettled` table."""

    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl

    def add(self, results: Sequence[tuple[int, bytes, bytes | None]]) -> None:
        """Store fetches, each given as (link id, packed result, compressed body)."""
        if rows := [{"link_id": link_id, "result": result, "body": body} for link_id, result, body in results]:
            self._connection.execute(_ADD, [{"crawl_id": self._crawl, **row} for row in rows])

    def oldest(self, count: int, max_bytes: int) -> list[UnsettledRow]:
        """Return up to `count` rows, and stop after the one that reaches `max_bytes`."""
        rows = self._connection.execute(_OLDEST, {"crawl": self._crawl, "count": count, "max_bytes": max_bytes})
        return list(map(UnsettledRow._make, rows))

    def count(self, limit: int | None = None) -> int:
        if self._connection.dialect.name == "sqlite":
            return 0
        return self._connection.execute(_COUNT, {"crawl": self._crawl, "count": limit}).scalar_one()

    def last_id(self) -> int:
        statement = select(func.max(unsettled.c.id)).where(_OF_CRAWL)
        return self._connection.execute(statement, {"crawl": self._crawl}).scalar() or 0

    def has_link(self, link_id: int) -> bool:
        statement = select(unsettled.c.id).where(_OF_CRAWL, unsettled.c.link_id == link_id)
        return self._connection.execute(statement, {"crawl": self._crawl}).first() is not None

    def has_all(self, ids: Sequence[int]) -> bool:
        return self._connection.execute(_COUNT_LEFT, {"batch": pack(ids)}).scalar_one() == len(ids)

    def remove(self, ids: Sequence[int]) -> None:
        self._connection.execute(_REMOVE, {"batch": pack(ids)})
