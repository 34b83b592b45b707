"""The second stage: MinHash over shingles, cut into bands for locality-sensitive hashing."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from silkline.dedup.exact import FEW_WORDS
from silkline.dedup.hashing import key_of, shingles_of
from silkline.duplicates import Fingerprint
from silkline.readings import Reading

# Texts with a Jaccard similarity of 0.8 share a band about 98 times in 100; at 0.3, 6 times.
_BANDS, _ROWS = 8, 4
_SAMPLE = 160  # the lowest hashes; two long texts have about as many of those in common as of all


def add_bands(fingerprint: Fingerprint, reading: Reading) -> None:
    if fingerprint.is_index:
        fingerprint.bands = [key_of(b"links", repr(fingerprint.links).encode())]
    elif len(fingerprint.words) >= FEW_WORDS:
        rows = _signature(shingles_of(fingerprint.words)).astype("<u4").reshape(_BANDS, _ROWS)
        fingerprint.bands = [key_of(b"band %d" % number, row.tobytes()) for number, row in enumerate(rows)]


def _signature(shingles: NDArray[Any]) -> NDArray[Any]:
    minhash = _blank().copy()
    minhash.update_batch((np.partition(shingles, _SAMPLE)[:_SAMPLE] if len(shingles) > _SAMPLE else shingles).tolist())
    return np.asarray(minhash.hashvalues)


@cache
def _blank() -> Any:
    from datasketch import MinHash

    # The scheme and the seed are part of the stored format.
    return MinHash(num_perm=_BANDS * _ROWS, seed=1, scheme="affine32", hashfunc=int)
