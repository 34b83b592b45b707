"""What people have searched for, and which results they have opened."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import BigInteger, Connection, func, insert, select

from silkline.stores.statements import among, listed, pack
from silkline.stores.tables import clicks, queries

_COUNTS = select(clicks.c.link_id, func.count()).where(among(clicks.c.link_id, listed(BigInteger)))
_COUNTS = _COUNTS.group_by(clicks.c.link_id)


class ClickLog:
    def __init__(self, connection: Connection, crawl: int, now: float) -> None:
        self._connection = connection
        self._crawl = crawl
        self._stamp = {"crawl_id": crawl, "at": now}

    def add_query(self, query: str, hits: int) -> None:
        self._connection.execute(insert(queries), {**self._stamp, "query": query, "hits": hits})

    def add_click(self, query: str, link_id: int, position: int) -> None:
        """The first result has position 1."""
        row = {**self._stamp, "query": query, "link_id": link_id, "position": position}
        self._connection.execute(insert(clicks), row)

    def counts(self, link_ids: Iterable[int]) -> dict[int, int]:
        return dict(self._connection.execute(_COUNTS, {"batch": pack(link_ids)}).all())

    def by_link(self) -> dict[int, int]:
        statement = select(clicks.c.link_id, func.count()).where(clicks.c.crawl_id == self._crawl)
        return dict(self._connection.execute(statement.group_by(clicks.c.link_id)).all())

    def searches(self) -> Iterable[Any]:
        """Each query, how often it was asked, and the hits that it had last. The latest comes last."""
        times = func.count().over(partition_by=queries.c.query).label("times")
        place = func.row_number().over(partition_by=queries.c.query, order_by=queries.c.at.desc()).label("place")
        asked = select(queries, times, place).where(queries.c.crawl_id == self._crawl).subquery()
        latest = select(asked.c.query, asked.c.times, asked.c.hits).where(asked.c.place == 1).order_by(asked.c.at)
        return self._connection.execute(latest)

    def by_query(self) -> dict[str, int]:
        statement = select(clicks.c.query, func.count()).where(clicks.c.crawl_id == self._crawl)
        return dict(self._connection.execute(statement.group_by(clicks.c.query)).all())
