"""The second stage: MinHash over shingles, cut into bands for locality-sensitive hashing."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from silkline.dedup.exact import FEW_WORDS
from silkline.dedup.hashing import key_of, shingles_of
from silkline.duplicates import Fingerprint
from silkline.readings import Reading

# Texts with a Jaccard similarity of 0.8 share a band 98.5 times in 100; at 0.3, 6 times.
_BANDS, _ROWS = 8, 4
_SHINGLES_AT_ONCE = 20_000


def add_bands(fingerprint: Fingerprint, reading: Reading) -> None:
    if fingerprint.is_index:
        fingerprint.bands = [key_of(b"links", repr(fingerprint.links).encode())]
    elif len(fingerprint.words) >= FEW_WORDS:
        rows = _signature(shingles_of(fingerprint.words)).astype("<u4").reshape(_BANDS, _ROWS)
        fingerprint.bands = [key_of(b"band %d" % number, row.tobytes()) for number, row in enumerate(rows)]


def _signature(shingles: NDArray[Any]) -> NDArray[Any]:
    minhash = _blank().copy()
    for start in range(0, len(shingles), _SHINGLES_AT_ONCE):
        minhash.update_batch(shingles[start : start + _SHINGLES_AT_ONCE].tolist())
    return np.asarray(minhash.hashvalues)


@cache
def _blank() -> Any:
    from datasketch import MinHash

    # The scheme and the seed are part of the stored format.
    return MinHash(num_perm=_BANDS * _ROWS, seed=1, scheme="affine32", hashfunc=int)
