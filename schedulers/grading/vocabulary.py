"""Extracts a page's weighted terms, and tracks how each term is used on on-topic and off-topic pages."""

from collections.abc import Sequence
from functools import lru_cache
from heapq import nlargest
from math import hypot, log, sqrt
from operator import itemgetter
from typing import NamedTuple

from silkline.plugins import PageText
from silkline.schedulers.grading.page_sample import SAMPLE_PAGES_PER_CLASS, excerpt
from silkline.schedulers.grading.phrase_matching import fold, path_words, terms

_TITLE_REPEATS = 3
_MAX_TERMS_PER_PAGE = 400
_SMOOTHING = 0.002  # added to a term's mean weights, so that differences between very rare terms count for little
_MAX_VOCABULARY_SIZE = 80_000


@lru_cache(maxsize=3 * SAMPLE_PAGES_PER_CLASS)  # each refit reads the whole sample again
def page_terms(page: PageText) -> dict[str, float]:
    """Return a page's most frequent terms, with log-scaled counts. The result is cached: do not modify it."""
    text = " ".join([*[page.title] * _TITLE_REPEATS, path_words(page.url), excerpt(page).text])
    commonest = nlargest(_MAX_TERMS_PER_PAGE, terms(fold(text)).items(), key=itemgetter(1))
    return {term: 1 + log(count) if count > 1 else 1.0 for term, count in commonest}


class TermScores(NamedTuple):
    """How a group of terms relates to the topic. Each score is a mean over the terms."""

    leaning: float = 0.0  # the log ratio of on-topic to off-topic use; above 0 if commoner on topic
    prominence: float = 0.0  # the highest weight on any one on-topic page
    spread: float = 0.0  # use on off-topic pages; high for a link that every page has


class Vocabulary:
    """Term statistics for a topic. They need only each page's relevance, so they work with any classifier."""

    def __init__(self) -> None:
        self._uses: dict[str, tuple[float, float, float]] = {}  # weight on topic, off topic, and peak on one page
        self._on_pages = self._off_pages = 1.0

    def add(self, page: PageText, relevance: float) -> None:
        weights, uses = page_terms(page), self._uses
        length = hypot(*weights.values())
        for term, weight in weights.items():
            on, off, peak = uses.get(term, (0.0, 0.0, 0.0))
            share = weight / length
            uses[term] = (on + share * relevance, off + share * (1 - relevance), max(peak, weight * relevance))
        self._on_pages += relevance
        self._off_pages += 1 - relevance
        if len(uses) > _MAX_VOCABULARY_SIZE:
            self._uses = dict(
                nlargest(_MAX_VOCABULARY_SIZE // 2, uses.items(), key=lambda item: item[1][0] + item[1][1])
            )

    def score_terms(self, terms: Sequence[str]) -> TermScores:
        leaning = prominence = spread = 0.0
        for on, off, peak in filter(None, map(self._uses.get, terms)):
            off /= self._off_pages
            leaning += log((on / self._on_pages + _SMOOTHING) / (off + _SMOOTHING))
            prominence += peak
            spread += sqrt(off)
        count = len(terms) or 1
        return TermScores(leaning / count, prominence / count / 3, 5 * spread / count)  # scaled to about 1
