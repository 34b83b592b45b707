"""Visit counts and reader demand for each page."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import BigInteger, Connection, select

from silkline.stores.statements import among, listed, pack, upsert
from silkline.stores.tables import audiences

_VISITS = select(audiences.c.link_id, audiences.c.visits).where(among(audiences.c.link_id, listed(BigInteger)))
_SAVE = upsert(audiences)


class AudienceRow(NamedTuple):
    """How many sessions viewed a page, and the demand computed from its visits and clicks."""

    link_id: int
    visits: int
    demand: float


class AudienceTable:
    """Reads and writes the `audiences` table, by link id."""

    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl

    def visits(self, link_ids: Iterable[int]) -> dict[int, int]:
        return dict(self._connection.execute(_VISITS, {"batch": pack(link_ids)}).all())

    def all(self) -> dict[int, AudienceRow]:
        statement = select(*(audiences.c[name] for name in AudienceRow._fields)).where(
            audiences.c.crawl_id == self._crawl
        )
        return {row.link_id: AudienceRow._make(row) for row in self._connection.execute(statement)}

    def save(self, rows: Sequence[AudienceRow]) -> None:
        self._connection.execute(_SAVE(self._connection), [{"crawl_id": self._crawl, **row._asdict()} for row in rows])
