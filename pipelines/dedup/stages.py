"""The stages that build a fingerprint, one for each kind of duplicate. The partial stage is in `tree`."""

import json
import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from silkline.model.fingerprints import Fingerprint, Kind
from silkline.model.readings import Reading
from silkline.pipelines.dedup.fingerprinting import FEW_WORDS, body_of, fingerprint_of
from silkline.pipelines.dedup.hashing import key_of, shingles_of
from silkline.pipelines.dedup.tree import add_tree

_LOWER_CASE = bytes(range(256)).lower()

# Texts with a Jaccard similarity of 0.8 share a band about 98 times in 100; at 0.3, 6 times.
_BANDS, _ROWS = 8, 4
_SAMPLE_SIZE = 160  # only the lowest hashes are used; long texts overlap about as much in these as in all
_SEED = 1  # part of the stored format


def add_digest(fingerprint: Fingerprint, reading: Reading) -> None:
    """Run the exact stage: hash the text, ignoring case, character width and white space but not punctuation."""
    parts = [block.text for block in body_of(reading)]
    if len(fingerprint.words) < FEW_WORDS:
        parts += reading.title, reading.headline, json.dumps(reading.fields, sort_keys=True)
    normalized = "".join([unicodedata.normalize("NFKC", part) for part in parts]).encode()
    fingerprint.digest = key_of(b"exact", normalized.translate(_LOWER_CASE, b" \t\n"), fingerprint.words.tobytes())


def add_bands(fingerprint: Fingerprint, reading: Reading) -> None:
    """Run the near stage: compute MinHash over shingles, and cut it into bands for locality-sensitive hashing."""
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
    return np.partition(shingles, _SAMPLE_SIZE)[:_SAMPLE_SIZE] if len(shingles) > _SAMPLE_SIZE else shingles


@cache
def _permutations() -> tuple[NDArray[Any], NDArray[Any]]:
    """Return an odd factor and an offset for each value of a signature."""
    random = np.random.RandomState(_SEED)  # unlike Generator, it gives the same numbers in every NumPy release
    halves, offsets = (random.randint(2**bits, size=_BANDS * _ROWS, dtype=np.uint32) for bits in (31, 32))
    return halves << 1 | 1, offsets


STAGES = {Kind.EXACT: add_digest, Kind.NEAR: add_bands, Kind.PARTIAL: add_tree}


def build_fingerprint(reading: Reading, stages: Iterable[Kind], base: Fingerprint | None = None) -> Fingerprint:
    """Run `stages` on a text and return its fingerprint. Pass `base` to extend an existing fingerprint."""
    fingerprint = base or fingerprint_of(reading)
    for kind in stages:
        if kind not in fingerprint.stages:
            STAGES[kind](fingerprint, reading)
            fingerprint.stages += (kind,)
    return fingerprint
