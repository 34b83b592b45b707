"""The keys under which a text is listed, and the candidates that they lead to."""

from collections import Counter
from collections.abc import Callable, Container, Sequence

import numpy as np

from silkline.dedup.hashing import OPENING, key_of, lengths_of, sentence_keys
from silkline.dedup.tree import draw_sentences, sentences_to_draw
from silkline.duplicates import Fingerprint, Holder

MOST_HOLDERS = 8
"""No more texts are listed under one key, so a look-up takes no longer in a larger collection."""

_MOST_CANDIDATES = 64
_WORTH_COMPARING = 0.2  # of the smaller text, as estimated from the sentences that the two share
_LIKE_SIZES = 0.6

Holders = Callable[[int], Sequence[Holder]]


class Keys:
    """A text is looked up by all its long sentences, and listed under a few. So a part and its whole find each other,
    whichever comes first.
    """

    def __init__(self, id: int, fingerprint: Fingerprint) -> None:
        self._id = id
        self.fingerprint = fingerprint
        self.sentences: list[int] = sentence_keys(fingerprint.words, fingerprint.sentence_ends).tolist()
        self.lengths: list[int] = lengths_of(fingerprint.sentence_ends).tolist()
        self.exact = [] if fingerprint.digest is None else [fingerprint.digest]
        has_tree = fingerprint.layers is not None
        self._long = {key for key, length in zip(self.sentences, self.lengths, strict=True) if length >= OPENING}
        self._long = self._long if has_tree else set()
        named = id if fingerprint.canonical is None else fingerprint.canonical
        self._hint = key_of(b"canonical %d" % named)  # a page meets those that name it, or name what it names
        self.all = [*self.exact, *fingerprint.bands, *self._long, self._hint]

    def size(self, boilerplate: Container[int]) -> int:
        return sum([length for key, length in zip(self.sentences, self.lengths, strict=True) if key not in boilerplate])

    def twins(self, holders: Holders) -> list[int]:
        return [holder.id for key in self.exact for holder in holders(key) if holder.id != self._id]

    def candidates(self, holders: Holders, boilerplate: Container[int]) -> list[int]:
        """The ids of the texts that are worth comparing with this one, likeliest first."""
        size = self.size(boilerplate)
        votes = Counter([holder for key in self._long if key not in boilerplate for holder in holders(key)])
        shares = {
            holder.id: count * holder.size / sentences_to_draw(holder.size) / min(holder.size, size)
            for holder, count in votes.items()
            if holder.size and size
        }
        overlapping = sorted((id for id in shares if shares[id] >= _WORTH_COMPARING), key=lambda id: -shares[id])
        banded = (holder for key in self.fingerprint.bands for holder in holders(key))
        alike = [holder.id for holder in banded if min(holder.size, size) >= _LIKE_SIZES * max(holder.size, size)]
        hinted = [holder.id for holder in holders(self._hint)]
        found = dict.fromkeys([*self.twins(holders), *hinted, *alike, *overlapping])
        return [id for id in found if id != self._id][:_MOST_CANDIDATES]

    def to_list_under(self, holders: Holders, boilerplate: Container[int], *, only_exact: bool) -> list[int]:
        def has_room(key: int) -> bool:
            return len(holders(key)) < MOST_HOLDERS

        keys = self.exact if only_exact else [*self.exact, *self.fingerprint.bands, self._hint]
        if self._long and not only_exact:
            telling = {key for key in self._long if key not in boilerplate and has_room(key)}
            drawn = draw_sentences(self.fingerprint, np.array([key in telling for key in self.sentences]))
            keys = [*keys, *(self.sentences[number] for number in drawn)]
        return list(filter(has_room, dict.fromkeys(keys)))
