"""Cutting text into words and sentences, in scripts with and without spaces."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import filterfalse
from string import ascii_letters, digits
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

SENTENCE_END, PARAGRAPH_END = b"\1", b"\2"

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


def tokens_of(paragraphs: Iterable[str]) -> list[bytes]:
    """The words, with SENTENCE_END and PARAGRAPH_END among them. The text must be without control codes."""
    text = " \2 ".join([*(each if each.isascii() else _BEYOND_ASCII.sub(_folded, each) for each in paragraphs), ""])
    return text.encode().translate(_PLAIN).replace(b". ", b" \1 ").replace(b".", b" ").split()


def words_among(tokens: list[bytes]) -> Iterator[bytes]:
    return filterfalse({SENTENCE_END, PARAGRAPH_END}.__contains__, tokens)


def words_of(text: str) -> list[bytes]:
    return list(words_among(tokens_of([text])))


def hashes_of(tokens: list[bytes]) -> NDArray[Any]:
    return np.fromiter(map(crc32, tokens), np.uint32, len(tokens))


def _folded(run: re.Match[str]) -> str:
    return run[0].translate(_FOLDING)
