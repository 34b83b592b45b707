"""Ranking of matching pages by content score, popularity and penalties, with duplicates collapsed."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from silkline.model.fingerprints import Kind
from silkline.model.pages import GONE, OFF_TOPIC
from silkline.search.words import split_words

FIELD_WEIGHTS = {"title": 3.0, "headings": 1.0, "emphasis": 0.5, "url": 1.0, "anchors": 1.5, "body": 1.0}
"""Each field has its own BM25 score, so the weight of a title does not depend on the length of the body."""

MAX_RANKED = 1000
MAX_PROXIMITY_GAP = 8
"""The maximum number of words between two terms that earn the proximity bonus."""

EXCLUDED_LABELS = (GONE, "soft_404")

# Shares of the BM25 score.
_PROXIMITY_BONUS, _WHOLE_TITLE_BONUS = 0.6, 0.5
# The maximum effect of each signal, as a share of the content score.
_PAGERANK_WEIGHT, _CLICKS_WEIGHT = 0.2, 0.5
_HALF_WEIGHT_CLICKS = 5
_VISITS_WEIGHT, _HALF_WEIGHT_VISITS = 0.3, 20
_PARTIAL_SCORE_RATIO = 2
# Shares of the score before the penalty.
_SPAM_PENALTY, _OFF_TOPIC_PENALTY = 0.9, 0.5
_TITLE_SEPARATOR = re.compile(r"\s[-–—|·:»]+\s|[|｜]")


class PageFacts(NamedTuple):
    """The metadata of an indexed page."""

    link_id: int
    url: str
    title: str
    date: str | None
    language: str | None
    labels: list[str]
    content_type: str
    duplicate_of: str | None
    duplicate_kind: str | None


class SearchMatch(NamedTuple):
    """A page that matches a query, with its text scores."""

    page: PageFacts
    bm25: float  # weighted, over all fields
    nearness: float  # from 0 to 1


class Ranked(NamedTuple):
    """A ranked result, with its score's components and the URLs of its collapsed duplicates."""

    page: PageFacts
    best: SearchMatch  # the page's own, or that of a duplicate which scores higher
    score: float
    parts: dict[str, float]  # score components other than BM25
    duplicates: list[str]


def idf(matching_pages: int, pages: int) -> float:
    """Return BM25's inverse document frequency, in the variant that is always positive."""
    return math.log(1 + (pages - matching_pages + 0.5) / (matching_pages + 0.5))


def nearness(*, near_pairs: int, pairs: int, has_phrase: bool) -> float:
    """Return a proximity score from 0 to 1: half for term pairs that are close, half for the exact phrase."""
    return (near_pairs / max(pairs, 1) + has_phrase) / 2


def is_spam(labels: Iterable[str]) -> bool:
    return any(label not in (OFF_TOPIC, "empty") for label in labels)


def content_parts(match: SearchMatch, words: list[str]) -> dict[str, float]:
    """Return the content score's bonuses on top of BM25."""
    matches_title = _is_whole_title(words, match.page.title)
    return {
        "nearness": _PROXIMITY_BONUS * match.nearness * match.bm25,
        "whole_title": _WHOLE_TITLE_BONUS * matches_title * match.bm25,
    }


def rank(
    matches: Iterable[SearchMatch],
    words: list[str],
    standings: Mapping[int, float],
    clicks: Mapping[int, int],
    visits: Mapping[int, int],
) -> list[Ranked]:
    """Score the matches, sort them best first and collapse duplicates."""
    scored = []
    for match in matches:
        page, parts = match.page, content_parts(match, words)
        content = match.bm25 + sum(parts.values()) if words else 1.0
        standing, clicked = standings.get(page.link_id, 1.0), clicks.get(page.link_id, 0)
        parts |= {} if words else {"filters": content}
        parts["pagerank"] = content * _PAGERANK_WEIGHT * (standing - 1) / (standing + 1)
        parts["clicks"] = content * _CLICKS_WEIGHT * clicked / (clicked + _HALF_WEIGHT_CLICKS)
        if visited := math.log1p(visits.get(page.link_id, 0)):
            parts["visits"] = content * _VISITS_WEIGHT * visited / (visited + math.log1p(_HALF_WEIGHT_VISITS))
        penalty = _SPAM_PENALTY if is_spam(page.labels) else _OFF_TOPIC_PENALTY if OFF_TOPIC in page.labels else 0.0
        parts["penalty"] = 0.0 - penalty * (match.bm25 + sum(parts.values()))
        scored.append(Ranked(page, match, match.bm25 + sum(parts.values()), parts, []))
    return _collapse_duplicates(sorted(scored, key=lambda each: (-each.score, each.page.link_id)))


def _is_whole_title(words: list[str], title: str) -> bool:
    """Decide whether the unstemmed words equal the title, or its part before the site name."""
    if not words or (title.isascii() and words[0] not in title.lower()):
        return False
    return any(split_words(name) == words for name in {title, _TITLE_SEPARATOR.split(title, maxsplit=1)[0]})


def _collapse_duplicates(ranked: list[Ranked]) -> list[Ranked]:
    """Collapse each cluster of duplicates into one result at the rank of its best page.

    The result shows the cluster's original if that matches too.
    """
    pages, scores = {each.page.url: each.page for each in ranked}, {each.page.url: each.score for each in ranked}
    clusters: dict[str, list[Ranked]] = {}
    for each in ranked:
        original = _original(each.page, pages)
        # Keep a partial duplicate that far outscores its original: the query matched its own text.
        keep_separate = each.page.duplicate_kind == Kind.PARTIAL and each.score > _PARTIAL_SCORE_RATIO * scores.get(
            original, math.inf
        )
        clusters.setdefault(each.page.url if keep_separate else original, []).append(each)
    collapsed = []
    for original, cluster in clusters.items():
        shown = pages.get(original, cluster[0].page)
        others = [each.page.url for each in cluster if each.page is not shown]
        collapsed.append(cluster[0]._replace(page=shown, duplicates=others))
    return collapsed


def _original(page: PageFacts, matching: Mapping[str, PageFacts]) -> str:
    seen = {page.url}
    while page.duplicate_of and page.duplicate_of in matching and page.duplicate_of not in seen:
        page = matching[page.duplicate_of]
        seen.add(page.url)
    # Partial duplicates of an original that does not match may have nothing in common.
    return page.duplicate_of if page.duplicate_of and page.duplicate_kind != Kind.PARTIAL else page.url
