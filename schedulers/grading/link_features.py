"""Extracts the link model's features from a link."""

from functools import lru_cache
from math import log, log1p, sqrt
from typing import NamedTuple

from silkline.plugins import Evidence, PendingLink, Topic
from silkline.schedulers.grading.phrase_matching import PhraseMatcher, fold, path_words, terms
from silkline.schedulers.grading.topic_region import RegionMatcher
from silkline.schedulers.grading.vocabulary import Vocabulary
from silkline.schedulers.standings import standing_factor


class DenseFeatures(NamedTuple):
    """Features that mean the same for every topic, so that their weights can be set before the first fetch."""

    constant: float
    anchor_keyword: float
    nearby_keyword: float
    url_keyword: float
    place: float
    anchor_leaning: float
    anchor_prominence: float
    anchor_spread: float
    nearby_leaning: float
    url_leaning: float
    mean_parent: float
    best_parent: float
    good_parents: float
    poor_parents: float
    detour: float
    depth: float
    pattern_yield: float
    rank: float


# The initial weights, as log-odds, tuned with benchmarks/focus.py where possible. Training soon changes them.
PRIOR = DenseFeatures(
    constant=-4.5,
    anchor_keyword=3.0,
    nearby_keyword=0.4,
    url_keyword=1.0,
    place=1.0,
    anchor_leaning=0.8,
    anchor_prominence=2.5,
    anchor_spread=-2.0,
    nearby_leaning=1.6,
    url_leaning=0.5,
    mean_parent=2.0,
    best_parent=0.0,
    good_parents=1.1,
    poor_parents=-0.3,
    detour=-0.3,
    depth=0.0,
    pattern_yield=1.0,
    rank=0.5,
)


class AnalysedText(NamedTuple):
    """The terms of a text, and whether it contains a keyword or names the topic's region."""

    terms: tuple[str, ...]
    has_keyword: bool
    has_place: bool


class Features(NamedTuple):
    """One link's dense and sparse features."""

    dense: DenseFeatures
    tokens: list[tuple[str, tuple[str | int, ...], float]]  # per group: a name template, its tokens, each one's value


_PATTERN_SMOOTHING = 5  # in fetches; shrinks the yield of a pattern with few fetches towards 0
_TEXT_CACHE_SIZE = 10_000


class LinkFeatures:
    """Computes the features of links for one topic."""

    def __init__(self, topic: Topic) -> None:
        self.vocabulary = Vocabulary()
        self._keywords = PhraseMatcher(topic.keywords, inflected=True)
        self._region = RegionMatcher(topic.places, topic.languages) if topic.places else None
        # A link is scored many times, and mostly with the same words.
        self._cached_text = lru_cache(_TEXT_CACHE_SIZE)(self._analyse_text)
        self._cached_url = lru_cache(_TEXT_CACHE_SIZE)(self._analyse_url)

    def of(self, link: PendingLink) -> Features:
        evidence, vocabulary = link.evidence, self.vocabulary
        anchor, nearby = self._cached_text("\n".join(evidence.anchors)), self._cached_text(evidence.nearby)
        url, host = self._cached_url(link.url)
        anchor_scores = vocabulary.score_terms(anchor.terms)
        current_leaning = vocabulary.score_terms(nearby.terms).leaning
        dense = DenseFeatures(
            constant=1.0,
            anchor_keyword=anchor.has_keyword,
            nearby_keyword=nearby.has_keyword,
            url_keyword=url.has_keyword,
            place=anchor.has_place or url.has_place,
            anchor_leaning=anchor_scores.leaning,
            anchor_prominence=anchor_scores.prominence,
            anchor_spread=anchor_scores.spread,
            nearby_leaning=(current_leaning + evidence.nearby_leaning) / (evidence.nearby_count + 1),
            url_leaning=vocabulary.score_terms(url.terms).leaning,
            mean_parent=evidence.total_value / evidence.parents if evidence.parents else 0.5,
            best_parent=evidence.best_value,
            good_parents=_capped_log(evidence.total_value),
            poor_parents=_capped_log(evidence.parents - evidence.total_value),
            detour=_capped_log(evidence.detour),
            depth=_capped_log(link.depth) / 2,
            pattern_yield=(link.pattern_value - link.pattern_fetches / 2) / (link.pattern_fetches + _PATTERN_SMOOTHING),
            rank=log(standing_factor(link.standing)),
        )
        groups = (  # the templates are hashed with the tokens, so editing one invalidates stored weights
            ('the anchor word "{}"', anchor.terms, 2.5),
            ("an anchor of {}", _anchor_shape(evidence), 2.0),
            ('an anchor that ends in "{}"', tuple(text[-2:] for text in evidence.anchors[:1]), 2.0),
            ('the nearby word "{}"', nearby.terms, 1.25),
            ('the URL word "{}"', url.terms, 2.5),
            ("the domain {}", host, 1.25),
            ("the URL pattern {}", (link.pattern,) if link.pattern else (), 0.5),
            ("what a parent's other links have given", evidence.latest_parents, 2.5),
        )
        return Features(
            dense, [(template, tokens, weight / sqrt(len(tokens))) for template, tokens, weight in groups if tokens]
        )

    def leaning(self, text: str) -> float:
        """Return how typical the words of `text` are of on-topic pages; see `TermScores`."""
        return self.vocabulary.score_terms(self._cached_text(text).terms).leaning

    def _analyse_text(self, text: str) -> AnalysedText:
        folded = fold(text)
        has_place = self._region is not None and self._region.names.matches_any(folded)
        return AnalysedText(tuple(terms(folded)), self._keywords.matches_any(folded), has_place)

    def _analyse_url(self, url: str) -> tuple[AnalysedText, tuple[str, str]]:
        words, host = self._analyse_text(path_words(url)), url.partition("://")[2].partition("/")[0]
        if self._region and self._region.has_domain_of(url):
            words = words._replace(has_place=True)
        return words, (host, "." + host.rpartition(".")[2])


def _anchor_shape(evidence: Evidence) -> tuple[str, ...]:
    """Describe the anchor's length, case and surroundings, as one token.

    A name, a common noun and a headline lead to different kinds of page, even if their words are all new.
    """
    if not evidence.anchors:
        return ("no words",)
    length = ("one word", "two words", "several words")[min(evidence.anchors[0].count(" "), 2)]
    case = ", capitalised" if all(text[:1].isupper() for text in evidence.anchors) else ""
    return (f"{length}{case}, {'within text' if evidence.nearby else 'on its own'}",)


def _capped_log(count: float) -> float:
    """Return log(1 + count), capped so that a menu link with thousands of parents does not outweigh all else."""
    return min(log1p(max(count, 0)), 3.0)
