"""Decides whether a page has content that is new to its site, which is the signal for trap detection."""

from collections.abc import Iterable, Iterator
from itertools import islice
from urllib.parse import unquote

from silkline.pipelines.dedup.keys import MAX_POSTINGS, IndexKeys, Postings
from silkline.pipelines.dedup.phrases import SitePhrases
from silkline.pipelines.dedup.tokenizing import split_words, words_of

_SUBSTANTIAL_WORDS = 50  # with fewer words in new sentences, their share is not tested
_MAX_WORDS_EXAMINED = 200
_MIN_NEW_SHARE = 0.3  # with less new text, the page is assembled from others, as search results are
# One new word may be a token, and a few new numbers may be a year, a counter and a time stamp.
_MIN_NEW_WORDS, _MIN_NEW_NUMBERS = 2, 5
# This many new words mark an article. Only a few are remembered, as all of them would flood the site's vocabulary.
_ARTICLE_NEW_WORDS, _ARTICLE_WORDS_KEPT = 25, 10


def has_new_content(url: str, keys: IndexKeys, phrases: SitePhrases, postings: Postings) -> bool:
    """Decide whether a page has new content, and add its words to the site's vocabulary.

    Call this before the page's sentences are learnt and indexed.
    """
    if keys.fingerprint.is_index:
        return False
    enough = max(_MIN_NEW_SHARE * keys.content_stats(phrases.boilerplate).size, _SUBSTANTIAL_WORDS)
    spans, size = _new_sentences(keys, phrases, postings, enough)
    if _SUBSTANTIAL_WORDS <= size < enough:
        return False
    # New sentences are not enough: a calendar makes them from old words, and a shop from those of the URL.
    page_words = split_words(keys.fingerprint.normalized, spans[-1].stop if spans else 0)
    words = set().union(*[page_words[sentence] for sentence in spans]).difference(words_of(unquote(url)))
    new_words = list(islice(_without_digits(phrases.unseen(sorted(words))), _ARTICLE_NEW_WORDS))
    if len(new_words) >= _ARTICLE_NEW_WORDS:
        phrases.add_words([*new_words[:_ARTICLE_WORDS_KEPT], *keys.fingerprint.names])
        return True
    has_new_name = any(_without_digits(phrases.unseen(keys.fingerprint.names)))
    new_numbers = sum(word.isdigit() and len(word) > 2 for word in phrases.unseen(words))
    phrases.add_words([*words, *keys.fingerprint.names])
    return len(new_words) >= _MIN_NEW_WORDS or new_numbers >= _MIN_NEW_NUMBERS or has_new_name


def _new_sentences(keys: IndexKeys, phrases: SitePhrases, postings: Postings, enough: float) -> tuple[list[slice], int]:
    """Return the word spans of the first unseen sentences, and a count of the words in unseen sentences.

    Counting may stop once `enough` is reached.
    """
    spans, size, end = [], 0, 0
    for sentence, opening, length in zip(keys.sentences, keys.openings, keys.lengths, strict=True):
        end += length
        # An opening with a full posting list is a stock phrase, and no evidence that the sentence was seen before.
        if sentence not in phrases and (opening not in postings or len(postings[opening]) in (0, MAX_POSTINGS)):
            if size < _MAX_WORDS_EXAMINED:
                spans.append(slice(end - length, end))
            size += length
            if size >= max(enough, _MAX_WORDS_EXAMINED):
                break
    return spans, size


def _without_digits(words: Iterable[bytes]) -> Iterator[bytes]:
    return (word for word in words if word.isalpha() or word.translate(None, b"0123456789") == word)
