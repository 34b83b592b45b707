"""Hash functions for shingles, sentences and index keys."""

from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

SHINGLE_WORDS = 5
OPENING_WORDS = 8
"""A sentence is indexed by this many words at its start, so it still matches if a later word is changed."""

_KEY_BITS = 47  # SQLite stores these in six bytes
_FACTORS = np.frombuffer(blake2b(b"silkline", digest_size=8 * OPENING_WORDS).digest(), "<u8") | np.uint64(1)
_OPENING_OFFSETS = np.arange(OPENING_WORDS)


def key_of(*parts: bytes) -> int:
    """Hash byte strings into an index key."""
    return int.from_bytes(blake2b(b"\0".join(parts), digest_size=8).digest()) >> (64 - _KEY_BITS)


def shingles_of(words: NDArray[Any]) -> NDArray[Any]:
    """Return a 32-bit hash of each run of `SHINGLE_WORDS` words, in order."""
    if len(words) < SHINGLE_WORDS:
        return np.zeros(0, np.uint32)
    totals = np.correlate(words.astype(np.uint64), _FACTORS[:SHINGLE_WORDS])
    return (totals >> 32).astype(np.uint32)


def sentence_keys(words: NDArray[Any], ends: NDArray[Any]) -> NDArray[Any]:
    """Return a hash of each whole sentence. `ends` holds the position at which each sentence ends."""
    if not len(ends):
        return np.zeros(0, np.int64)
    lengths = lengths_of(ends)
    starts = ends - lengths
    positions = np.arange(1, len(words) + 1)
    positions -= starts.repeat(lengths)
    positions <<= 16
    positions += words
    mixed = positions.view(np.uint64) * _FACTORS[0]
    mixed ^= mixed >> 29
    return _as_keys(np.add.reduceat(mixed, starts) * _FACTORS[1])


def opening_keys(words: NDArray[Any], ends: NDArray[Any]) -> NDArray[Any]:
    """Return a hash of the first `OPENING_WORDS` words of each sentence."""
    positions = (ends - lengths_of(ends))[:, None] + _OPENING_OFFSETS
    openings = words.take(positions, mode="clip").astype(np.uint64) * (positions < ends[:, None])
    return _as_keys(openings @ _FACTORS)


def lengths_of(ends: NDArray[Any]) -> NDArray[Any]:
    """Convert the end positions of consecutive spans to their lengths."""
    lengths = ends.astype(np.int64)
    lengths[1:] -= ends[:-1]
    return lengths


def _as_keys(hashes: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(hashes >> 64 - _KEY_BITS).view(np.int64)
