"""The default method, which mixes the others, and the names of them all."""

from collections.abc import Callable

import numpy as np

from silkline.analytics.recommendations.clusters import CoClusters, VisitorClusters
from silkline.analytics.recommendations.content_based import NearestTexts, TrainedProfile
from silkline.analytics.recommendations.factors import Factorisation, TruncatedSvd
from silkline.analytics.recommendations.neighbours import SimilarPages, SimilarVisitors
from silkline.analytics.recommendations.training_data import Evidence, Method, Taste, best_pages, rows_summed
from silkline.analytics.recommendations.walks import (
    CountedClicks,
    MostPopular,
    OwnLinks,
    PersonalisedPageRank,
    as_steps,
)
from silkline.model.link_graph import Scores

_PRIOR_CLICKS = 20  # with this many clicks from a page, they count as much as all else
_VOTES = 100  # pages that each method may put forward
_Weights = dict[Callable[[Evidence], Method], float]
_OF_THE_CRAWL: _Weights = {OwnLinks: 4.0, NearestTexts: 2.0, PersonalisedPageRank: 1.0}
_OF_THE_MATRIX: _Weights = {SimilarPages: 1.0, SimilarVisitors: 1.0, TruncatedSvd: 0.5, VisitorClusters: 0.5}


class Blend:
    """The chance of each next click. The other methods say what to expect until a page has clicks enough of its own."""

    def __init__(self, evidence: Evidence) -> None:
        weights = _OF_THE_CRAWL | (_OF_THE_MATRIX if evidence.utility.matrix.nnz else {})
        self._methods: list[tuple[Method, float]] = [(method(evidence), weight) for method, weight in weights.items()]
        self._is_fit = evidence.is_fit
        clicks = evidence.next_clicks.sum(axis=1)
        self._steps, self._trust = as_steps(evidence.next_clicks), clicks / (clicks + _PRIOR_CLICKS)

    def scores(self, taste: Taste) -> Scores:
        liked = taste.liked()
        counted = rows_summed(self._steps, Taste(liked.pages, liked.values * self._trust[liked.pages]))
        expected = np.zeros(len(counted))
        for method, weight in self._methods:
            scores = method.scores(taste) * self._is_fit
            best = best_pages(scores, taste.pages, _VOTES)
            expected[best] += weight * scores[best] / scores[best].sum()
        return np.asarray(counted + (1 - counted.sum()) * expected / (expected.sum() or 1))


METHODS: dict[str, Callable[[Evidence], Method]] = {
    "blend": Blend,
    "popular": MostPopular,
    "clicks": CountedClicks,
    "links": OwnLinks,
    "content": NearestTexts,
    "profile": TrainedProfile,
    "users": SimilarVisitors,
    "items": SimilarPages,
    "pagerank": PersonalisedPageRank,
    "kmeans": VisitorClusters,
    "coclusters": CoClusters,
    "svd": TruncatedSvd,
    "factors": Factorisation,
}
DEFAULT = "blend"
WITHOUT_VISITORS = ("blend", "links", "content", "profile", "pagerank")
