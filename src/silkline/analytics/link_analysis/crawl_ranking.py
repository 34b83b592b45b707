"""Ranks a crawl's pages, and stores the ranking in transactions short enough not to stall a running crawl."""

import time
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from silkline.analytics.link_analysis.pagerank import Ranking, rank_graph
from silkline.model.link_graph import Integers, LinkGraph, Scores
from silkline.stores.graph_reading import read_graph
from silkline.stores.rank_table import Rank
from silkline.stores.store import Store

_NAMES_PER_BATCH = 2000
_ROWS_PER_BATCH = 5000


def save_ranking(store: Store, graph: LinkGraph, ranking: Ranking) -> None:
    """Replace the stored ranking in batches. Meanwhile every link has either its old score or its new one."""
    is_linked = ranking.waiting_standing > 0
    ids = np.concatenate([graph.page_ids, graph.waiting_ids[is_linked]])
    standings = np.concatenate([ranking.standing, ranking.waiting_standing[is_linked]])
    order, pages, after = np.argsort(ids), len(graph.page_ids), 0
    for start in range(0, len(order), _ROWS_PER_BATCH):
        batch = order[start : start + _ROWS_PER_BATCH]
        rows = [
            Rank(id, ranking.pagerank[n], None if ranking.topical is None else ranking.topical[n], standing)
            if n < pages
            else Rank(id, 0.0, None, standing)
            for n, id, standing in zip(batch.tolist(), ids[batch].tolist(), standings[batch].tolist(), strict=True)
        ]
        store.with_retries(partial(_save, store, rows, after, is_last=start + len(batch) == len(order)))
        after = rows[-1].link_id


def _save(store: Store, rows: Sequence[Rank], after: int, *, is_last: bool) -> None:
    with store.write(exclusive=True) as transaction:
        transaction.ranks.replace(rows, after=after, is_last=is_last)
        is_contended = store.database.embedded and transaction.leases.all_workers()
        if is_last:
            transaction.ranks.publish(transaction.now)
    if is_contended:  # SQLite's lock is not fair, so pause to let the workers take it
        time.sleep(transaction.elapsed)


class RankedPages:
    """A snapshot of a crawl's link graph, which can be ranked and listed with scores."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.graph: LinkGraph = read_graph(store)

    def rank(self) -> Ranking:
        """Compute the ranking, store it and return it."""
        ranking = rank_graph(self.graph)
        save_ranking(self._store, self.graph, ranking)
        return ranking

    def records(self, numbers: Integers, scores: Mapping[str, Scores | None]) -> Iterator[dict[str, Any]]:
        """Yield the URL, the title and each of the named `scores` for the pages with these numbers."""
        for start in range(0, len(numbers), _NAMES_PER_BATCH):
            batch = numbers[start : start + _NAMES_PER_BATCH]
            ids = self.graph.page_ids[batch].tolist()
            with self._store.read() as transaction:
                names = transaction.ranks.names(ids)
            for number, (url, title) in zip(batch, map(names.__getitem__, ids), strict=True):
                values = {name: None if each is None else float(each[number]) for name, each in scores.items()}
                yield {"url": url, "title": title, **values}
