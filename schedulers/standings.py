"""Applies the last `silkline rank` to waiting links and planned visits.

Workers do this rather than the command, since only they have the crawl's models, plugins and budget.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from silkline.model.links import Link, State

if TYPE_CHECKING:
    from silkline.stores.store import Store, Transaction

_MAX_FACTOR = 8.0  # standings reach the thousands and links are easy to forge, so page values must count for more
_LINKS_PER_BATCH = 500
_SECONDS_PER_TURN = 0.2


def standing_factor(standing: float) -> float:
    """Return the factor by which a standing moves a grade or a visit: 1 for an ordinary link or page."""
    return min(max(standing, 1 / _MAX_FACTOR), _MAX_FACTOR)


class Standings:
    """Looks up the standings of links, if the crawl has been ranked."""

    def __init__(self) -> None:
        self.exist = False  # until they do, the store is not queried

    def of(self, transaction: Transaction, links: Sequence[Link]) -> list[float]:
        """Return each link's standing: 1 for an ordinary link, and for one that was found after the ranking."""
        known = transaction.ranks.standings_with_demand(link.id for link in links) if self.exist and links else {}
        return [known.get(link.id, 1.0) for link in links]


class StandingsUpdater:
    """After a new ranking, passes queued links to `regrade` and stored ones to `replan`, a batch at a time."""

    def __init__(
        self,
        store: Store,
        standings: Standings,
        regrade: Callable[[Transaction, Sequence[Link]], None],
        replan: Callable[[Transaction, Sequence[Link]], None],
    ) -> None:
        self._store = store
        self._standings = standings
        self._regrade = regrade
        self._replan = replan

    def check_for_ranking(self, transaction: Transaction) -> bool:
        """Note whether the crawl has been ranked. Return True if part of the ranking is still to be applied."""
        progress = transaction.ranks.progress()
        self._standings.exist = progress.ranked_at is not None
        return progress.taken_up_to is not None

    def catch_up(self) -> None:
        """Apply the ranking for a limited time; a large crawl takes many calls."""
        is_behind, until = True, time.monotonic() + _SECONDS_PER_TURN
        while is_behind and time.monotonic() < until:
            with self._store.write(drafts=True) as transaction:
                is_behind = self._apply_batch(transaction)

    def _apply_batch(self, transaction: Transaction) -> bool:
        """Return True if more is left. A new leader may repeat a batch, which is harmless."""
        progress = transaction.ranks.progress()
        if progress.taken_up_to is None:
            return False
        ids = transaction.ranks.ids_after(progress.taken_up_to, _LINKS_PER_BATCH)
        links = transaction.links.by_id(ids).values()
        transaction.sites.open(link.url.site for link in links)
        self._regrade(transaction, [link for link in links if link.state is State.QUEUED])
        self._replan(transaction, [link for link in links if link.state is State.STORED])
        is_more = len(ids) == _LINKS_PER_BATCH
        transaction.ranks.advance(progress, ids[-1] if is_more else None)
        return is_more
