"""What people have searched for, and which results they have opened."""

from collections.abc import Iterable

from sqlalchemy import BigInteger, Connection, func, insert, select

from silkline.stores.schema import clicks, queries
from silkline.stores.statements import among, listed, pack

_COUNTS = select(clicks.c.link_id, func.count()).where(among(clicks.c.link_id, listed(BigInteger)))
_COUNTS = _COUNTS.group_by(clicks.c.link_id)


class ClickLog:
    def __init__(self, connection: Connection, crawl: int, now: float) -> None:
        self._connection = connection
        self._stamp = {"crawl_id": crawl, "at": now}

    def add_query(self, query: str, hits: int) -> None:
        self._connection.execute(insert(queries), {**self._stamp, "query": query, "hits": hits})

    def add_click(self, query: str, link_id: int, position: int) -> None:
        """The first result has position 1."""
        row = {**self._stamp, "query": query, "link_id": link_id, "position": position}
        self._connection.execute(insert(clicks), row)

    def counts(self, link_ids: Iterable[int]) -> dict[int, int]:
        return dict(self._connection.execute(_COUNTS, {"batch": pack(link_ids)}).all())
