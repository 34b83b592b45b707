"""Methods that follow clicks, links and visitors from page to page."""

import numpy as np
from scipy.sparse import csr_array

from silkline.analytics.recommendations.training_data import Evidence, Taste, rows_summed, with_entries
from silkline.model.link_graph import Scores, degrees

_GOING_ON = 0.5  # far below PageRank's usual damping, or every walk would end at the same few hubs
_STEPS = 6
_INWARD = 0.25  # what a link to the page counts, beside a link from it


class MostPopular:
    def __init__(self, evidence: Evidence) -> None:
        self._popularity = evidence.utility.popularity

    def scores(self, taste: Taste) -> Scores:
        return self._popularity


class CountedClicks:
    """The share of a page's readers who went to each other page next."""

    def __init__(self, evidence: Evidence) -> None:
        self._steps = as_steps(evidence.next_clicks)

    def scores(self, taste: Taste) -> Scores:
        return rows_summed(self._steps, taste.liked())


class OwnLinks:
    """A page's links, the most visited first, or without visits the most linked to. Links to it count a little."""

    def __init__(self, evidence: Evidence) -> None:
        links, popularity = evidence.links, evidence.utility.popularity
        both = links + _INWARD * links.T
        appeal = np.sqrt(1 + (popularity if popularity.any() else links.sum(axis=0)))
        self._steps = as_steps(with_entries(both, both.data * appeal[both.indices]))

    def scores(self, taste: Taste) -> Scores:
        return rows_summed(self._steps, taste.liked())


class PersonalisedPageRank:
    """A walk from the liked pages. Each step follows a link, or goes to another page of one of this page's visitors."""

    def __init__(self, evidence: Evidence) -> None:
        likes = evidence.utility.likes
        self._links = as_steps(evidence.links).T
        self._to_visitors, self._to_pages = as_steps(likes.T.tocsr()).T, as_steps(likes).T
        self._ways = np.maximum(np.sign(degrees(evidence.links)) + np.sign(evidence.utility.popularity), 1)

    def scores(self, taste: Taste) -> Scores:
        liked, start = taste.liked(), np.zeros(len(self._ways))
        start[liked.pages] = liked.values
        rank = start
        for _ in range(_STEPS):
            leaving = _GOING_ON * rank / self._ways
            rank = self._links @ leaving + self._to_pages @ (self._to_visitors @ leaving)
            rank += (1 - rank.sum()) * start
        return rank


def as_steps(matrix: csr_array) -> csr_array:
    """Each row that has entries adds up to 1."""
    sums = np.repeat(matrix.sum(axis=1), degrees(matrix))
    return with_entries(matrix, matrix.data / np.where(sums > 0, sums, 1))
