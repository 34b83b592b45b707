"""Whether a page says anything that its site has not said before. Traps are told by this."""

from collections.abc import Iterable, Iterator
from itertools import islice
from urllib.parse import unquote

from silkline.pipelines.dedup.keys import MOST_HOLDERS, Holders, Keys
from silkline.pipelines.dedup.phrases import Phrases
from silkline.pipelines.dedup.tokenizing import words_in, words_of

_PLENTY, _MOST_READ = 50, 200  # words
_LEAST_SHARE = 0.3  # below it, the page is put together from others, as search results are
# One new word may be a token, and a few new figures a year, a counter and a time stamp.
_NEW_WORDS, _NEW_FIGURES = 2, 5
_PROSE, _NOTED_OF_PROSE = 25, 10  # new words; all those of an article would crowd out the site's stock of words


def says_something_new(url: str, keys: Keys, phrases: Phrases, holders: Holders) -> bool:
    """Call it before the page is learnt and listed."""
    if keys.fingerprint.is_index:
        return False
    enough = max(_LEAST_SHARE * keys.without(phrases.boilerplate).size, _PLENTY)
    fresh, size = _fresh_sentences(keys, phrases, holders, enough)
    if _PLENTY <= size < enough:
        return False
    # New sentences are not enough: a calendar makes them from old words, and a shop from those of the URL.
    spelt = words_in(keys.fingerprint.plain, fresh[-1].stop if fresh else 0)
    words = set().union(*[spelt[sentence] for sentence in fresh]).difference(words_of(unquote(url)))
    new_words = list(islice(_without_digits(phrases.unseen(sorted(words))), _PROSE))
    if len(new_words) >= _PROSE:
        phrases.note([*new_words[:_NOTED_OF_PROSE], *keys.fingerprint.names])
        return True
    is_newly_named = any(_without_digits(phrases.unseen(keys.fingerprint.names)))
    figures = sum(word.isdigit() and len(word) > 2 for word in phrases.unseen(words))
    phrases.note([*words, *keys.fingerprint.names])
    return len(new_words) >= _NEW_WORDS or figures >= _NEW_FIGURES or is_newly_named


def _fresh_sentences(keys: Keys, phrases: Phrases, holders: Holders, enough: float) -> tuple[list[slice], int]:
    """The first of them, and the number of words in all, counted until it is `enough`."""
    fresh, size, end = [], 0, 0
    for sentence, opening, length in zip(keys.sentences, keys.openings, keys.lengths, strict=True):
        end += length
        # An opening that very many pages have is a manner of speaking, and says nothing of the rest.
        if sentence not in phrases and (opening not in holders or len(holders[opening]) in (0, MOST_HOLDERS)):
            if size < _MOST_READ:
                fresh.append(slice(end - length, end))
            size += length
            if size >= max(enough, _MOST_READ):
                break
    return fresh, size


def _without_digits(words: Iterable[bytes]) -> Iterator[bytes]:
    return (word for word in words if word.isalpha() or word.translate(None, b"0123456789") == word)
