"""Splits text into words and sentences, in scripts with and without spaces."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from string import ascii_letters, digits
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_SPACE, _STOP, _PARAGRAPH_END = b" .\2"  # the bytes of words are all above these
_BASE, _CACHED_POWERS = 0x9E3779B1, 2**18
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
# Thai, Lao, Tibetan, Burmese, Khmer, kana, Chinese characters and Hangul: each character counts as a word.
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]")
_ACCENTS = re.compile("[\u0300-\u036f]")
_FULL_STOPS = "。｡！？।؟։።။។"
_KEPT = (ascii_letters + digits).encode() + bytes([_PARAGRAPH_END, *range(128, 256)])
_NORMALIZED_BYTES = bytes(byte if byte in _KEPT else ord("." if byte in b".!?" else " ") for byte in range(256)).lower()
_ONLY_WORDS = bytes.maketrans(b".\2", b"  ")


class _Folding(dict[int, str]):
    """A lazy `str.translate` table that removes case, accents and width, and turns punctuation into spaces."""

    def __missing__(self, code: int) -> str:
        character = unicodedata.normalize("NFKC", chr(code))
        if chr(code) in _FULL_STOPS:
            folded = ". "
        elif unicodedata.category(character[0]) == "Cf":  # invisible characters, such as soft hyphens
            folded = ""
        elif _UNSPACED.match(character):
            folded = f" {character} "
        else:
            unaccented = _ACCENTS.sub("", unicodedata.normalize("NFD", character.casefold()))
            folded = "".join(each if unicodedata.category(each)[0] in "LMN" else " " for each in unaccented)
        self[code] = folded
        return folded


_FOLDING = _Folding()


class HashedText(NamedTuple):
    """A text's word hashes, and the word positions at which its sentences and paragraphs end."""

    words: NDArray[Any]  # a 16-bit hash of each word
    sentence_ends: NDArray[Any]
    paragraph_ends: NDArray[Any]


def normalize_text(paragraphs: Iterable[str]) -> bytes:
    """Reduce paragraphs to folded words, spaces and full stops, with a marker byte after each paragraph.

    The paragraphs must contain no control characters.
    """
    text = " \2 ".join([*[each if each.isascii() else _NON_ASCII.sub(_folded, each) for each in paragraphs], ""])
    return text.encode().translate(_NORMALIZED_BYTES)


def split_words(normalized: bytes, limit: int = -1) -> list[bytes]:
    """Split normalized text into words, returning at most `limit` unless that is negative."""
    words = normalized.translate(_ONLY_WORDS).split(maxsplit=limit)
    return words if limit < 0 else words[:limit]


def words_of(text: str) -> list[bytes]:
    """Return the normalized words of a text."""
    return split_words(normalize_text([text]))


def hash_words(headline: list[bytes], normalized: bytes) -> tuple[list[int], HashedText]:
    """Hash the words of a headline and of a normalized text, and find the text's sentence and paragraph ends.

    Each hash is a polynomial in the word's bytes, taken from one prefix sum. That is far faster than a call per word.
    """
    data = np.frombuffer(b" ".join([b"", *headline, b"\2", normalized]), np.uint8)
    in_word = data > _STOP
    edges = (in_word[1:] != in_word[:-1]).nonzero()[0]
    before = edges[::2]
    powers, inverses = _powers(len(data)) if len(data) > _CACHED_POWERS else _cached_powers()
    terms = data.astype(np.uint32)
    terms *= powers[: len(data)]
    sums = terms.cumsum(out=terms).take(edges)
    hashes = ((sums[1::2] - sums[::2]) * inverses.take(before) >> 16).astype(np.uint16)

    marks = ((data[:-1] == _PARAGRAPH_END) | ((data[:-1] == _STOP) & (data[1:] == _SPACE))).nonzero()[0]
    ends = (before.searchsorted(marks) - len(headline)).astype(np.int32)  # the first is that of the headline
    sentence_ends, paragraph_ends = ends[1:][ends[1:] > ends[:-1]], ends[data.take(marks) == _PARAGRAPH_END][1:]
    return hashes[: len(headline)].tolist(), HashedText(hashes[len(headline) :], sentence_ends, paragraph_ends)


def _powers(count: int) -> tuple[NDArray[Any], NDArray[Any]]:
    bases = (np.full(count, base, np.uint32) for base in (_BASE, pow(_BASE, -1, 2**32)))
    powers, inverses = (np.cumprod(each, dtype=np.uint32) for each in bases)
    return powers, inverses


@cache
def _cached_powers() -> tuple[NDArray[Any], NDArray[Any]]:
    return _powers(_CACHED_POWERS)


def _folded(run: re.Match[str]) -> str:
    return run[0].translate(_FOLDING)
