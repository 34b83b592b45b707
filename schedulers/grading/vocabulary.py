"""Which words speak for a topic, judged by the pages that use them."""

from collections.abc import Sequence
from heapq import nlargest
from math import hypot, log, sqrt
from typing import NamedTuple

from silkline.plugins import PageText
from silkline.schedulers.grading.page_terms import page_terms

_RARE = 0.002  # a term's mean weight on a page; well below this, a difference between the sides says little
_MOST_TERMS = 80_000


class Slant(NamedTuple):
    """Means over some terms."""

    leaning: float = 0.0  # above 0 if they are commoner on topic than off it
    prominence: float = 0.0  # on the on-topic page that makes most of them
    spread: float = 0.0  # over off-topic pages: the mark of a link that every page has


class Vocabulary:
    """It needs only each page's relevance, so it serves with any classifier."""

    def __init__(self) -> None:
        self._uses: dict[str, tuple[float, float, float]] = {}  # on topic, off topic, and the most on one page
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
        if len(uses) > _MOST_TERMS:
            self._uses = dict(nlargest(_MOST_TERMS // 2, uses.items(), key=lambda item: item[1][0] + item[1][1]))

    def slant_of(self, terms: Sequence[str]) -> Slant:
        leaning = prominence = spread = 0.0
        for on, off, peak in filter(None, map(self._uses.get, terms)):
            off /= self._off_pages
            leaning += log((on / self._on_pages + _RARE) / (off + _RARE))
            prominence += peak
            spread += sqrt(off)
        count = len(terms) or 1
        return Slant(leaning / count, prominence / count / 3, 5 * spread / count)  # each of about unit size
