"""A crawl's pages and the links between them, as sparse matrices."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

Integers: TypeAlias = NDArray[np.integer[Any]]
Scores: TypeAlias = NDArray[np.float64]
Matrix: TypeAlias = csr_array
"""Has a 1 in row i and column j if page i links to j."""

NOWHERE = -1


@dataclass(frozen=True)
class LinkGraph:
    """Pages are numbered from 0 in the order of their link ids, and so are waiting links."""

    page_ids: Integers
    waiting_ids: Integers
    links: Matrix  # from pages to pages
    outlook: Matrix  # from pages to waiting links
    relevance: Scores  # of each page; 0 without a topic, and for junk
    sites: Integers  # a number for each page's site

    def numbers(self, link_ids: Iterable[int]) -> Integers:
        """Of those that are pages."""
        found = places_in(self.page_ids, np.fromiter(link_ids, np.int64))
        return np.extract(found != NOWHERE, found)


class Targets:
    """What each link id stands for: a page, a waiting link, or, through redirects, one of those."""

    def __init__(self, page_ids: Integers, waiting_ids: Integers, moved_ids: Integers, moved_to: Integers) -> None:
        self._pages, self._width = len(page_ids), len(page_ids) + len(waiting_ids)
        ids = np.concatenate([page_ids, waiting_ids, moved_ids])
        order = np.argsort(ids)
        self._ids = ids[order]
        # Every id points at the next in its chain. A last, extra entry stands for all that is not in the graph.
        onward = np.concatenate([np.arange(self._width), np.append(order, NOWHERE)[places_in(self._ids, moved_to)]])
        onward = np.append(onward, NOWHERE)
        for _ in range(len(moved_ids).bit_length()):  # each round doubles the hops that are skipped
            onward = onward[onward]
        onward[onward >= self._width] = NOWHERE  # still on a redirect, so in a loop
        self._columns = np.append(onward[order], NOWHERE)

    def matrices(self, batches: Iterable[tuple[range, Integers, Integers]]) -> tuple[Matrix, Matrix]:
        """The links to pages, and to waiting links. A repeated link counts once, and one to the page itself never.

        Each batch has the numbers of the next few pages, and their edges: the source's number and the target's id.
        """
        blocks = [csr_array((0, self._width), dtype=bool)]
        for pages, sources, target_ids in batches:
            columns = self._columns[places_in(self._ids, target_ids)]
            kept = (columns != NOWHERE) & (columns != sources)
            cells = (sources[kept] - pages.start).astype(np.int32), columns[kept].astype(np.int32)
            blocks.append(csr_array((np.ones(len(cells[0]), bool), cells), shape=(len(pages), self._width)))
        whole = vstack(blocks, format="csr")
        return whole[:, : self._pages].astype(np.float64), whole[:, self._pages :].astype(np.float64)


def places_in(ascending: Integers, wanted: Integers) -> Integers:
    """The index of each wanted value, or NOWHERE."""
    if not len(ascending):
        return np.full(len(wanted), NOWHERE)
    places = np.minimum(np.searchsorted(ascending, wanted), len(ascending) - 1)
    return np.where(ascending[places] == wanted, places, NOWHERE)


def degrees(matrix: Matrix) -> Integers:
    """The number of entries in each row."""
    return np.asarray(np.diff(matrix.indptr))


def shares(counts: Integers) -> Scores:
    """One over each count, and 0 for 0."""
    return np.where(counts > 0, 1 / np.maximum(counts, 1), 0.0)


def best_first(scores: Scores, count: int) -> Integers:
    """The numbers of the `count` best that are above 0, or with 0 of all such. Among equals the lower comes first."""
    found = np.flatnonzero(scores > 0)
    if 0 < count < len(found):
        found = found[scores[found] >= np.partition(scores[found], -count)[-count]]
    return found[np.argsort(-scores[found], kind="stable")[: count or None]]
