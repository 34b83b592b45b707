"""The changes to sites that wait to be applied. Only PostgreSQL has any."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from sqlalchemy import BigInteger, Connection, Double, Integer, Text, bindparam, cast, delete, func, insert, select

from silkline.model.partition import site_bucket
from silkline.model.site_deltas import SiteDelta
from silkline.stores.statements import among, batch, listed, pack
from silkline.stores.tables import queues, site_deltas

_OF_CRAWL = site_deltas.c.crawl_id == bindparam("crawl")
_rows = batch(site=Text, bucket=Integer, due_at=Double, delta=Text)
_ADD = insert(site_deltas).from_select(["crawl_id", *_rows.c.keys()], select(bindparam("crawl", type_=Integer), _rows))
_REMOVE = delete(site_deltas).where(among(site_deltas.c.id, listed(BigInteger)))

DELTAS_OF_QUEUE = (
    select(func.aggregate_strings(cast(site_deltas.c.id, Text) + " " + site_deltas.c.delta, "\n"))
    .where(site_deltas.c.crawl_id == queues.c.crawl_id, site_deltas.c.site == queues.c.site)
    .scalar_subquery()
)
"""A column for a query of `queues`, which `parse_deltas` reads."""

DUE_SITES = (
    select(site_deltas.c.site)
    .where(_OF_CRAWL, site_deltas.c.due_at <= bindparam("deltas_due_by"))
    .order_by(site_deltas.c.due_at)
    .limit(200)
)


def parse_deltas(column: str | None) -> list[tuple[int, SiteDelta]]:
    """Return the deltas in a `DELTAS_OF_QUEUE` column with their ids, oldest first."""
    lines = (line.partition(" ") for line in column.split("\n")) if column else ()
    return sorted(((int(id), json.loads(delta)) for id, _, delta in lines), key=lambda each: each[0])


class SiteDeltaTable:
    """Reads and writes the `site_deltas` table."""

    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl

    def add(self, deltas: Mapping[str, tuple[float, SiteDelta]]) -> None:
        """Store a delta for each of these sites, with the time by which it is to be applied."""
        if rows := [(key, site_bucket(key), due_at, json.dumps(delta)) for key, (due_at, delta) in deltas.items()]:
            self._connection.execute(_ADD, {"crawl": self._crawl, "batch": pack(rows)})

    def remove(self, ids: Sequence[int]) -> None:
        if ids:
            self._connection.execute(_REMOVE, {"batch": pack(ids)})

    def sites(self, limit: int | None = None) -> Iterable[str]:
        """Return the keys of the sites that have deltas."""
        statement = select(site_deltas.c.site).where(_OF_CRAWL).limit(limit)
        return set(self._connection.execute(statement, {"crawl": self._crawl}).scalars())

    def count_changes(self) -> Counter[str]:
        """Return how much the deltas add to the crawl's count of links in each state."""
        total: Counter[str] = Counter()
        for delta in self._all():
            total.update(delta.get("counts", {}))
        return total

    def _all(self) -> Iterator[SiteDelta]:
        rows = self._connection.execute(select(site_deltas.c.delta).where(_OF_CRAWL), {"crawl": self._crawl})
        return map(json.loads, rows.scalars())
