"""Comparing two texts word for word. The index only proposes; this decides."""

from collections.abc import Container
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from silkline.model.fingerprints import Fingerprint, Kind
from silkline.pipelines.dedup.exact import FEW_WORDS
from silkline.pipelines.dedup.hashing import SHINGLE, lengths_of, sentence_keys, shingles_of

_NEAR = 0.8  # Jaccard similarity
_CONTAINED = 0.6  # of the lesser text's nodes, by weight
_NODE_FOUND = 0.7  # of a node's words
# The widest step between shared shingles, the fewest of them, and their least share of the passage.
_PASSAGES = (SHINGLE + 1, 30, 0.7), (4 * SHINGLE + 1, 400, 0.5)  # faithful, or reworded but very long
_SHORTEST_PART = 80  # words; anything less is a quotation
_EQUAL_SIZES = 0.9
_OFTEN = 3
_FEW_OTHER_LINKS = 2  # a link to itself, or to the next page


class Likeness(NamedTuple):
    kind: Kind
    score: float


class Section(NamedTuple):
    heading: str  # empty before the first
    found: int
    paragraphs: int


class OwnText:
    """A text without boilerplate."""

    def __init__(self, fingerprint: Fingerprint, boilerplate: Container[int]) -> None:
        self.fingerprint = fingerprint
        self.words, self.paragraph_ends = fingerprint.words, fingerprint.paragraph_ends
        keys = sentence_keys(self.words, fingerprint.sentence_ends).tolist() if boilerplate else []
        if not all(is_own := [key not in boilerplate for key in keys]):
            kept = np.repeat(is_own, lengths_of(fingerprint.sentence_ends))
            self.words = self.words[kept]
            self.paragraph_ends = np.concatenate([[0], np.cumsum(kept)])[self.paragraph_ends]
        self.size = len(self.words)

    @cached_property
    def shingles(self) -> NDArray[Any]:
        return shingles_of(self.words)

    @cached_property
    def sorted_shingles(self) -> NDArray[Any]:
        return np.sort(self.shingles)

    def is_fuller_than(self, other: "OwnText") -> bool:
        return other.size < _EQUAL_SIZES * self.size

    def shingles_in(self, other: "OwnText") -> NDArray[Any]:
        theirs = other.sorted_shingles
        return np.asarray(theirs.take(np.searchsorted(theirs, self.shingles), mode="clip") == self.shingles)

    def nodes_in(self, other: "OwnText") -> NDArray[Any]:
        """For each heading and paragraph, whether `other` holds it, in any place and at any depth."""
        copied = np.concatenate([[0], np.cumsum(_copied_words(self.shingles_in(other)))])
        found = lengths_of(copied[self.paragraph_ends])
        return np.asarray((found > 0) & (found >= _NODE_FOUND * lengths_of(self.paragraph_ends)))


def likeness(lesser: OwnText, fuller: OwnText, *, same_site: bool) -> Likeness | None:
    """How `lesser` repeats `fuller`, if it does. A stage that did not mark both fingerprints finds nothing."""
    one, other = lesser.fingerprint, fuller.fingerprint
    if _lead_elsewhere(one, other, same_site=same_site) or (
        same_site and one.fields != other.fields and one.fields and other.fields
    ):
        return None
    if one.digest is not None and one.digest == other.digest:
        is_boilerplate = lesser.size < FEW_WORDS <= len(one.words)  # such as one description for many products
        return None if is_boilerplate and one.subject != other.subject else Likeness(Kind.EXACT, 1.0)
    if one.is_index or other.is_index:
        return _of_indexes(one, other)
    if lesser.size < FEW_WORDS or fuller.size < FEW_WORDS or _differ_in_subject(lesser, fuller, same_site=same_site):
        return None
    if one.bands and other.bands and (score := jaccard(lesser, fuller)) >= _NEAR:
        return Likeness(Kind.NEAR, score)
    if one.layers is not None and other.layers is not None and (score := containment(lesser, fuller)) >= _CONTAINED:
        return Likeness(Kind.PARTIAL, score)
    return None


