"""Visitors' ratings of pages."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from sqlalchemy import Connection, delete, select

from silkline.stores.statements import upsert
from silkline.stores.tables import ratings

_ROWS_PER_BATCH = 10_000
_SAVE = upsert(ratings)


class Rating(NamedTuple):
    """One visitor's rating of a page. It refers to the URL's key, so the page need not be stored yet."""

    visitor: int
    key: int
    value: float


class RatingTable:
    """Reads and writes the `ratings` table."""

    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl

    def save(self, new_ratings: Iterable[Rating]) -> None:
        """Save ratings, each replacing its visitor's earlier rating of that page."""
        rows = ({"crawl_id": self._crawl, **rating._asdict()} for rating in new_ratings)
        while chunk := list(islice(rows, _ROWS_PER_BATCH)):
            self._connection.execute(_SAVE(self._connection), chunk)

    def clear(self) -> None:
        self._connection.execute(delete(ratings).where(ratings.c.crawl_id == self._crawl))

    def all(self) -> Iterator[Rating]:
        statement = select(ratings.c.visitor, ratings.c.key, ratings.c.value).where(ratings.c.crawl_id == self._crawl)
        return map(Rating._make, self._connection.execute(statement, execution_options={"yield_per": _ROWS_PER_BATCH}))
