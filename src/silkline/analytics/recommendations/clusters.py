"""Methods that put visitors, or visitors and pages, into groups."""

import warnings

import numpy as np
from scipy.sparse import csr_array

from silkline.analytics.recommendations.training_data import Evidence, Taste, with_entries
from silkline.model.link_graph import Integers, Scores

_MOST_CLUSTERS = 30
_ROUNDS = 15


class VisitorClusters:
    """k-means over observed entries. A visitor is offered what the nearest centres hold."""

    def __init__(self, evidence: Evidence) -> None:
        matrix, self._is_rated = evidence.utility.matrix, evidence.utility.is_rated
        known, count = with_entries(matrix, np.ones(matrix.nnz)), _cluster_count(matrix.shape[0])
        clusters = np.random.default_rng(0).integers(count, size=matrix.shape[0])
        for _ in range(_ROUNDS):
            members = _membership(clusters, count)
            # One more member, who is indifferent to all, keeps a centre from resting on a single entry.
            self._centres = (matrix.T @ members).toarray() / (
                1 + ((known.T @ members).toarray() if self._is_rated else members.sum(axis=0))
            )
            if not self._is_rated:  # visits are compared by direction, or all short histories would fall together
                self._centres /= np.maximum(np.linalg.norm(self._centres, axis=0), 1e-9)
            clusters = self._closeness(matrix, known, self._centres).argmax(axis=1)

    def scores(self, taste: Taste) -> Scores:
        closeness = self._closeness(taste.values, np.ones(len(taste.pages)), self._centres[taste.pages])
        return np.asarray(self._centres[:, closeness.argmax()] * closeness.any())

    def _closeness(self, values: csr_array | Scores, known: csr_array | Scores, centres: Scores) -> Scores:
        """The squared distance, negated and without the part that is the same for every centre."""
        return np.asarray(2 * values @ centres - (known @ centres**2 if self._is_rated else 0))


class CoClusters:
    """Spectral co-clustering. A taste picks groups of visitors, and those pick groups of pages."""

    def __init__(self, evidence: Evidence) -> None:
        likes, popularity = evidence.utility.likes, evidence.utility.popularity
        visitors, pages = np.flatnonzero(likes.sum(axis=1)), np.flatnonzero(popularity)
        likes, count = likes[visitors][:, pages], _cluster_count(min(len(visitors), len(pages)))
        of_visitors, of_pages = _co_clusters(likes, count)
        blocks = (_membership(of_visitors, count).T @ likes @ _membership(of_pages, count)).toarray()
        by_visitors, by_pages = np.maximum(blocks.sum(axis=1), 1e-9), np.maximum(blocks.sum(axis=0), 1e-9)
        self._onward = (blocks / by_pages).T @ (blocks / by_visitors[:, None])  # from page cluster to page cluster
        self._clusters, self._shares = np.zeros(evidence.pages, int), np.zeros(evidence.pages)
        self._clusters[pages], self._shares[pages] = of_pages, popularity[pages] / by_pages[of_pages]

    def scores(self, taste: Taste) -> Scores:
        values = taste.values * (self._shares[taste.pages] > 0) / len(taste.pages)
        return np.asarray((values @ self._onward[self._clusters[taste.pages]])[self._clusters] * self._shares)


def _co_clusters(likes: csr_array, count: int) -> tuple[Integers, Integers]:
    from sklearn.cluster import SpectralCoclustering
    from sklearn.exceptions import ConvergenceWarning

    if count == 1:
        return np.zeros(likes.shape[0], int), np.zeros(likes.shape[1], int)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # fewer groups than were asked for
        fitted = SpectralCoclustering(count, n_init=1, random_state=0).fit(likes)
    return fitted.row_labels_, fitted.column_labels_


def _cluster_count(members: int) -> int:
    return min(max(round((members / 2) ** 0.5), 1), _MOST_CLUSTERS)


def _membership(clusters: Integers, count: int) -> csr_array:
    return csr_array((np.ones(len(clusters)), (np.arange(len(clusters)), clusters)), shape=(len(clusters), count))
