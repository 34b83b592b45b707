"""What a site has said lately: which sentences are its boilerplate, and which it has not said before."""

from array import array
from collections.abc import Iterable, Sequence
from itertools import islice
from zlib import crc32

_MANY_PAGES = 5
_MOST_RECENT, _MOST_BOILERPLATE = 600, 600
_FROM_EACH_END = 50  # sentences of a page; boilerplate that is neither at its ends nor most of it does no harm
_COUNT_BITS = 3

Boilerplate = dict[int, None]  # the keys of sentences, oldest first


class Phrases:
    """A sentence is boilerplate once it has stood under several headlines. Copies of one page have one headline."""

    def __init__(self, data: bytes = b"") -> None:
        numbers = array("q", data)
        recent = numbers[0] if numbers else 0
        # By key, oldest first: a hash of the last headline above it, and a count in the low bits.
        self._recent = dict(zip(numbers[1 : 1 + recent], numbers[1 + recent : 1 + 2 * recent], strict=True))
        self.boilerplate: Boilerplate = dict.fromkeys(numbers[1 + 2 * recent :])

    def __contains__(self, key: int) -> bool:
        return key in self._recent or key in self.boilerplate

    def __bytes__(self) -> bytes:
        for known, most in ((self._recent, _MOST_RECENT), (self.boilerplate, _MOST_BOILERPLATE)):
            for key in list(islice(known, max(len(known) - most, 0))):
                del known[key]
        return array("q", [len(self._recent), *self._recent, *self._recent.values(), *self.boilerplate]).tobytes()

    def learn(self, sentences: Sequence[int], subject: Sequence[int]) -> bool:
        """Gives whether any sentence has just turned out to be boilerplate."""
        headline, learnt = crc32(repr(subject).encode()), False
        for key in dict.fromkeys([*sentences[:_FROM_EACH_END], *sentences[-_FROM_EACH_END:]]):
            if key in self.boilerplate:
                self.boilerplate[key] = self.boilerplate.pop(key)
                continue
            last_headline, count = divmod(self._recent.pop(key, 0), 1 << _COUNT_BITS)
            count += last_headline != headline
            if count >= _MANY_PAGES:
                self.boilerplate[key], learnt = None, True
            else:
                self._recent[key] = headline << _COUNT_BITS | count
        return learnt

    def note(self, words: Iterable[int]) -> None:
        for key in words:
            self._recent[key] = self._recent.pop(key, 0)
