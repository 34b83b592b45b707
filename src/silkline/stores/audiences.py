"""How much each page is read, and what people search for."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, Connection, func, select

from silkline.stores.schema import audiences, clicks, queries
from silkline.stores.statements import among, listed, pack, upsert

_VISITS = select(audiences.c.link_id, audiences.c.visits).where(among(audiences.c.link_id, listed(BigInteger)))
_SAVE = upsert(audiences)


class Audience(NamedTuple):
    link_id: int
    visits: int  # sessions that saw the page
    demand: float


class AudienceTable:
    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl

    def visits(self, link_ids: Iterable[int]) -> dict[int, int]:
        return dict(self._connection.execute(_VISITS, {"batch": pack(link_ids)}).all())

    def everyone(self) -> dict[int, Audience]:
        statement = select(*(audiences.c[name] for name in Audience._fields)).where(audiences.c.crawl_id == self._crawl)
        return {row.link_id: Audience._make(row) for row in self._connection.execute(statement)}

    def save(self, rows: Sequence[Audience]) -> None:
        self._connection.execute(_SAVE(self._connection), [{"crawl_id": self._crawl, **row._asdict()} for row in rows])

    def clicks(self) -> dict[int, int]:
        """On the search page, by link id."""
        statement = select(clicks.c.link_id, func.count()).where(clicks.c.crawl_id == self._crawl)
        return dict(self._connection.execute(statement.group_by(clicks.c.link_id)).all())

    def searches(self) -> Iterable[Any]:
        """Each query, how often it was asked, and the hits that it had last. The latest comes last."""
        times = func.count().over(partition_by=queries.c.query).label("times")
        place = func.row_number().over(partition_by=queries.c.query, order_by=queries.c.at.desc()).label("place")
        asked = select(queries, times, place).where(queries.c.crawl_id == self._crawl).subquery()
        latest = select(asked.c.query, asked.c.times, asked.c.hits).where(asked.c.place == 1).order_by(asked.c.at)
        return self._connection.execute(latest)

    def clicks_by_query(self) -> dict[str, int]:
        statement = select(clicks.c.query, func.count()).where(clicks.c.crawl_id == self._crawl)
        return dict(self._connection.execute(statement.group_by(clicks.c.query)).all())
