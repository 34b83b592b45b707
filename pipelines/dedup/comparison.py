"""Compares two texts word by word, to confirm or reject the candidates from the index and choose the original."""

from collections.abc import Callable, Container
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from silkline.model.fingerprints import Fingerprint, FingerprintEntry, Kind
from silkline.pipelines.dedup.fingerprinting import FEW_WORDS
from silkline.pipelines.dedup.hashing import SHINGLE_WORDS, lengths_of, sentence_keys, shingles_of

_MIN_JACCARD = 0.8  # Jaccard similarity
_MIN_CONTAINMENT = 0.6  # the share of the copy's nodes, by weight
_MIN_NODE_SHARE = 0.7  # the share of a node's words that must be copied for the node to count
# A copied passage: (maximum gap between shared shingles, minimum number of them, their minimum share of the passage).
_PASSAGE_THRESHOLDS = (
    (SHINGLE_WORDS + 1, 30, 0.7),
    (4 * SHINGLE_WORDS + 1, 400, 0.5),
)  # verbatim, or reworded but very long
_MIN_PARTIAL_WORDS = 80  # anything shorter is a quotation
_EQUAL_SIZE_RATIO = 0.9  # texts with at least this size ratio count as equally long
_FREQUENT = 3  # occurrences of a headline word
_MAX_DIFFERING_LINKS = 2  # allows for a page's links to itself and to the next page


class Similarity(NamedTuple):
    """The kind of duplicate that a text is, and its similarity score from 0 to 1."""

    kind: Kind
    score: float


class MatchedSection(NamedTuple):
    """A section of an original, and how many of its paragraphs a copy contains."""

    heading: str  # empty before the first
    found: int
    paragraphs: int


class ContentText:
    """A text with its boilerplate sentences removed."""

    def __init__(self, fingerprint: Fingerprint, boilerplate: Container[int]) -> None:
        self.fingerprint = fingerprint
        self.words, self.paragraph_ends = fingerprint.words, fingerprint.paragraph_ends
        keys = sentence_keys(self.words, fingerprint.sentence_ends).tolist() if boilerplate else []
        if not all(is_content := [key not in boilerplate for key in keys]):
            kept = np.repeat(is_content, lengths_of(fingerprint.sentence_ends))
            self.words = self.words[kept]
            self.paragraph_ends = np.concatenate([[0], np.cumsum(kept)])[self.paragraph_ends]
        self.size = len(self.words)

    @cached_property
    def shingles(self) -> NDArray[Any]:
        return shingles_of(self.words)

    @cached_property
    def sorted_shingles(self) -> NDArray[Any]:
        return np.sort(self.shingles)

    def is_longer_than(self, other: "ContentText") -> bool:
        """Return whether this text is clearly longer than `other`."""
        return other.size < _EQUAL_SIZE_RATIO * self.size

    def shingles_in(self, other: "ContentText") -> NDArray[Any]:
        """Return a mask of this text's shingles that also occur in `other`."""
        theirs = other.sorted_shingles
        return np.asarray(theirs.take(np.searchsorted(theirs, self.shingles), mode="clip") == self.shingles)

    def nodes_in(self, other: "ContentText") -> NDArray[Any]:
        """Return a mask of the headings and paragraphs that `other` contains, at any position and depth."""
        copied = np.concatenate([[0], np.cumsum(_copied_words(self.shingles_in(other)))])
        found = lengths_of(copied[self.paragraph_ends])
        return np.asarray((found > 0) & (found >= _MIN_NODE_SHARE * lengths_of(self.paragraph_ends)))


def similarity(copy: ContentText, original: ContentText, *, same_site: bool) -> Similarity | None:
    """Return how `copy` duplicates `original`, or None. A stage applies only if it ran on both fingerprints."""
    one, other = copy.fingerprint, original.fingerprint
    if _links_differ(one, other, same_site=same_site) or (
        same_site and one.fields != other.fields and one.fields and other.fields
    ):
        return None
    if one.digest is not None and one.digest == other.digest:
        is_boilerplate = copy.size < FEW_WORDS <= len(one.words)  # such as one description for many products
        return None if is_boilerplate and one.headline_words != other.headline_words else Similarity(Kind.EXACT, 1.0)
    if one.is_index or other.is_index:
        return _index_similarity(one, other)
    if copy.size < FEW_WORDS or original.size < FEW_WORDS or _differ_in_subject(copy, original, same_site=same_site):
        return None
    if one.bands and other.bands and (score := jaccard(copy, original)) >= _MIN_JACCARD:
        return Similarity(Kind.NEAR, score)
    if (
        one.layers is not None
        and other.layers is not None
        and (score := containment(copy, original)) >= _MIN_CONTAINMENT
    ):
        return Similarity(Kind.PARTIAL, score)
    return None


def jaccard(one: ContentText, other: ContentText) -> float:
    """Return the Jaccard similarity of two texts' shingles."""
    return _jaccard(one.sorted_shingles, other.sorted_shingles)


def containment(part: ContentText, whole: ContentText) -> float:
    """Return the share of each of `part`'s layers that `whole` contains, averaged by the layers' weights.

    A node's weight is the square root of its length, so that one long paragraph, added or quoted, cannot dominate.
    """
    layers, found, lengths = part.fingerprint.layers, part.nodes_in(whole), lengths_of(part.paragraph_ends)
    assert layers is not None
    if lengths[found].sum() < _MIN_PARTIAL_WORDS:
        return 0.0
    weights = np.sqrt(lengths)
    return float(np.bincount(layers, weights * found).sum() / np.bincount(layers, weights).sum())


