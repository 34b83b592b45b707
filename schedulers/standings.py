"""What a worker knows of the last ranking."""

from collections.abc import Sequence

from silkline.model.links import Link
from silkline.stores.store import Transaction


class Standings:
    def __init__(self) -> None:
        self.exist = False  # until they do, the store is not asked

    def of(self, transaction: Transaction, links: Sequence[Link]) -> list[float]:
        """1 for an ordinary link or page, and for one that was found after the ranking."""
        known = transaction.ranks.standings_with_demand(link.id for link in links) if self.exist and links else {}
        return [known.get(link.id, 1.0) for link in links]
