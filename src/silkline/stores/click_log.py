"""The log of search queries, and of clicks on their results."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import BigInteger, Connection, func, insert, select

from silkline.stores.statements import among, listed, pack
from silkline.stores.tables import clicks, queries

_COUNTS = select(clicks.c.link_id, func.count()).where(among(clicks.c.link_id, listed(BigInteger)))
_COUNTS = _COUNTS.group_by(clicks.c.link_id)


class ClickLog:
    """Reads and appends to the `queries` and `clicks` tables."""

    def __init__(self, connection: Connection, crawl: int, now: float) -> None:
        self._connection = connection
        self._crawl = crawl
        self._common_columns = {"crawl_id": crawl, "at": now}

    def add_query(self, query: str, hits: int) -> None:
        self._connection.execute(insert(queries), {**self._common_columns, "query": query, "hits": hits})

    def add_click(self, query: str, link_id: int, position: int) -> None:
        """Log a click on a search result. The first result has position 1."""
        row = {**self._common_columns, "query": query, "link_id": link_id, "position": position}
        self._connection.execute(insert(clicks), row)

    def counts(self, link_ids: Iterable[int]) -> dict[int, int]:
        """Count the clicks on each of these links."""
        return dict(self._connection.execute(_COUNTS, {"batch": pack(link_ids)}).all())

    def counts_by_link(self) -> dict[int, int]:
        """Count the clicks on every link of the crawl, by link id."""
        statement = select(clicks.c.link_id, func.count()).where(clicks.c.crawl_id == self._crawl)
        return dict(self._connection.execute(statement.group_by(clicks.c.link_id)).all())

    def searches(self) -> Iterable[Any]:
        """Return (query, times searched, latest number of hits) for each query, the most recent last."""
        times = func.count().over(partition_by=queries.c.query).label("times")
        recency = func.row_number().over(partition_by=queries.c.query, order_by=queries.c.at.desc()).label("recency")
        searched = select(queries, times, recency).where(queries.c.crawl_id == self._crawl).subquery()
        latest = (
            select(searched.c.query, searched.c.times, searched.c.hits)
            .where(searched.c.recency == 1)
            .order_by(searched.c.at)
        )
        return self._connection.execute(latest)

    def counts_by_query(self) -> dict[str, int]:
        """Count the clicks that followed each query."""
        statement = select(clicks.c.query, func.count()).where(clicks.c.crawl_id == self._crawl)
        return dict(self._connection.execute(statement.group_by(clicks.c.query)).all())
