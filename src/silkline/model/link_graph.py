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
"""An adjacency matrix: row i has a 1 in column j if page i links to j."""

NOT_FOUND = -1


@dataclass(frozen=True)
class LinkGraph:
    """The links from stored pages to other pages, and to links that are waiting to be fetched.

    Pages and waiting links are each numbered from 0, in the order of their link ids.
    """

    page_ids: Integers
    waiting_ids: Integers
    links: Matrix  # from pages to pages
    waiting_links: Matrix  # from pages to waiting links
    relevance: Scores  # of each page; 0 without a topic, and for junk
    sites: Integers  # a number for each page's site

    def numbers(self, link_ids: Iterable[int]) -> Integers:
        """Return the page numbers of `link_ids`, skipping ids that are not pages."""
        found = indices_in(self.page_ids, np.fromiter(link_ids, np.int64))
        return np.extract(found != NOT_FOUND, found)


class TargetResolver:
    """Resolves link ids to matrix columns: a page or a waiting link, after following redirects."""

    def __init__(self, page_ids: Integers, waiting_ids: Integers, moved_ids: Integers, moved_to: Integers) -> None:
        self._pages, self._width = len(page_ids), len(page_ids) + len(waiting_ids)
        ids = np.concatenate([page_ids, waiting_ids, moved_ids])
        order = np.argsort(ids)
        self._ids = ids[order]
        # Every id points at the next in its chain. A last, extra entry stands for ids outside the graph.
        successors = np.concatenate(
            [np.arange(self._width), np.append(order, NOT_FOUND)[indices_in(self._ids, moved_to)]]
        )
        successors = np.append(successors, NOT_FOUND)
        for _ in range(len(moved_ids).bit_length()):  # pointer jumping: each round doubles the hops covered
            successors = successors[successors]
        successors[successors >= self._width] = NOT_FOUND  # still a redirect, so part of a loop
        self._columns = np.append(successors[order], NOT_FOUND)

    def matrices(self, batches: Iterable[tuple[range, Integers, Integers]]) -> tuple[Matrix, Matrix]:
        """Build the adjacency matrices to pages and to waiting links, without repeated links or self-links.

        Each batch holds the next range of page numbers, and those pages' edges as source numbers and target ids.
        """
        blocks = [csr_array((0, self._width), dtype=bool)]
        for pages, sources, target_ids in batches:
            columns = self._columns[indices_in(self._ids, target_ids)]
            kept = (columns != NOT_FOUND) & (columns != sources)
            cells = (sources[kept] - pages.start).astype(np.int32), columns[kept].astype(np.int32)
            blocks.append(csr_array((np.ones(len(cells[0]), bool), cells), shape=(len(pages), self._width)))
        whole = vstack(blocks, format="csr")
        return whole[:, : self._pages].astype(np.float64), whole[:, self._pages :].astype(np.float64)


def indices_in(ascending: Integers, wanted: Integers) -> Integers:
    """Return the index in `ascending` of each `wanted` value, or NOT_FOUND."""
    if not len(ascending):
        return np.full(len(wanted), NOT_FOUND)
    indices = np.minimum(np.searchsorted(ascending, wanted), len(ascending) - 1)
    return np.where(ascending[indices] == wanted, indices, NOT_FOUND)


def degrees(matrix: Matrix) -> Integers:
    """Return the number of entries in each row."""
    return np.asarray(np.diff(matrix.indptr))


def reciprocals(counts: Integers) -> Scores:
    """Return the reciprocal of each count, and 0 for a count of 0."""
    return np.where(counts > 0, 1 / np.maximum(counts, 1), 0.0)


def best_first(scores: Scores, count: int) -> Integers:
    """Return the indices of the `count` highest positive scores, or of all of them if `count` is 0.

    The best comes first, and ties go to the lower index.
    """
    found = np.flatnonzero(scores > 0)
    if 0 < count < len(found):
        found = found[scores[found] >= np.partition(scores[found], -count)[-count]]
    return found[np.argsort(-scores[found], kind="stable")[: count or None]]
