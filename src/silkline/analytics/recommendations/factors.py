"""Latent factors: each page as a few numbers."""

import numpy as np
from scipy.sparse import csr_array

from silkline.analytics.recommendations.training_data import Evidence, Taste, with_entries
from silkline.model.link_graph import Scores

_SVD_RANK, _RANK = 32, 16
_ROUNDS = 8
_PENALTY = 1.0
_UNVISITED_WEIGHT = 0.1  # an unvisited page is weak evidence of a 0
_ROWS_AT_ONCE = 10_000
_ROUNDING = 1e-6


class TruncatedSvd:
    """The taste, projected onto the matrix's strongest directions. Absent entries are 0."""

    def __init__(self, evidence: Evidence) -> None:
        from sklearn.utils.extmath import randomized_svd

        matrix, self._pages = evidence.utility.matrix, np.zeros((evidence.pages, 1))
        if matrix.nnz:
            _, strengths, directions = randomized_svd(matrix, _rank(matrix, _SVD_RANK), random_state=0)
            self._pages = directions.T * strengths / (strengths[0] or 1)

    def scores(self, taste: Taste) -> Scores:
        return _rounded(self._pages @ (taste.values @ self._pages[taste.pages]))


class Factorisation:
    """Regularised alternating least squares over observed entries. Its scores complete the visitor's row."""

    def __init__(self, evidence: Evidence) -> None:
        utility = evidence.utility
        self._absent = 0.0 if utility.is_rated else _UNVISITED_WEIGHT
        self._pages = np.random.default_rng(0).normal(0, 0.1, (evidence.pages, _rank(utility.matrix, _RANK)))
        for _ in range(_ROUNDS):
            self._pages = self._solved(utility.by_page, self._solved(utility.matrix, self._pages))
        self._base = self._shared_part(self._pages)

    def scores(self, taste: Taste) -> Scores:
        known = self._pages[taste.pages]
        visitor = np.linalg.solve(self._base + (1 - self._absent) * known.T @ known, taste.values @ known)
        return _rounded(self._pages @ visitor)

    def _solved(self, matrix: csr_array, columns: Scores) -> Scores:
        """The best factors for each row, given those of the columns."""
        base, rows = self._shared_part(columns), np.zeros((matrix.shape[0], columns.shape[1]))
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part = matrix[start : start + _ROWS_AT_ONCE]
            grams = [with_entries(part, (1 - self._absent) * factor[part.indices]) @ columns for factor in columns.T]
            solved = np.linalg.solve(base + np.stack(grams, axis=1), (part @ columns)[..., None])
            rows[start : start + _ROWS_AT_ONCE] = solved[..., 0]
        return rows

    def _shared_part(self, columns: Scores) -> Scores:
        return self._absent * columns.T @ columns + _PENALTY * np.eye(columns.shape[1])


def _rank(matrix: csr_array, most: int) -> int:
    """At full rank a small matrix would be learnt by heart, and nothing new suggested."""
    return min(max(int(min(matrix.shape) ** 0.5), 1), most)


def _rounded(scores: Scores) -> Scores:
    return np.where(np.abs(scores) > _ROUNDING * np.abs(scores).max(), scores, 0.0)
