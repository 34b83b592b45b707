"""Recommendation methods that follow clicks, links and visitors from page to page."""

import numpy as np
from scipy.sparse import csr_array

from silkline.analytics.recommendations.training_data import Preferences, TrainingData, weighted_row_sum, with_entries
from silkline.model.link_graph import Scores, degrees

_DAMPING = 0.5  # far below PageRank's usual damping, or every walk would end at the same few hubs
_STEPS = 6
_IN_LINK_WEIGHT = 0.25  # relative to an out-link


class MostPopular:
    """The baseline: scores pages by popularity, whatever the preferences."""

    def __init__(self, data: TrainingData) -> None:
        self._popularity = data.utility.popularity

    def scores(self, preferences: Preferences) -> Scores:
        return self._popularity


class CountedClicks:
    """Scores a page by the share of the liked pages' readers who went to it next."""

    def __init__(self, data: TrainingData) -> None:
        self._transitions = normalise_rows(data.next_clicks)

    def scores(self, preferences: Preferences) -> Scores:
        return weighted_row_sum(self._transitions, preferences.liked())


class OwnLinks:
    """Scores the pages that the liked pages link to, and with less weight those that link to them.

    Pages with more visits score higher or, if there are no visits, pages with more in-links.
    """

    def __init__(self, data: TrainingData) -> None:
        links, popularity = data.links, data.utility.popularity
        both = links + _IN_LINK_WEIGHT * links.T
        appeal = np.sqrt(1 + (popularity if popularity.any() else links.sum(axis=0)))
        self._transitions = normalise_rows(with_entries(both, both.data * appeal[both.indices]))

    def scores(self, preferences: Preferences) -> Scores:
        return weighted_row_sum(self._transitions, preferences.liked())


class PersonalisedPageRank:
    """A random walk that restarts at the liked pages.

    Each step follows a link, or moves to another page liked by one of the current page's visitors.
    """

    def __init__(self, data: TrainingData) -> None:
        likes = data.utility.likes
        self._links = normalise_rows(data.links).T
        self._to_visitors, self._to_pages = normalise_rows(likes.T.tocsr()).T, normalise_rows(likes).T
        self._step_kinds = np.maximum(np.sign(degrees(data.links)) + np.sign(data.utility.popularity), 1)

    def scores(self, preferences: Preferences) -> Scores:
        liked, start = preferences.liked(), np.zeros(len(self._step_kinds))
        start[liked.pages] = liked.values
        rank = start
        for _ in range(_STEPS):
            leaving = _DAMPING * rank / self._step_kinds
            rank = self._links @ leaving + self._to_pages @ (self._to_visitors @ leaving)
            rank += (1 - rank.sum()) * start
        return rank


def normalise_rows(matrix: csr_array) -> csr_array:
    """Normalise each non-empty row to sum to 1, giving transition probabilities."""
    sums = np.repeat(matrix.sum(axis=1), degrees(matrix))
    return with_entries(matrix, matrix.data / np.where(sums > 0, sums, 1))
