"""Visitors' ratings of pages. They go by the URL's key, so a rating waits for a page that is not stored yet."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from sqlalchemy import Connection, delete, select

from silkline.stores.statements import upsert
from silkline.stores.tables import ratings

_ROWS_AT_ONCE = 10_000
_SAVE = upsert(ratings)


class Rating(NamedTuple):
    visitor: int
    key: int
    value: float


class RatingTable:
    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl

    def save(self, given: Iterable[Rating]) -> None:
        """Each takes the place of its visitor's earlier rating of the page."""
        rows = ({"crawl_id": self._crawl, **rating._asdict()} for rating in given)
        while some := list(islice(rows, _ROWS_AT_ONCE)):
            self._connection.execute(_SAVE(self._connection), some)

    def clear(self) -> None:
        self._connection.execute(delete(ratings).where(ratings.c.crawl_id == self._crawl))

    def all(self) -> Iterator[Rating]:
        statement = select(ratings.c.visitor, ratings.c.key, ratings.c.value).where(ratings.c.crawl_id == self._crawl)
        return map(Rating._make, self._connection.execute(statement, execution_options={"yield_per": _ROWS_AT_ONCE}))
