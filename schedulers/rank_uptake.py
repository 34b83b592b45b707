"""Bringing waiting links and planned visits in line with a new ranking.

Workers do it, and not `silkline rank`: only they have the crawl's models, its plugins and its budget at hand.
"""

import time
from collections.abc import Sequence

from silkline.model.links import State
from silkline.schedulers.grading.learning import LinkLearner
from silkline.schedulers.revisits.planner import RevisitPlanner
from silkline.stores.store import Store, Transaction

_LINKS_AT_ONCE = 500
_SECONDS_A_TURN = 0.2


class RankUptake:
    def __init__(self, store: Store, learner: LinkLearner, planner: RevisitPlanner) -> None:
        self._store = store
        self._learner = learner
        self._planner = planner

    def notice(self, transaction: Transaction) -> bool:
        """Gives whether some of a ranking is still to be taken up."""
        progress = transaction.ranks.progress()
        self._learner.standings.exist = progress.ranked_at is not None
        return progress.taken_up_to is not None

    def catch_up(self, *, leads: bool) -> None:
        """For a moment: a large crawl takes many calls. One worker `leads`, or together they would hog the store."""
        with self._store.read() as transaction:
            is_behind = self.notice(transaction) and leads
        until = time.monotonic() + _SECONDS_A_TURN
        while is_behind and time.monotonic() < until:
            with self._store.write() as transaction:
                is_behind = self._take_some(transaction)

    def _take_some(self, transaction: Transaction) -> bool:
        """Gives whether more is left. Taking the same links twice, as the lead changes hands, is harmless."""
        progress = transaction.ranks.progress()
        if progress.taken_up_to is None:
            return False
        ids = transaction.ranks.ids_after(progress.taken_up_to, _LINKS_AT_ONCE)
        self._take(transaction, ids)
        is_more = len(ids) == _LINKS_AT_ONCE
        transaction.ranks.advance(progress, ids[-1] if is_more else None)
        return is_more

    def _take(self, transaction: Transaction, ids: Sequence[int]) -> None:
        transaction.sites.open(link.url.site for link in transaction.links.by_id(ids).values())
        links = transaction.links.by_id(ids).values()  # again, now that no other worker can change them
        self._learner.regrade(transaction, [link for link in links if link.state is State.QUEUED])
        if self._planner.budget:  # without one, a page is due when it has changed, whatever its rank
            self._planner.plan_again(transaction, [link for link in links if link.state is State.STORED])
