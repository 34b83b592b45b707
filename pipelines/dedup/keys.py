"""Chooses the keys that a text is indexed under, and finds candidate duplicates by them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from silkline.model.fingerprints import Fingerprint, Posting
from silkline.pipelines.dedup.hashing import key_of, lengths_of, opening_keys, sentence_keys
from silkline.pipelines.dedup.phrases import Boilerplate
from silkline.pipelines.dedup.tree import draw_sentences, sentences_to_draw

MAX_POSTINGS = 8
"""The maximum number of texts under one key, which keeps look-up time constant as the collection grows."""

_LONG_SENTENCE_WORDS = 10
_MAX_CANDIDATES = 64
_MIN_OVERLAP = 0.2  # the share of the smaller text, estimated from the sentences in common
_MIN_SIZE_RATIO = 0.6

Postings = Mapping[int, Sequence[Posting]]


class ContentStats(NamedTuple):
    """The size of a text without its site's boilerplate, and the keys of the boilerplate removed."""

    size: int  # in words
    boilerplate_openings: set[int]  # the opening keys of the boilerplate sentences


class IndexKeys:
    """The index keys of one text.

    A text is looked up by all its long sentences, but indexed under only a few. A part and its whole therefore find
    each other, whichever arrives first.
    """

    def __init__(self, id: int, fingerprint: Fingerprint) -> None:
        self._id = id
        self.fingerprint = fingerprint
        openings = opening_keys(fingerprint.words, fingerprint.sentence_ends)
        lengths = lengths_of(fingerprint.sentence_ends)
        self.sentences: list[int] = sentence_keys(fingerprint.words, fingerprint.sentence_ends).tolist()
        self.openings: list[int] = openings.tolist()
        self.lengths: list[int] = lengths.tolist()
        self.exact = [] if fingerprint.digest is None else [fingerprint.digest]
        self._is_long = lengths >= _LONG_SENTENCE_WORDS
        self._long_openings = set() if fingerprint.layers is None else set(openings[self._is_long].tolist())
        canonical_id = id if fingerprint.canonical is None else fingerprint.canonical
        # This key pairs a page with its canonical page, and with other pages that have the same canonical URL.
        self._canonical_key = key_of(b"canonical %d" % canonical_id)
        self.all = {*self.exact, *fingerprint.bands, *self._long_openings, self._canonical_key}

    def content_stats(self, boilerplate: Boilerplate) -> ContentStats:
        """Measure the text without the sentences in `boilerplate`."""
        if boilerplate.keys().isdisjoint(self.sentences):
            return ContentStats(len(self.fingerprint.words), set())
        is_boilerplate = [key in boilerplate for key in self.sentences]
        size = len(self.fingerprint.words) - sum(compress(self.lengths, is_boilerplate))
        return ContentStats(size, set(compress(self.openings, is_boilerplate)))

    def exact_matches(self, postings: Postings) -> list[int]:
        """Return the ids of the other texts with the same exact hash."""
        return [posting.id for key in self.exact for posting in postings.get(key, ()) if posting.id != self._id]

    def candidates(self, postings: Postings, content: ContentStats) -> list[int]:
        """Return the ids of the texts to compare with this one, likeliest first."""
        size, shared_keys = content.size, (postings.keys() & self._long_openings) - content.boilerplate_openings
        votes = Counter([posting for key in shared_keys for posting in postings[key]])
        shares = {
            posting.id: count * posting.size / sentences_to_draw(posting.size) / min(posting.size, size)
            for posting, count in votes.items()
            if posting.size and size
        }
        overlapping = sorted((id for id in shares if shares[id] >= _MIN_OVERLAP), key=lambda id: -shares[id])
        banded = (posting for key in self.fingerprint.bands for posting in postings.get(key, ()))
        similar = [
            posting.id for posting in banded if min(posting.size, size) >= _MIN_SIZE_RATIO * max(posting.size, size)
        ]
        by_canonical = [posting.id for posting in postings.get(self._canonical_key, ())]
        found = dict.fromkeys([*self.exact_matches(postings), *by_canonical, *similar, *overlapping])
        return [id for id in found if id != self._id][:_MAX_CANDIDATES]

    def keys_to_index(self, postings: Postings, content: ContentStats, *, only_exact: bool) -> list[int]:
        """Return the keys to index this text under, omitting boilerplate and keys whose posting lists are full."""
        keys = self.exact if only_exact else [*self.exact, *self.fingerprint.bands, self._canonical_key]
        full = {key for key in postings.keys() & self.all if len(postings[key]) >= MAX_POSTINGS}
        if self._long_openings and not only_exact:
            eligible = self._is_long
            if common := self._long_openings & (content.boilerplate_openings | full):
                eligible = eligible & ~np.fromiter(map(common.__contains__, self.openings), bool, len(eligible))
            keys = [*keys, *[self.openings[number] for number in draw_sentences(self.fingerprint, eligible)]]
        return [key for key in dict.fromkeys(keys) if key not in full]
