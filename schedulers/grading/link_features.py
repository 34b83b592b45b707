"""What the link model sees of a link."""

from functools import lru_cache
from math import log, log1p, sqrt
from typing import NamedTuple

from silkline.plugins import Evidence, PendingLink, Topic
from silkline.schedulers.grading.phrase_matching import Phrases, fold, path_words, terms
from silkline.schedulers.grading.topic_region import Region
from silkline.schedulers.grading.vocabulary import Vocabulary
from silkline.schedulers.standings import standing_factor


class Measures(NamedTuple):
    """Numbers that mean the same for every topic, so that their weights can be known before the first fetch."""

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
    pattern_record: float
    rank: float


# Logarithms of odds, chosen with benchmarks/focus.py where it can show them. A crawl soon moves them.
PRIOR = Measures(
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
    pattern_record=1.0,
    rank=0.5,
)


class Words(NamedTuple):
    terms: tuple[str, ...]
    has_keyword: bool
    has_place: bool


class Features(NamedTuple):
    measures: Measures
    tokens: list[tuple[str, tuple[str | int, ...], float]]  # how to name one, the tokens, and the value of each


_PATTERN_DOUBT = 5  # fetches
_REMEMBERED_TEXTS = 10_000


class LinkFeatures:
    def __init__(self, topic: Topic) -> None:
        self.vocabulary = Vocabulary()
        self._keywords = Phrases(topic.keywords, inflected=True)
        self._region = Region(topic.places, topic.languages) if topic.places else None
        # A link is scored many times, and mostly with the same words.
        self._words = lru_cache(_REMEMBERED_TEXTS)(self._read)
        self._address = lru_cache(_REMEMBERED_TEXTS)(self._read_address)

    def of(self, link: PendingLink) -> Features:
        evidence, vocabulary = link.evidence, self.vocabulary
        anchor, nearby = self._words("\n".join(evidence.anchors)), self._words(evidence.nearby)
        url, host = self._address(link.url)
        slant = vocabulary.slant_of(anchor.terms)
        leaning_now = vocabulary.slant_of(nearby.terms).leaning
        measures = Measures(
            constant=1.0,
            anchor_keyword=anchor.has_keyword,
            nearby_keyword=nearby.has_keyword,
            url_keyword=url.has_keyword,
            place=anchor.has_place or url.has_place,
            anchor_leaning=slant.leaning,
            anchor_prominence=slant.prominence,
            anchor_spread=slant.spread,
            nearby_leaning=(leaning_now + evidence.nearby_leaning) / (evidence.nearby_count + 1),
            url_leaning=vocabulary.slant_of(url.terms).leaning,
            mean_parent=evidence.total_value / evidence.parents if evidence.parents else 0.5,
            best_parent=evidence.best_value,
            good_parents=_counted(evidence.total_value),
            poor_parents=_counted(evidence.parents - evidence.total_value),
            detour=_counted(evidence.detour),
            depth=_counted(link.depth) / 2,
            pattern_record=(link.pattern_value - link.pattern_fetches / 2) / (link.pattern_fetches + _PATTERN_DOUBT),
            rank=log(standing_factor(link.standing)),
        )
        groups = (
            ('the anchor word "{}"', anchor.terms, 2.5),
            ("an anchor of {}", _shape(evidence), 2.0),
            ('an anchor that ends in "{}"', tuple(text[-2:] for text in evidence.anchors[:1]), 2.0),
            ('the nearby word "{}"', nearby.terms, 1.25),
            ('the URL word "{}"', url.terms, 2.5),
            ("the domain {}", host, 1.25),
            ("the URL pattern {}", (link.pattern,) if link.pattern else (), 0.5),
            ("what a parent's other links have given", evidence.latest_parents, 2.5),
        )
        return Features(measures, [(kind, some, say / sqrt(len(some))) for kind, some, say in groups if some])

    def leaning(self, text: str) -> float:
        return self.vocabulary.slant_of(self._words(text).terms).leaning

    def _read(self, text: str) -> Words:
        folded = fold(text)
        has_place = self._region is not None and self._region.names.occur_in(folded)
        return Words(tuple(terms(folded)), self._keywords.occur_in(folded), has_place)

    def _read_address(self, url: str) -> tuple[Words, tuple[str, str]]:
        words, host = self._read(path_words(url)), url.partition("://")[2].partition("/")[0]
        if self._region and self._region.has_domain_of(url):
            words = words._replace(has_place=True)
        return words, (host, "." + host.rpartition(".")[2])


def _shape(evidence: Evidence) -> tuple[str, ...]:
    """A name, a common noun and a headline lead to different kinds of page, even if their words are all new."""
    if not evidence.anchors:
        return ("no words",)
    length = ("one word", "two words", "several words")[min(evidence.anchors[0].count(" "), 2)]
    case = ", capitalised" if all(text[:1].isupper() for text in evidence.anchors) else ""
    return (f"{length}{case}, {'within text' if evidence.nearby else 'on its own'}",)


def _counted(count: float) -> float:
    """Bounded, or a link in a site's menu, with thousands of parents, would outweigh all else."""
    return min(log1p(max(count, 0)), 3.0)