def sections_in(original: ContentText, copy: ContentText) -> list[MatchedSection]:
    """Return the sections of `original` from which `copy` contains any paragraph."""
    if min(original.size, copy.size) < SHINGLE_WORDS:
        return []
    found, has_words = original.nodes_in(copy), lengths_of(original.paragraph_ends) > 0
    headings = [(-1, ""), *original.fingerprint.headings]
    ends = [*(number for number, _ in headings[1:]), len(found)]
    sections = (
        MatchedSection(heading, int(found[number + 1 : end].sum()), int(has_words[number + 1 : end].sum()))
        for (number, heading), end in zip(headings, ends, strict=True)
    )
    return [section for section in sections if section.found]


def _copied_words(shared: NDArray[Any]) -> NDArray[Any]:
    """Return a mask of the words in copied passages: long runs of shared shingles with occasional changed words.

    Pages generated from one template also share many shingles, but in short runs between the words that differ.
    """
    copied = np.zeros(len(shared) + SHINGLE_WORDS - 1, bool)
    positions = np.flatnonzero(shared)
    for max_gap, min_count, min_share in _PASSAGE_THRESHOLDS:
        breaks = np.flatnonzero(np.diff(positions) > max_gap) + 1
        for first, end in pairwise([0, *breaks.tolist(), len(positions)]):
            if end - first >= min_count and end - first >= min_share * (positions[end - 1] - positions[first]):
                copied[positions[first] : positions[end - 1] + SHINGLE_WORDS] = True
    return copied


def _links_differ(one: Fingerprint, other: Fingerprint, *, same_site: bool) -> bool:
    """Return whether two pages' links differ too much for them to be duplicates.

    This distinguishes index pages, and short pages of one site, whose text may only introduce a list.
    """
    ours, theirs = set(one.links), set(other.links)
    if one.is_index or other.is_index:
        return len(ours ^ theirs) > min(2 * _MAX_DIFFERING_LINKS, len(ours & theirs) / 4)
    return same_site and min(len(ours - theirs), len(theirs - ours)) > _MAX_DIFFERING_LINKS


def _index_similarity(one: Fingerprint, other: Fingerprint) -> Similarity | None:
    """Detect index pages that have the same list in another order, or under another date."""
    if not (one.is_index and other.is_index and one.bands and one.links and one.links == other.links):
        return None
    score = _jaccard(np.sort(one.words), np.sort(other.words))
    return Similarity(Kind.NEAR, score) if score >= _MIN_JACCARD else None


def _differ_in_subject(copy: ContentText, original: ContentText, *, same_site: bool) -> bool:
    """Return whether two texts look like one template filled in for different subjects.

    Each such page repeats words of its own headline that the other page lacks.
    """

    def repeats_own_headline(text: ContentText, other: ContentText, margin: int) -> bool:
        words = set(text.fingerprint.headline_words).difference(other.fingerprint.headline_words)
        counts = ((np.count_nonzero(text.words == word), np.count_nonzero(other.words == word)) for word in words)
        return any(here >= margin + 2 * there for here, there in counts)

    margin = 1 if same_site else _FREQUENT  # the name of a site may be in its titles and in a line of its text
    return repeats_own_headline(copy, original, margin) and (
        repeats_own_headline(original, copy, margin) or (same_site and repeats_own_headline(copy, original, _FREQUENT))
    )


def _jaccard(one: NDArray[Any], other: NDArray[Any]) -> float:
    """Return the Jaccard similarity of two sorted arrays, taken as sets."""
    union = _count_distinct(np.sort(np.concatenate([one, other]), kind="stable"))
    return (_count_distinct(one) + _count_distinct(other) - union) / union


def _count_distinct(ordered: NDArray[Any]) -> int:
    return 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))


class ComparedText(NamedTuple):
    """One side of a comparison: a text's index entry and its content."""

    entry: FingerprintEntry
    text: ContentText


class DuplicateMatch(NamedTuple):
    """An indexed text that duplicates the text being checked, or is duplicated by it."""

    other: FingerprintEntry
    digest: int | None  # the other text's exact hash
    other_is_original: bool
    similarity: Similarity


def compare(this: ComparedText, other: ComparedText, preference: Callable[[str], int]) -> DuplicateMatch | None:
    """Decide which of two texts would be the original, and return the match if the other is its duplicate."""

    def preference_key(one: ComparedText, opponent: ComparedText) -> tuple[int, bool]:
        return -preference(one.entry.site), opponent.text.fingerprint.canonical == one.entry.id

    def originality_key(one: ComparedText, opponent: ComparedText) -> tuple[object, ...]:
        name, opponent_name = one.entry.name, opponent.entry.name
        return (
            not one.text.fingerprint.is_off_topic,  # or neither would be exported
            one.entry.id in opponent.text.fingerprint.featured,  # the other page is a listing that features this one
            one.text.is_longer_than(opponent.text),
            preference_key(one, opponent),
            one.text.fingerprint.canonical is None,
            opponent_name.startswith((f"{name}?", f"{name}&", f"{name};")),
            -one.entry.arrival,
        )

    copy, original = (this, other) if originality_key(other, this) > originality_key(this, other) else (other, this)
    found = similarity(copy.text, original.text, same_site=this.entry.site == other.entry.site != "")
    if found and found.kind is Kind.NEAR and preference_key(copy, original) > preference_key(original, copy):
        found = found._replace(kind=Kind.PARTIAL)  # a padded copy must not hide its preferred source
    return DuplicateMatch(other.entry, other.text.fingerprint.digest, original is other, found) if found else None
