"""Tokenises text and finds phrases in it, in scripts with or without spaces between words."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache
from operator import add
from urllib.parse import unquote

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Thai, Lao, kana, Han, Hangul
_MARKS = "\u0300-\u036f\u0900-\u0963\u0980-\u0dff"  # Indic vowel signs are not letters to `re`
_LETTER = rf"[^\W\d_{_UNSPACED}]"
_WORD = re.compile(rf"{_LETTER}(?:{_LETTER}|[\d{_MARKS}]){{1,29}}")
_ASCII_WORD = re.compile(r"[a-z][a-z\d]{1,29}")
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_MIN_STEM_LENGTH = 5  # a shorter word plus an ending is too often another word


def fold(text: str) -> str:
    """Normalise case, and convert full-width letters to ordinary ones."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold()


def terms(folded: str) -> Counter[str]:
    """Count the terms of folded text: words, with English plurals made singular, and bigrams in unspaced scripts."""
    is_ascii = folded.isascii()
    found = Counter(map(_term, (_ASCII_WORD if is_ascii else _WORD).findall(folded)))
    del found[""]
    if not is_ascii:
        for run in _UNSPACED_RUN.findall(folded):
            found.update(map(add, run, run[1:]) if len(run) > 1 else run)
    return found


def path_words(url: str) -> str:
    """Return the folded words of a URL's path and query, without numbers and ids."""
    path = url.partition("://")[2].partition("/")[2]
    return " ".join(part for part in re.split(r"[\W_]+", fold(unquote(path[:300]))) if part.isalpha())


class PhraseMatcher:
    """Finds a user's phrases in folded text. With `inflected`, "battery" also matches "batteries"."""

    def __init__(self, phrases: Iterable[str], *, inflected: bool) -> None:
        spellings = dict.fromkeys(" ".join(fold(phrase).split()) for phrase in phrases)
        sources = [_pattern(phrase, inflected) for phrase in spellings if phrase]
        self.is_unspaced = [bool(_UNSPACED_RUN.search(phrase)) for phrase in spellings if phrase]
        self._patterns = [re.compile(source) for source in sources]
        self._any_pattern = re.compile("|".join(sources) or "(?!)")

    def __len__(self) -> int:
        return len(self._patterns)

    def counts(self, folded: str) -> list[int]:
        """Return the number of matches of each phrase."""
        return [len(pattern.findall(folded)) for pattern in self._patterns]

    def matches_any(self, folded: str) -> bool:
        return self._any_pattern.search(folded) is not None


def _pattern(phrase: str, inflected: bool) -> str:
    suffix = ""
    if re.fullmatch(_LETTER, phrase[-1]):
        if inflected and len(phrase) > _MIN_STEM_LENGTH and phrase.endswith(("y", "ies")):
            phrase, suffix = re.sub("(y|ies)$", "", phrase), f"(?:y|i{_LETTER}{{0,4}})"
        elif inflected and len(phrase) >= _MIN_STEM_LENGTH:
            phrase, suffix = _singular(phrase), f"{_LETTER}{{0,3}}"
        elif inflected:
            suffix = "(?:e?s)?"
        suffix += f"(?!{_LETTER})"
    first, *others = map(re.escape, re.split("[ -]", phrase))
    # The lookbehind comes second, since a pattern that starts with a literal is searched for much faster.
    start = f"{first}(?<!{_LETTER}{first})" if re.match(_LETTER, phrase) else first
    return r"[\s-]*".join([start, *others]) + suffix


@lru_cache(maxsize=50_000)
def _term(word: str) -> str:
    return "" if word in _stop_words() else _singular(word)


def _singular(word: str) -> str:
    if len(word) < 4 or not word.endswith("s") or word.endswith(("ss", "us", "is")):
        return word
    return word[:-3] + "y" if word.endswith("ies") else word[:-1]


@cache
def _stop_words() -> frozenset[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return frozenset(ENGLISH_STOP_WORDS)
