"""The default recommendation method, which blends the others, and the registry of methods by name."""

from collections.abc import Callable

import numpy as np

from silkline.analytics.recommendations.clusters import CoClusters, VisitorClusters
from silkline.analytics.recommendations.content_based import NearestTexts, TrainedProfile
from silkline.analytics.recommendations.factors import Factorisation, TruncatedSvd
from silkline.analytics.recommendations.neighbours import SimilarPages, SimilarVisitors
from silkline.analytics.recommendations.training_data import (
    Method,
    Preferences,
    TrainingData,
    best_pages,
    weighted_row_sum,
)
from silkline.analytics.recommendations.walks import (
    CountedClicks,
    MostPopular,
    OwnLinks,
    PersonalisedPageRank,
    normalise_rows,
)
from silkline.model.link_graph import Scores

_PRIOR_CLICKS = 20  # this many clicks from a page weigh as much as the prior
_CANDIDATES_PER_METHOD = 100
_Weights = dict[Callable[[TrainingData], Method], float]
_CRAWL_WEIGHTS: _Weights = {OwnLinks: 4.0, NearestTexts: 2.0, PersonalisedPageRank: 1.0}
_COLLABORATIVE_WEIGHTS: _Weights = {SimilarPages: 1.0, SimilarVisitors: 1.0, TruncatedSvd: 0.5, VisitorClusters: 0.5}


class Blend:
    """Estimates the probability of each next click.

    The other methods supply a prior, which dominates until a page has enough clicks of its own.
    """

    def __init__(self, data: TrainingData) -> None:
        weights = _CRAWL_WEIGHTS | (_COLLABORATIVE_WEIGHTS if data.utility.matrix.nnz else {})
        self._methods: list[tuple[Method, float]] = [(method(data), weight) for method, weight in weights.items()]
        self._is_eligible = data.is_eligible
        clicks = data.next_clicks.sum(axis=1)
        self._transitions, self._confidence = normalise_rows(data.next_clicks), clicks / (clicks + _PRIOR_CLICKS)

    def scores(self, preferences: Preferences) -> Scores:
        liked = preferences.liked()
        observed = weighted_row_sum(
            self._transitions, Preferences(liked.pages, liked.values * self._confidence[liked.pages])
        )
        prior = np.zeros(len(observed))
        for method, weight in self._methods:
            scores = method.scores(preferences) * self._is_eligible
            best = best_pages(scores, preferences.pages, _CANDIDATES_PER_METHOD)
            prior[best] += weight * scores[best] / scores[best].sum()
        return np.asarray(observed + (1 - observed.sum()) * prior / (prior.sum() or 1))


METHODS: dict[str, Callable[[TrainingData], Method]] = {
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
