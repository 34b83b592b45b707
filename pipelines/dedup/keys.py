"""The keys under which a text is listed, and the candidates that they lead to."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from silkline.model.fingerprints import Fingerprint, Holder
from silkline.pipelines.dedup.hashing import key_of, lengths_of, opening_keys, sentence_keys
from silkline.pipelines.dedup.phrases import Boilerplate
from silkline.pipelines.dedup.tree import draw_sentences, sentences_to_draw

MOST_HOLDERS = 8
"""No more texts are listed under one key, so a look-up takes no longer in a larger collection."""

_LONG_SENTENCE = 10  # words
_MOST_CANDIDATES = 64
_WORTH_COMPARING = 0.2  # of the smaller text, as estimated from the sentences that the two share
_LIKE_SIZES = 0.6

Holders = Mapping[int, Sequence[Holder]]


class OwnPart(NamedTuple):
    """What is left of a text without its site's boilerplate."""

    size: int  # in words
    idle_openings: set[int]  # those of the boilerplate in it


class Keys:
    """A text is looked up by all its long sentences, and listed under a few. So a part and its whole find each other,
    whichever comes first.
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
        self._is_long = lengths >= _LONG_SENTENCE
        self._long = set() if fingerprint.layers is None else set(openings[self._is_long].tolist())
        named = id if fingerprint.canonical is None else fingerprint.canonical
        self._hint = key_of(b"canonical %d" % named)  # a page meets those that name it, or name what it names
        self.all = {*self.exact, *fingerprint.bands, *self._long, self._hint}

    def without(self, boilerplate: Boilerplate) -> OwnPart:
        if boilerplate.keys().isdisjoint(self.sentences):
            return OwnPart(len(self.fingerprint.words), set())
        is_idle = [key in boilerplate for key in self.sentences]
        size = len(self.fingerprint.words) - sum(compress(self.lengths, is_idle))
        return OwnPart(size, set(compress(self.openings, is_idle)))

    def twins(self, holders: Holders) -> list[int]:
        return [holder.id for key in self.exact for holder in holders.get(key, ()) if holder.id != self._id]

    def candidates(self, holders: Holders, own: OwnPart) -> list[int]:
        """The ids of the texts that are worth comparing with this one, likeliest first."""
        size, telling = own.size, (holders.keys() & self._long) - own.idle_openings
        votes = Counter([holder for key in telling for holder in holders[key]])
        shares = {
            holder.id: count * holder.size / sentences_to_draw(holder.size) / min(holder.size, size)
            for holder, count in votes.items()
            if holder.size and size
        }
        overlapping = sorted((id for id in shares if shares[id] >= _WORTH_COMPARING), key=lambda id: -shares[id])
        banded = (holder for key in self.fingerprint.bands for holder in holders.get(key, ()))
        alike = [holder.id for holder in banded if min(holder.size, size) >= _LIKE_SIZES * max(holder.size, size)]
        hinted = [holder.id for holder in holders.get(self._hint, ())]
        found = dict.fromkeys([*self.twins(holders), *hinted, *alike, *overlapping])
        return [id for id in found if id != self._id][:_MOST_CANDIDATES]

    def to_list_under(self, holders: Holders, own: OwnPart, *, only_exact: bool) -> list[int]:
        keys = self.exact if only_exact else [*self.exact, *self.fingerprint.bands, self._hint]
        full = {key for key in holders.keys() & self.all if len(holders[key]) >= MOST_HOLDERS}
        if self._long and not only_exact:
            eligible = self._is_long
            if common := self._long & (own.idle_openings | full):
                eligible = eligible & ~np.fromiter(map(common.__contains__, self.openings), bool, len(eligible))
            keys = [*keys, *[self.openings[number] for number in draw_sentences(self.fingerprint, eligible)]]
        return [key for key in dict.fromkeys(keys) if key not in full]
