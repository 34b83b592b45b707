"""What a site has said lately: which sentences are its boilerplate, and which it has not said before."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, islice, pairwise
from zlib import crc32

_MANY_PAGES = 5
_MOST_RECENT, _MOST_BOILERPLATE, _MOST_WORDS = 600, 600, 400
_FROM_EACH_END = 50  # sentences of a page; boilerplate that is neither at its ends nor most of it does no harm
_COUNT_BITS = 3
_MOST_DUMPED = 32
_DUMPED: dict[bytes, "Phrases"] = {}

Boilerplate = dict[int, None]  # the keys of sentences, oldest first


class Phrases:
    """A sentence is boilerplate once it has stood under several headlines. Copies of one page have one headline."""

    def __init__(self, data: bytes = b"") -> None:
        numbers = array("q", data)
        recent, words = numbers[:2] or (0, 0)
        ends = accumulate([2, recent, recent, words, len(numbers)])
        keys, values, stock, boilerplate = (numbers[start:end] for start, end in pairwise(ends))
        # By key, oldest first: a hash of the last headline above it, and a count in the low bits.
        self._recent = dict(zip(keys, values, strict=True))
        self._words = dict.fromkeys(stock)
        self.boilerplate: Boilerplate = dict.fromkeys(boilerplate)

    @classmethod
    def load(cls, data: bytes) -> "Phrases":
        """A site's phrases are mostly those that this process has just dumped."""
        return _DUMPED.pop(data, None) or cls(data)

    def __contains__(self, key: int) -> bool:
        return key in self._recent or key in self.boilerplate

    def dump(self) -> bytes:
        """The object must not be used afterwards."""
        recent, words = self._recent, self._words
        for known, most in ((recent, _MOST_RECENT), (words, _MOST_WORDS), (self.boilerplate, _MOST_BOILERPLATE)):
            for key in list(islice(known, max(len(known) - most, 0))):
                del known[key]
        data = array("q", [len(recent), len(words), *recent, *recent.values(), *words, *self.boilerplate]).tobytes()
        if len(_DUMPED) >= _MOST_DUMPED:
            _DUMPED.clear()
        _DUMPED[data] = self
        return data

    def learn(self, sentences: Sequence[int], subject: Sequence[int]) -> bool:
        """Gives whether any sentence has just turned out to be boilerplate."""
        headline, learnt = crc32(repr(subject).encode()), False
        first_time = headline << _COUNT_BITS | 1
        for key in dict.fromkeys([*sentences[:_FROM_EACH_END], *sentences[-_FROM_EACH_END:]]):
            if key in self.boilerplate:
                self.boilerplate[key] = self.boilerplate.pop(key)
                continue
            if key not in self._recent:
                self._recent[key] = first_time
                continue
            last_headline, count = divmod(self._recent.pop(key), 1 << _COUNT_BITS)
            count += last_headline != headline
            if count >= _MANY_PAGES:
                self.boilerplate[key], learnt = None, True
            else:
                self._recent[key] = headline << _COUNT_BITS | count
        return learnt

    def unseen(self, words: Iterable[bytes]) -> Iterator[bytes]:
        return (word for word in words if crc32(word) not in self._words)

    def note(self, words: Iterable[bytes]) -> None:
        for key in map(crc32, words):
            self._words[key] = self._words.pop(key, None)
