"""Hashes of runs of words, and keys for the index."""

from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

SHINGLE = 5
OPENING = 8
"""The index knows a sentence by this many words at its start, so a word that is changed further on does no harm."""

_KEY_BITS = 47  # SQLite stores these in six bytes
_FACTORS = np.frombuffer(blake2b(b"silkline", digest_size=8 * OPENING).digest(), "<u8") | np.uint64(1)
_PLACES = np.arange(OPENING)


def key_of(*parts: bytes) -> int:
    return int.from_bytes(blake2b(b"\0".join(parts), digest_size=8).digest()) >> (64 - _KEY_BITS)


def shingles_of(words: NDArray[Any]) -> NDArray[Any]:
    """A 32-bit hash of each run of SHINGLE words, in order."""
    count = max(len(words) - SHINGLE + 1, 0)
    wide = words.astype(np.uint64)
    total = wide[:count] * _FACTORS[0]
    for place in range(1, SHINGLE):
        total += wide[place : place + count] * _FACTORS[place]
    return np.asarray(total >> np.uint64(32), np.uint32)


def sentence_keys(words: NDArray[Any], ends: NDArray[Any]) -> NDArray[Any]:
    if not len(ends):
        return np.zeros(0, np.int64)
    lengths = lengths_of(ends)
    places = (np.arange(1, len(words) + 1) - np.repeat(ends - lengths, lengths)).astype(np.uint64)
    mixed = (words + (places << np.uint64(16))) * _FACTORS[0]
    return _as_keys(np.add.reduceat((mixed ^ mixed >> np.uint64(29)) * _FACTORS[1], ends - lengths))


def opening_keys(words: NDArray[Any], ends: NDArray[Any]) -> NDArray[Any]:
    places = (ends - lengths_of(ends))[:, None] + _PLACES
    openings = words.take(places, mode="clip").astype(np.uint64) * (places < ends[:, None])
    return _as_keys(openings @ _FACTORS)


def lengths_of(ends: NDArray[Any]) -> NDArray[Any]:
    lengths = ends.astype(np.int64)
    lengths[1:] -= ends[:-1]
    return lengths


def _as_keys(hashes: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(hashes >> np.uint64(64 - _KEY_BITS), np.int64)
