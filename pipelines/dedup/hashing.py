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
    if len(words) < SHINGLE:
        return np.zeros(0, np.uint32)
    totals = np.correlate(words.astype(np.uint64), _FACTORS[:SHINGLE])
    return (totals >> 32).astype(np.uint32)


def sentence_keys(words: NDArray[Any], ends: NDArray[Any]) -> NDArray[Any]:
    if not len(ends):
        return np.zeros(0, np.int64)
    lengths = lengths_of(ends)
    starts = ends - lengths
    places = np.arange(1, len(words) + 1)
    places -= starts.repeat(lengths)
    places <<= 16
    places += words
    mixed = places.view(np.uint64) * _FACTORS[0]
    mixed ^= mixed >> 29
    return _as_keys(np.add.reduceat(mixed, starts) * _FACTORS[1])


def opening_keys(words: NDArray[Any], ends: NDArray[Any]) -> NDArray[Any]:
    places = (ends - lengths_of(ends))[:, None] + _PLACES
    openings = words.take(places, mode="clip").astype(np.uint64) * (places < ends[:, None])
    return _as_keys(openings @ _FACTORS)


def lengths_of(ends: NDArray[Any]) -> NDArray[Any]:
    lengths = ends.astype(np.int64)
    lengths[1:] -= ends[:-1]
    return lengths


def _as_keys(hashes: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(hashes >> 64 - _KEY_BITS).view(np.int64)
