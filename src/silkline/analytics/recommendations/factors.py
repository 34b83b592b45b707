"""Latent-factor recommendation methods: truncated SVD and alternating least squares."""

import numpy as np
from scipy.sparse import csr_array

from silkline.analytics.recommendations.training_data import Preferences, TrainingData, with_entries
from silkline.model.link_graph import Scores

_SVD_RANK, _RANK = 32, 16
_ITERATIONS = 8
_REGULARISATION = 1.0
_UNVISITED_WEIGHT = 0.1  # an unvisited page is weak evidence of a 0
_ROWS_PER_BATCH = 10_000
_ROUNDING_ERROR = 1e-6


class TruncatedSvd:
    """Projects the preferences onto the utility matrix's top singular vectors. Missing entries count as 0."""

    def __init__(self, data: TrainingData) -> None:
        from sklearn.utils.extmath import randomized_svd

        matrix, self._page_factors = data.utility.matrix, np.zeros((data.pages, 1))
        if matrix.nnz:
            _, singular_values, vectors = randomized_svd(matrix, _rank(matrix, _SVD_RANK), random_state=0)
            self._page_factors = vectors.T * singular_values / (singular_values[0] or 1)

    def scores(self, preferences: Preferences) -> Scores:
        return _drop_noise(self._page_factors @ (preferences.values @ self._page_factors[preferences.pages]))


class Factorisation:
    """Regularised alternating least squares over the observed entries. The scores predict the visitor's row."""

    def __init__(self, data: TrainingData) -> None:
        utility = data.utility
        self._missing_weight = 0.0 if utility.is_rated else _UNVISITED_WEIGHT
        self._page_factors = np.random.default_rng(0).normal(0, 0.1, (data.pages, _rank(utility.matrix, _RANK)))
        for _ in range(_ITERATIONS):
            self._page_factors = self._solve(utility.by_page, self._solve(utility.matrix, self._page_factors))
        self._base = self._shared_part(self._page_factors)

    def scores(self, preferences: Preferences) -> Scores:
        known = self._page_factors[preferences.pages]
        visitor = np.linalg.solve(self._base + (1 - self._missing_weight) * known.T @ known, preferences.values @ known)
        return _drop_noise(self._page_factors @ visitor)

    def _solve(self, matrix: csr_array, columns: Scores) -> Scores:
        """Return the least-squares factors of each row, given the factors of the columns."""
        base, rows = self._shared_part(columns), np.zeros((matrix.shape[0], columns.shape[1]))
        for start in range(0, len(rows), _ROWS_PER_BATCH):
            part = matrix[start : start + _ROWS_PER_BATCH]
            grams = [
                with_entries(part, (1 - self._missing_weight) * factor[part.indices]) @ columns for factor in columns.T
            ]
            solved = np.linalg.solve(base + np.stack(grams, axis=1), (part @ columns)[..., None])
            rows[start : start + _ROWS_PER_BATCH] = solved[..., 0]
        return rows

    def _shared_part(self, columns: Scores) -> Scores:
        """Return the part of the normal equations that is the same for every row."""
        return self._missing_weight * columns.T @ columns + _REGULARISATION * np.eye(columns.shape[1])


def _rank(matrix: csr_array, max_rank: int) -> int:
    """Choose the number of factors. At full rank a small matrix would be memorised, and nothing new suggested."""
    return min(max(int(min(matrix.shape) ** 0.5), 1), max_rank)


def _drop_noise(scores: Scores) -> Scores:
    """Set scores that are only rounding error to 0."""
    return np.where(np.abs(scores) > _ROUNDING_ERROR * np.abs(scores).max(), scores, 0.0)
