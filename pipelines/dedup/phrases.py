"""Tracks a site's recent sentences and words, to detect its boilerplate and its new content."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, islice, pairwise
from zlib import crc32

_MIN_BOILERPLATE_PAGES = 5
_MAX_RECENT, _MAX_BOILERPLATE, _MAX_WORDS = 600, 600, 400
_SENTENCES_PER_END = 50  # boilerplate elsewhere is harmless unless it makes up most of the page
_COUNT_BITS = 3
_MAX_CACHED = 32
_CACHE: dict[bytes, "SitePhrases"] = {}

Boilerplate = dict[int, None]  # the keys of sentences, oldest first


class SitePhrases:
    """A site's recent sentences, recent words and boilerplate, each with the least recently seen evicted first.

    A sentence becomes boilerplate once it has appeared under several headlines. Copies of one page share a headline, so
    they do not count.
    """

    def __init__(self, data: bytes = b"") -> None:
        numbers = array("q", data)
        recent, words = numbers[:2] or (0, 0)
        ends = accumulate([2, recent, recent, words, len(numbers)])
        keys, values, vocabulary, boilerplate = (numbers[start:end] for start, end in pairwise(ends))
        # By sentence key, oldest first: a hash of the last headline seen with it, and a count in the low bits.
        self._recent = dict(zip(keys, values, strict=True))
        self._words = dict.fromkeys(vocabulary)
        self.boilerplate: Boilerplate = dict.fromkeys(boilerplate)

    @classmethod
    def load(cls, data: bytes) -> "SitePhrases":
        """Deserialise `data`, reusing the object if this process has just dumped it, as is usual."""
        return _CACHE.pop(data, None) or cls(data)

    def __contains__(self, key: int) -> bool:
        return key in self._recent or key in self.boilerplate

    def dump(self) -> bytes:
        """Trim to the size limits and serialise. The object must not be used afterwards, as `load` may reuse it."""
        recent, words = self._recent, self._words
        for known, limit in ((recent, _MAX_RECENT), (words, _MAX_WORDS), (self.boilerplate, _MAX_BOILERPLATE)):
            for key in list(islice(known, max(len(known) - limit, 0))):
                del known[key]
        data = array("q", [len(recent), len(words), *recent, *recent.values(), *words, *self.boilerplate]).tobytes()
        if len(_CACHE) >= _MAX_CACHED:
            _CACHE.clear()
        _CACHE[data] = self
        return data

    def learn(self, sentences: Sequence[int], headline_words: Sequence[int]) -> bool:
        """Count a page's sentences, and return whether any of them has just become boilerplate."""
        headline, learnt = crc32(repr(headline_words).encode()), False
        first_time = headline << _COUNT_BITS | 1
        for key in dict.fromkeys([*sentences[:_SENTENCES_PER_END], *sentences[-_SENTENCES_PER_END:]]):
            if key in self.boilerplate:
                self.boilerplate[key] = self.boilerplate.pop(key)
                continue
            if key not in self._recent:
                self._recent[key] = first_time
                continue
            last_headline, count = divmod(self._recent.pop(key), 1 << _COUNT_BITS)
            count += last_headline != headline
            if count >= _MIN_BOILERPLATE_PAGES:
                self.boilerplate[key], learnt = None, True
            else:
                self._recent[key] = headline << _COUNT_BITS | count
        return learnt

    def unseen(self, words: Iterable[bytes]) -> Iterator[bytes]:
        """Iterate over the words that are not in the site's recent vocabulary."""
        return (word for word in words if crc32(word) not in self._words)

    def add_words(self, words: Iterable[bytes]) -> None:
        for key in map(crc32, words):
            self._words[key] = self._words.pop(key, None)
