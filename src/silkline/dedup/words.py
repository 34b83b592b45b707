"""Cutting text into words and sentences, in scripts with and without spaces."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from string import ascii_letters, digits
from typing import Any

import numpy as np
from numpy.typing import NDArray

SENTENCE_END, PARAGRAPH_END = b"\1", b"\2"

_BASE, _USUAL_LENGTH = 0x9E3779B1, 2**18
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]+")
# Thai, Lao, Tibetan, Burmese, Khmer, kana, Chinese characters and Hangul: each character counts as a word.
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]")
_ACCENTS = re.compile("[\u0300-\u036f]")
_FULL_STOPS = "。｡！？।؟։።။។"
_KEPT = (ascii_letters + digits).encode() + PARAGRAPH_END + bytes(range(128, 256))
_PLAIN = bytes(byte if byte in _KEPT else ord("." if byte in b".!?" else " ") for byte in range(256)).lower()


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


def plain_form(paragraphs: Iterable[str]) -> bytes:
    """Words with spaces between them, and SENTENCE_END and PARAGRAPH_END among them. Give it no control codes."""
    text = " \2 ".join([*(each if each.isascii() else _BEYOND_ASCII.sub(_folded, each) for each in paragraphs), ""])
    return text.encode().translate(_PLAIN).replace(b". ", b" \1 ").replace(b".", b" ")


def words_in(plain: bytes, most: int = -1) -> list[bytes]:
    words = plain.translate(None, SENTENCE_END + PARAGRAPH_END).split(maxsplit=most)
    return words if most < 0 else words[:most]


def words_of(text: str) -> list[bytes]:
    return words_in(plain_form([text]))


def hashes_of(plain: bytes) -> tuple[NDArray[Any], NDArray[Any]]:
    """A 16-bit hash of each word or mark of a plain form, and its first byte.

    Each is a polynomial in the word's bytes, read off one running sum. That is far quicker than a call for each.
    """
    data = np.frombuffer(b" " + plain + b" ", np.uint8)
    is_space = data == ord(" ")
    edges = np.flatnonzero(is_space[1:] != is_space[:-1])
    before, last = edges[::2], edges[1::2]
    powers, inverses = _powers(len(data)) if len(data) > _USUAL_LENGTH else _usual_powers()
    sums = np.cumsum(data * powers[: len(data)], dtype=np.uint32)
    hashes = (sums[last] - sums[before]) * inverses[before]
    return (hashes >> 16).astype(np.uint16), data[before + 1]


def _powers(count: int) -> tuple[NDArray[Any], NDArray[Any]]:
    bases = (np.full(count, base, np.uint32) for base in (_BASE, pow(_BASE, -1, 2**32)))
    powers, inverses = (np.cumprod(each, dtype=np.uint32) for each in bases)
    return powers, inverses


@cache
def _usual_powers() -> tuple[NDArray[Any], NDArray[Any]]:
    return _powers(_USUAL_LENGTH)


def _folded(run: re.Match[str]) -> str:
    return run[0].translate(_FOLDING)
