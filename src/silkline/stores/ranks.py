"""The scores of link analysis."""

from collections.abc import Iterable

from sqlalchemy import BigInteger, Connection, select

from silkline.stores.schema import ranks
from silkline.stores.statements import among, listed, pack

_STANDINGS = select(ranks.c.link_id, ranks.c.standing).where(among(ranks.c.link_id, listed(BigInteger)))


class RankTable:
    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl

    def standings(self, link_ids: Iterable[int]) -> dict[int, float]:
        """1 is an ordinary page's. Links that were not there at the last ranking are left out."""
        return dict(self._connection.execute(_STANDINGS, {"batch": pack(link_ids)}).all())
