"""Cutting text into words and sentences, in scripts with and without spaces."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from string import ascii_letters, digits
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_SPACE, _STOP, _PARAGRAPH_END = b" .\2"  # the bytes of words are all above these
_BASE, _USUAL_LENGTH = 0x9E3779B1, 2**18
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]+")
# Thai, Lao, Tibetan, Burmese, Khmer, kana, Chinese characters and Hangul: each character counts as a word.
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]")
_ACCENTS = re.compile("[\u0300-\u036f]")
_FULL_STOPS = "。｡！？।؟։።။។"
_KEPT = (ascii_letters + digits).encode() + bytes([_PARAGRAPH_END, *range(128, 256)])
_PLAIN = bytes(byte if byte in _KEPT else ord("." if byte in b".!?" else " ") for byte in range(256)).lower()
_ONLY_WORDS = bytes.maketrans(b".\2", b"  ")


class _Folding(dict[int, str]):
    """For `str.translate`: a character without case, accent or width. Punctuation becomes a space."""

    def __missing__(self, code: int) -> str:
        character = unicodedata.normalize("NFKC", chr(code))
        if chr(code) in _FULL_STOPS:
            folded = ". "
        elif unicodedata.category(character[0]) == "Cf":  # soft hyphens and the like, which nobody sees
            folded = ""
        elif _UNSPACED.match(character):
            folded = f" {character} "
        else:
            plain = _ACCENTS.sub("", unicodedata.normalize("NFD", character.casefold()))
            folded = "".join(each if unicodedata.category(each)[0] in "LMN" else " " for each in plain)
        self[code] = folded
        return folded


_FOLDING = _Folding()


class Hashed(NamedTuple):
    """Places are counted in words."""

    words: NDArray[Any]  # a 16-bit hash of each
    sentence_ends: NDArray[Any]
    paragraph_ends: NDArray[Any]


def plain_form(paragraphs: Iterable[str]) -> bytes:
    """Words with spaces and full stops between them, and a mark after each paragraph. Give it no control codes."""
    text = " \2 ".join([*[each if each.isascii() else _BEYOND_ASCII.sub(_folded, each) for each in paragraphs], ""])
    return text.encode().translate(_PLAIN)


def words_in(plain: bytes, most: int = -1) -> list[bytes]:
    words = plain.translate(_ONLY_WORDS).split(maxsplit=most)
    return words if most < 0 else words[:most]


def words_of(text: str) -> list[bytes]:
    return words_in(plain_form([text]))


def hashed(headline: list[bytes], plain: bytes) -> tuple[list[int], Hashed]:
    """The hashes of the words of a headline, and those of a plain form with its ends.

    Each is a polynomial in the word's bytes, read off one running sum. That is far quicker than a call for each.
    """
    data = np.frombuffer(b" ".join([b"", *headline, b"\2", plain]), np.uint8)
    in_word = data > _STOP
    edges = (in_word[1:] != in_word[:-1]).nonzero()[0]
    before = edges[::2]
    powers, inverses = _powers(len(data)) if len(data) > _USUAL_LENGTH else _usual_powers()
    terms = data.astype(np.uint32)
    terms *= powers[: len(data)]
    sums = terms.cumsum(out=terms).take(edges)
    hashes = ((sums[1::2] - sums[::2]) * inverses.take(before) >> 16).astype(np.uint16)

    marks = ((data[:-1] == _PARAGRAPH_END) | ((data[:-1] == _STOP) & (data[1:] == _SPACE))).nonzero()[0]
    ends = (before.searchsorted(marks) - len(headline)).astype(np.int32)  # the first is that of the headline
    sentence_ends, paragraph_ends = ends[1:][ends[1:] > ends[:-1]], ends[data.take(marks) == _PARAGRAPH_END][1:]
    return hashes[: len(headline)].tolist(), Hashed(hashes[len(headline) :], sentence_ends, paragraph_ends)


def _powers(count: int) -> tuple[NDArray[Any], NDArray[Any]]:
    bases = (np.full(count, base, np.uint32) for base in (_BASE, pow(_BASE, -1, 2**32)))
    powers, inverses = (np.cumprod(each, dtype=np.uint32) for each in bases)
    return powers, inverses


@cache
def _usual_powers() -> tuple[NDArray[Any], NDArray[Any]]:
    return _powers(_USUAL_LENGTH)


def _folded(run: re.Match[str]) -> str:
    return run[0].translate(_FOLDING)
