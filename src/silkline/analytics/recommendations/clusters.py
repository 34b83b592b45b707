"""Recommendation methods that cluster visitors, or visitors and pages together."""

import warnings

import numpy as np
from scipy.sparse import csr_array

from silkline.analytics.recommendations.training_data import Preferences, TrainingData, with_entries
from silkline.model.link_graph import Integers, Scores

_MAX_CLUSTERS = 30
_ITERATIONS = 15


class VisitorClusters:
    """Clusters visitors by k-means over the observed entries, and scores pages by the nearest centroid."""

    def __init__(self, data: TrainingData) -> None:
        matrix, self._is_rated = data.utility.matrix, data.utility.is_rated
        known, count = with_entries(matrix, np.ones(matrix.nnz)), _cluster_count(matrix.shape[0])
        clusters = np.random.default_rng(0).integers(count, size=matrix.shape[0])
        for _ in range(_ITERATIONS):
            members = _membership(clusters, count)
            # Smooth with one extra, neutral member, so that no centroid depends on a single entry.
            self._centroids = (matrix.T @ members).toarray() / (
                1 + ((known.T @ members).toarray() if self._is_rated else members.sum(axis=0))
            )
            if not self._is_rated:  # compare visits by cosine, or all short histories would cluster together
                self._centroids /= np.maximum(np.linalg.norm(self._centroids, axis=0), 1e-9)
            clusters = self._closeness(matrix, known, self._centroids).argmax(axis=1)

    def scores(self, preferences: Preferences) -> Scores:
        closeness = self._closeness(
            preferences.values, np.ones(len(preferences.pages)), self._centroids[preferences.pages]
        )
        return np.asarray(self._centroids[:, closeness.argmax()] * closeness.any())

    def _closeness(self, values: csr_array | Scores, known: csr_array | Scores, centroids: Scores) -> Scores:
        """Return the negated squared distance to each centroid, less the term that is the same for all of them."""
        return np.asarray(2 * values @ centroids - (known @ centroids**2 if self._is_rated else 0))


class CoClusters:
    """Spectral co-clustering. The preferences select clusters of visitors, which select clusters of pages."""

    def __init__(self, data: TrainingData) -> None:
        likes, popularity = data.utility.likes, data.utility.popularity
        visitors, pages = np.flatnonzero(likes.sum(axis=1)), np.flatnonzero(popularity)
        likes, count = likes[visitors][:, pages], _cluster_count(min(len(visitors), len(pages)))
        visitor_clusters, page_clusters = _co_clusters(likes, count)
        blocks = (_membership(visitor_clusters, count).T @ likes @ _membership(page_clusters, count)).toarray()
        visitor_totals, page_totals = np.maximum(blocks.sum(axis=1), 1e-9), np.maximum(blocks.sum(axis=0), 1e-9)
        self._transitions = (blocks / page_totals).T @ (blocks / visitor_totals[:, None])  # between page clusters
        self._clusters, self._shares = np.zeros(data.pages, int), np.zeros(data.pages)
        self._clusters[pages], self._shares[pages] = page_clusters, popularity[pages] / page_totals[page_clusters]

    def scores(self, preferences: Preferences) -> Scores:
        values = preferences.values * (self._shares[preferences.pages] > 0) / len(preferences.pages)
        return np.asarray(
            (values @ self._transitions[self._clusters[preferences.pages]])[self._clusters] * self._shares
        )


def _co_clusters(likes: csr_array, count: int) -> tuple[Integers, Integers]:
    from sklearn.cluster import SpectralCoclustering
    from sklearn.exceptions import ConvergenceWarning

    if count == 1:
        return np.zeros(likes.shape[0], int), np.zeros(likes.shape[1], int)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # fewer clusters than requested
        fitted = SpectralCoclustering(count, n_init=1, random_state=0).fit(likes)
    return fitted.row_labels_, fitted.column_labels_


def _cluster_count(members: int) -> int:
    return min(max(round((members / 2) ** 0.5), 1), _MAX_CLUSTERS)


def _membership(clusters: Integers, count: int) -> csr_array:
    """Return the one-hot matrix of members by clusters."""
    return csr_array((np.ones(len(clusters)), (np.arange(len(clusters)), clusters)), shape=(len(clusters), count))
