"""Neighbourhoods of visitors and of pages, by Pearson's correlation."""

import numpy as np
from scipy.sparse import csr_array

from silkline.analytics.recommendations.training_data import Evidence, Taste, with_entries
from silkline.model.link_graph import Integers, Scores, best_first, degrees, shares

_NEIGHBOURS = 100
_DOUBT = 5  # a correlation over this many shared entries counts half


class Correlations:
    """Of a sparse vector with each column of a matrix: over shared entries, or over all if an absent one is a 0."""

    def __init__(self, matrix: csr_array, *, shared_only: bool) -> None:
        self._matrix, self._shared_only = matrix, shared_only
        self._sums, self._squares = matrix.sum(axis=0), matrix.power(2).sum(axis=0)

    def of(self, rows: Integers, values: Scores) -> Scores:
        part = self._matrix[rows]
        theirs, ours = part.data, np.repeat(values, degrees(part))

        def summed(entries: Scores | None) -> Scores:
            return np.bincount(part.indices, entries, part.shape[1]).astype(np.float64)

        shared = summed(None)
        if self._shared_only:
            n, x, xx, y, yy = shared, summed(ours), summed(ours**2), summed(theirs), summed(theirs**2)
        else:
            n, x, xx, y, yy = self._matrix.shape[0], values.sum(), values @ values, self._sums, self._squares
        spread = (n * xx - x * x) * (n * yy - y * y)
        pearson = (n * summed(ours * theirs) - x * y) / np.sqrt(np.where(spread > 1e-9, spread, np.inf))
        return np.asarray(pearson * shared / (shared + _DOUBT))


class SimilarVisitors:
    """What the most alike visitors made of each page. A rating counts by how far it is from its visitor's mean."""

    def __init__(self, evidence: Evidence) -> None:
        utility = evidence.utility
        self._correlations = Correlations(utility.by_page, shared_only=utility.is_rated)
        self._opinions, self._by_page, self._is_rated = utility.matrix, utility.by_page, utility.is_rated
        if utility.is_rated:
            counts = degrees(utility.matrix)
            means = utility.matrix.sum(axis=1) * shares(counts)
            self._opinions = with_entries(utility.matrix, utility.matrix.data - np.repeat(means, counts))

    def scores(self, taste: Taste) -> Scores:
        if self._is_rated and not np.ptp(taste.values):  # nothing correlates with a constant, so go by agreement
            likeness = self._by_page[taste.pages].T @ taste.values
        else:
            likeness = self._correlations.of(*taste)
        nearest = best_first(likeness, _NEIGHBOURS)
        return np.asarray(self._opinions[nearest].T @ likeness[nearest] / (likeness[nearest].sum() or 1))


class SimilarPages:
    """Each page of the taste passes its value on to the pages that visitors treat most alike."""

    def __init__(self, evidence: Evidence) -> None:
        self._by_page = evidence.utility.by_page
        self._correlations = Correlations(evidence.utility.matrix, shared_only=evidence.utility.is_rated)

    def scores(self, taste: Taste) -> Scores:
        scores = np.zeros(self._by_page.shape[0])
        for page, value in zip(*taste, strict=True):
            column = self._by_page[[page]]
            likeness = self._correlations.of(column.indices, column.data)
            nearest = best_first(likeness, _NEIGHBOURS)
            scores[nearest] += value * likeness[nearest]
        return scores / len(taste.pages)
