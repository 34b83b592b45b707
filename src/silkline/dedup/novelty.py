"""Whether a page says anything that its site has not said before. Traps are told by this."""

from urllib.parse import unquote
from zlib import crc32

from silkline.dedup.keys import Holders, Keys
from silkline.dedup.phrases import Phrases
from silkline.dedup.words import words_among, words_of

_PLENTY, _BRIEF = 50, 200  # words
_MANY_FIGURES = 3  # fewer may be a year, a counter or a time stamp
_LEAST_SHARE = 0.3  # below it, the page is put together from others, as search results are


def says_something_new(url: str, keys: Keys, phrases: Phrases, holders: Holders) -> bool:
    """Call it before the page is learnt and listed."""
    if keys.fingerprint.is_index:
        return False
    to_search, size, end = [], 0, 0
    is_brief = len(keys.fingerprint.words) < _BRIEF
    enough = max(_PLENTY, _LEAST_SHARE * keys.size(phrases.boilerplate))
    for key, length in zip(keys.sentences, keys.lengths, strict=True):
        end += length
        if key in phrases.boilerplate and is_brief:  # a template may end in what the page is about
            to_search.append(slice(end - length, end))
        elif key not in holders and key not in phrases:
            to_search.append(slice(end - length, end))
            if (size := size + length) >= enough:
                return True
    if size >= _PLENTY:
        return False
    # Few words are new only if one of them is, and not as an echo of the URL.
    spelt = words_among(keys.fingerprint.tokens)
    words = {word for sentence in to_search for word in spelt[sentence]} - set(words_of(unquote(url)))
    unseen = [word for word in words if crc32(word) not in phrases]
    phrases.note(map(crc32, words))
    figures = sum(word.isdigit() and len(word) > 2 for word in unseen)
    return figures >= _MANY_FIGURES or any(map(_has_no_digit, unseen))


def _has_no_digit(word: bytes) -> bool:
    return word.translate(None, b"0123456789") == word
