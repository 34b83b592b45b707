"""The second stage: MinHash over shingles, cut into bands for locality-sensitive hashing."""

import sys
import threading
from functools import cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from operator import index
from types import ModuleType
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
_ONE_AT_A_TIME = threading.Lock()


def add_bands(fingerprint: Fingerprint, reading: Reading) -> None:
    if fingerprint.is_index:
        fingerprint.bands = [key_of(b"links", repr(fingerprint.links).encode())]
    elif len(fingerprint.words) >= FEW_WORDS:
        signature = _signature(shingles_of(fingerprint.words)).astype("<u4").tobytes()
        rows = (signature[start : start + 4 * _ROWS] for start in range(0, len(signature), 4 * _ROWS))
        fingerprint.bands = [key_of(b"band %d" % number, row) for number, row in enumerate(rows)]


def _signature(shingles: NDArray[Any]) -> NDArray[Any]:
    sample = np.partition(shingles, _SAMPLE)[:_SAMPLE] if len(shingles) > _SAMPLE else shingles
    with _ONE_AT_A_TIME:
        minhash = _minhash()
        minhash.clear()
        minhash.update_batch(sample.tolist())
        return np.array(minhash.hashvalues)


@cache
def _minhash() -> Any:
    # The scheme and the seed are part of the stored format.
    return _minhash_module().MinHash(num_perm=_BANDS * _ROWS, seed=1, scheme="affine32", hashfunc=index)


def _minhash_module() -> ModuleType:
    """Without the package's __init__, which loads much of SciPy for other sketches: 60 MB and a third of a second."""
    if "datasketch" in sys.modules or (package := find_spec("datasketch")) is None:
        return import_module("datasketch.minhash")
    sys.modules["datasketch"] = module_from_spec(package)
    try:
        return import_module("datasketch.minhash")
    finally:  # whoever imports the package later gets all of it
        for name in [name for name in list(sys.modules) if name.partition(".")[0] == "datasketch"]:
            del sys.modules[name]