def jaccard(one: OwnText, other: OwnText) -> float:
    return _jaccard(one.sorted_shingles, other.sorted_shingles)


def containment(part: OwnText, whole: OwnText) -> float:
    """The share of each of the part's layers that the whole holds, averaged by the layers' weights.

    A node weighs the square root of its length, so that no one long paragraph, added or quoted, decides.
    """
    layers, found, lengths = part.fingerprint.layers, part.nodes_in(whole), lengths_of(part.paragraph_ends)
    assert layers is not None
    if lengths[found].sum() < _SHORTEST_PART:
        return 0.0
    weights = np.sqrt(lengths)
    return float(np.bincount(layers, weights * found).sum() / np.bincount(layers, weights).sum())


def sections_in(original: OwnText, copy: OwnText) -> list[Section]:
    """The sections of `original` that `copy` holds any paragraph of."""
    if min(original.size, copy.size) < SHINGLE:
        return []
    found, has_words = original.nodes_in(copy), lengths_of(original.paragraph_ends) > 0
    headings = [(-1, ""), *original.fingerprint.headings]
    ends = [*(number for number, _ in headings[1:]), len(found)]
    sections = (
        Section(heading, int(found[number + 1 : end].sum()), int(has_words[number + 1 : end].sum()))
        for (number, heading), end in zip(headings, ends, strict=True)
    )
    return [section for section in sections if section.found]


def _copied_words(shared: NDArray[Any]) -> NDArray[Any]:
    """For each word, whether it lies in a passage: a long run of shared shingles, with a changed word here and there.

    Pages that were made from one pattern share much too, but in short runs between the words that set them apart.
    """
    copied = np.zeros(len(shared) + SHINGLE - 1, bool)
    places = np.flatnonzero(shared)
    for step, fewest, share in _PASSAGES:
        breaks = np.flatnonzero(np.diff(places) > step) + 1
        for first, end in pairwise([0, *breaks.tolist(), len(places)]):
            if end - first >= fewest and end - first >= share * (places[end - 1] - places[first]):
                copied[places[first] : places[end - 1] + SHINGLE] = True
    return copied


def _lead_elsewhere(one: Fingerprint, other: Fingerprint, *, same_site: bool) -> bool:
    """Index pages are told apart by their links. So are a site's brief pages, which may introduce a list."""
    ours, theirs = set(one.links), set(other.links)
    if one.is_index or other.is_index:
        return len(ours ^ theirs) > min(2 * _FEW_OTHER_LINKS, len(ours & theirs) / 4)
    return same_site and min(len(ours - theirs), len(theirs - ours)) > _FEW_OTHER_LINKS


def _of_indexes(one: Fingerprint, other: Fingerprint) -> Likeness | None:
    """The same list in another order, or under another date."""
    if not (one.is_index and other.is_index and one.bands and one.links and one.links == other.links):
        return None
    score = _jaccard(np.sort(one.words), np.sort(other.words))
    return Likeness(Kind.NEAR, score) if score >= _NEAR else None


def _differ_in_subject(lesser: OwnText, fuller: OwnText, *, same_site: bool) -> bool:
    """Pages that were made from one pattern each keep naming what their own headline names, and the other does not."""

    def dwells_on_its_own(text: OwnText, rival: OwnText, least: int) -> bool:
        words = set(text.fingerprint.subject).difference(rival.fingerprint.subject)
        counts = ((np.count_nonzero(text.words == word), np.count_nonzero(rival.words == word)) for word in words)
        return any(here >= least + 2 * there for here, there in counts)

    least = 1 if same_site else _OFTEN  # the name of a site may be in its titles and in a line of its text
    return dwells_on_its_own(lesser, fuller, least) and (
        dwells_on_its_own(fuller, lesser, least) or (same_site and dwells_on_its_own(lesser, fuller, _OFTEN))
    )


def _jaccard(one: NDArray[Any], other: NDArray[Any]) -> float:
    """Of two sorted arrays, as sets."""
    either = _distinct(np.sort(np.concatenate([one, other]), kind="stable"))
    return (_distinct(one) + _distinct(other) - either) / either


def _distinct(ordered: NDArray[Any]) -> int:
    return 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))
