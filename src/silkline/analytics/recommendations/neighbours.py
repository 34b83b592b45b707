"""User-based and item-based collaborative filtering, by Pearson correlation."""

import numpy as np
from scipy.sparse import csr_array

from silkline.analytics.recommendations.training_data import Preferences, TrainingData, with_entries
from silkline.model.link_graph import Integers, Scores, best_first, degrees, reciprocals

_NEIGHBOURS = 100
_SHRINKAGE = 5  # a correlation over this many shared entries counts half


class Correlations:
    """Computes the Pearson correlation of a sparse vector with each column of a matrix.

    With `shared_only`, only entries that both have are compared. Otherwise a missing entry counts as 0.
    """

    def __init__(self, matrix: csr_array, *, shared_only: bool) -> None:
        self._matrix, self._shared_only = matrix, shared_only
        self._sums, self._squares = matrix.sum(axis=0), matrix.power(2).sum(axis=0)

    def of(self, rows: Integers, values: Scores) -> Scores:
        """Return each column's correlation with the vector that has `values` at `rows`, shrunk for small overlaps."""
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
        return np.asarray(pearson * shared / (shared + _SHRINKAGE))


class SimilarVisitors:
    """Scores a page by the opinions of the most similar visitors. Ratings are centred on each visitor's mean."""

    def __init__(self, data: TrainingData) -> None:
        utility = data.utility
        self._correlations = Correlations(utility.by_page, shared_only=utility.is_rated)
        self._opinions, self._by_page, self._is_rated = utility.matrix, utility.by_page, utility.is_rated
        if utility.is_rated:
            counts = degrees(utility.matrix)
            means = utility.matrix.sum(axis=1) * reciprocals(counts)
            self._opinions = with_entries(utility.matrix, utility.matrix.data - np.repeat(means, counts))

    def scores(self, preferences: Preferences) -> Scores:
        if self._is_rated and not np.ptp(preferences.values):  # a constant has no correlation, so use the dot product
            similarity = self._by_page[preferences.pages].T @ preferences.values
        else:
            similarity = self._correlations.of(*preferences)
        nearest = best_first(similarity, _NEIGHBOURS)
        return np.asarray(self._opinions[nearest].T @ similarity[nearest] / (similarity[nearest].sum() or 1))


class SimilarPages:
    """Scores a page by its correlation with each page in the preferences, weighted by that page's value."""

    def __init__(self, data: TrainingData) -> None:
        self._by_page = data.utility.by_page
        self._correlations = Correlations(data.utility.matrix, shared_only=data.utility.is_rated)

    def scores(self, preferences: Preferences) -> Scores:
        scores = np.zeros(self._by_page.shape[0])
        for page, value in zip(*preferences, strict=True):
            column = self._by_page[[page]]
            similarity = self._correlations.of(column.indices, column.data)
            nearest = best_first(similarity, _NEIGHBOURS)
            scores[nearest] += value * similarity[nearest]
        return scores / len(preferences.pages)
