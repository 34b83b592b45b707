"""The keys under which a text is listed, and the candidates that they lead to."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress, filterfalse

import numpy as np

from silkline.dedup.hashing import key_of, lengths_of, opening_keys, sentence_keys
from silkline.dedup.phrases import Boilerplate
from silkline.dedup.tree import draw_sentences, sentences_to_draw
from silkline.duplicates import Fingerprint, Holder

MOST_HOLDERS = 8
"""No more texts are listed under one key, so a look-up takes no longer in a larger collection."""

_LONG_SENTENCE = 10  # words
_MOST_CANDIDATES = 64
_WORTH_COMPARING = 0.2  # of the smaller text, as estimated from the sentences that the two share
_LIKE_SIZES = 0.6

Holders = Mapping[int, Sequence[Holder]]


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
        self.all = [*self.exact, *fingerprint.bands, *self._long, self._hint]

    def size(self, boilerplate: Boilerplate) -> int:
        return len(self.fingerprint.words) - sum(compress(self.lengths, map(boilerplate.__contains__, self.sentences)))

    def twins(self, holders: Holders) -> list[int]:
        return [holder.id for key in self.exact for holder in holders.get(key, ()) if holder.id != self._id]

    def candidates(self, holders: Holders, boilerplate: Boilerplate) -> list[int]:
        """The ids of the texts that are worth comparing with this one, likeliest first."""
        size, telling = self.size(boilerplate), (holders.keys() & self._long) - self._openings_of(boilerplate)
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

    def to_list_under(self, holders: Holders, boilerplate: Boilerplate, *, only_exact: bool) -> list[int]:
        def has_room(key: int) -> bool:
            return len(holders.get(key, ())) < MOST_HOLDERS

        keys = self.exact if only_exact else [*self.exact, *self.fingerprint.bands, self._hint]
        if self._long and not only_exact:
            common = self._openings_of(boilerplate).union(filterfalse(has_room, holders.keys() & self._long))
            is_common = np.fromiter(map(common.__contains__, self.openings), bool) if common else np.False_
            drawn = draw_sentences(self.fingerprint, self._is_long & ~is_common)
            keys = [*keys, *(self.openings[number] for number in drawn)]
        return list(filter(has_room, dict.fromkeys(keys)))

    def _openings_of(self, boilerplate: Boilerplate) -> set[int]:
        return set(compress(self.openings, map(boilerplate.__contains__, self.sentences)))
