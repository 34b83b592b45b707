"""The second stage: MinHash over shingles, cut into bands for locality-sensitive hashing."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from silkline.model.fingerprints import Fingerprint
from silkline.model.readings import Reading
from silkline.pipelines.dedup.exact import FEW_WORDS
from silkline.pipelines.dedup.hashing import key_of, shingles_of

# Texts with a Jaccard similarity of 0.8 share a band about 98 times in 100; at 0.3, 6 times.
_BANDS, _ROWS = 8, 4
_SAMPLE = 160  # the lowest hashes; two long texts have about as many of those in common as of all
_SEED = 1  # part of the stored format


def add_bands(fingerprint: Fingerprint, reading: Reading) -> None:
    if fingerprint.is_index:
        fingerprint.bands = [key_of(b"links", repr(fingerprint.links).encode())]
    elif len(fingerprint.words) >= FEW_WORDS:
        signature = minhash(_sample(shingles_of(fingerprint.words))).astype("<u4").tobytes()
        rows = (signature[start : start + 4 * _ROWS] for start in range(0, len(signature), 4 * _ROWS))
        fingerprint.bands = [key_of(b"band %d" % number, row) for number, row in enumerate(rows)]


def minhash(hashes: NDArray[Any]) -> NDArray[Any]:
    """Return the MinHash signature of one or more 32-bit hashes.

    It equals that of datasketch's "affine32" scheme, which is not imported because it loads SciPy.
    """
    # MurmurHash3's finalizer. All arithmetic here wraps at 32 bits.
    mixed = hashes.astype(np.uint32)
    for shift, factor in (16, 0x85EBCA6B), (13, 0xC2B2AE35):
        mixed ^= mixed >> shift
        mixed *= factor
    mixed ^= mixed >> 16
    factors, offsets = _permutations()
    return np.asarray((np.outer(mixed, factors) + offsets).min(axis=0))


def _sample(shingles: NDArray[Any]) -> NDArray[Any]:
    return np.partition(shingles, _SAMPLE)[:_SAMPLE] if len(shingles) > _SAMPLE else shingles


@cache
def _permutations() -> tuple[NDArray[Any], NDArray[Any]]:
    """Return an odd factor and an offset for each value of a signature."""
    random = np.random.RandomState(_SEED)  # unlike Generator, it gives the same numbers in every NumPy release
    halves, offsets = (random.randint(2**bits, size=_BANDS * _ROWS, dtype=np.uint32) for bits in (31, 32))
    return halves << 1 | 1, offsets
