"""From the pages that match to their order: content, reputation and penalties, with duplicates folded."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from silkline.model.fingerprints import Kind
from silkline.model.pages import GONE, OFF_TOPIC
from silkline.search.words import split_words

WEIGHTS = {"title": 3.0, "headings": 1.0, "emphasis": 0.5, "url": 1.0, "anchors": 1.5, "body": 1.0}
"""Each field has a BM25 of its own, so a title counts the same over a long text as over a short one."""

MAX_RANKED = 1000
NEAR = 8
"""The most words between two that are near each other."""

NEVER_SHOWN = (GONE, "soft_404")

# Shares of the BM25 score.
_NEARNESS, _WHOLE_TITLE = 0.6, 0.5
# The most that each can add or take, as a share of the content score.
_PAGERANK, _CLICKS = 0.2, 0.5
_CLICKS_FOR_HALF = 5
_VISITS, _VISITS_FOR_HALF = 0.3, 20
_STANDING_OUT = 2
# Shares of all the rest.
_SPAM_PENALTY, _OFF_TOPIC_PENALTY = 0.9, 0.5
_TITLE_PARTS = re.compile(r"\s[-–—|·:»]+\s|[|｜]")


class PageFacts(NamedTuple):
    """What is known of a page apart from its words."""

    link_id: int
    url: str
    title: str
    date: str | None
    language: str | None
    labels: list[str]
    content_type: str
    duplicate_of: str | None
    duplicate_kind: str | None


class Match(NamedTuple):
    page: PageFacts
    bm25: float  # weighted, over all fields
    nearness: float  # from 0 to 1


class Ranked(NamedTuple):
    page: PageFacts
    best: Match  # the page's own, or that of a duplicate which scores higher
    score: float
    parts: dict[str, float]  # all but BM25
    duplicates: list[str]


def rarity(holders: int, pages: int) -> float:
    """BM25's inverse document frequency, in the form that stays above 0 however common a word is."""
    return math.log(1 + (pages - holders + 0.5) / (holders + 0.5))


def nearness(*, near_pairs: int, pairs: int, has_phrase: bool) -> float:
    return (near_pairs / max(pairs, 1) + has_phrase) / 2


def is_spam(labels: Iterable[str]) -> bool:
    return any(label not in (OFF_TOPIC, "empty") for label in labels)


def content_parts(match: Match, words: list[str]) -> dict[str, float]:
    """What the content earns beyond BM25."""
    is_named = _is_whole_title(words, match.page.title)
    return {"nearness": _NEARNESS * match.nearness * match.bm25, "whole_title": _WHOLE_TITLE * is_named * match.bm25}


def rank(
    matches: Iterable[Match],
    words: list[str],
    standings: Mapping[int, float],
    clicks: Mapping[int, int],
    visits: Mapping[int, int],
) -> list[Ranked]:
    scored = []
    for match in matches:
        page, parts = match.page, content_parts(match, words)
        content = match.bm25 + sum(parts.values()) if words else 1.0
        standing, clicked = standings.get(page.link_id, 1.0), clicks.get(page.link_id, 0)
        parts |= {} if words else {"filters": content}
        parts["pagerank"] = content * _PAGERANK * (standing - 1) / (standing + 1)
        parts["clicks"] = content * _CLICKS * clicked / (clicked + _CLICKS_FOR_HALF)
        if visited := math.log1p(visits.get(page.link_id, 0)):
            parts["visits"] = content * _VISITS * visited / (visited + math.log1p(_VISITS_FOR_HALF))
        penalty = _SPAM_PENALTY if is_spam(page.labels) else _OFF_TOPIC_PENALTY if OFF_TOPIC in page.labels else 0.0
        parts["penalty"] = 0.0 - penalty * (match.bm25 + sum(parts.values()))
        scored.append(Ranked(page, match, match.bm25 + sum(parts.values()), parts, []))
    return _folded(sorted(scored, key=lambda each: (-each.score, each.page.link_id)))


def _is_whole_title(words: list[str], title: str) -> bool:
    """Whether the words, unstemmed, are the title or the part of it before the site's name."""
    if not words or (title.isascii() and words[0] not in title.lower()):
        return False
    return any(split_words(name) == words for name in {title, _TITLE_PARTS.split(title, maxsplit=1)[0]})


def _folded(in_order: list[Ranked]) -> list[Ranked]:
    """A cluster stands where its best page does. It shows its original, if that matches too."""
    pages, scores = {each.page.url: each.page for each in in_order}, {each.page.url: each.score for each in in_order}
    clusters: dict[str, list[Ranked]] = {}
    for each in in_order:
        original = _original(each.page, pages)
        # A part that matches far better than its whole has words of its own, and those were asked for.
        stands_out = each.page.duplicate_kind == Kind.PARTIAL and each.score > _STANDING_OUT * scores.get(
            original, math.inf
        )
        clusters.setdefault(each.page.url if stands_out else original, []).append(each)
    folded = []
    for original, cluster in clusters.items():
        shown = pages.get(original, cluster[0].page)
        others = [each.page.url for each in cluster if each.page is not shown]
        folded.append(cluster[0]._replace(page=shown, duplicates=others))
    return folded


def _original(page: PageFacts, matching: Mapping[str, PageFacts]) -> str:
    seen = {page.url}
    while page.duplicate_of and page.duplicate_of in matching and page.duplicate_of not in seen:
        page = matching[page.duplicate_of]
        seen.add(page.url)
    # Parts of an original that does not match need have nothing in common.
    return page.duplicate_of if page.duplicate_of and page.duplicate_kind != Kind.PARTIAL else page.url
