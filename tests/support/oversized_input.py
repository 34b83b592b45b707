"""Input that is costly to read, and a process with little memory to read it in."""

import multiprocessing
import resource
import zlib
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager

import pytest

TOO_COSTLY = "its HTML would take too much time or memory to parse"
LEFT_OPEN = "<p>" + "".join(f"<b id={n}>" for n in range(1500)) + "<p>x" * 3000  # 27 KB, and 2 GB as a tree


def cap_memory(most=500_000_000):
    resource.setrlimit(resource.RLIMIT_DATA, (most, most))


def gigabyte_of(byte, start=b""):
    """As gzip that breaks off. Its blocks are alike, which spares compressing them all."""
    packer = zlib.compressobj(wbits=31)
    head, block = (packer.compress(part) + packer.flush(zlib.Z_FULL_FLUSH) for part in (start, byte * 1_000_000))
    return head + block * 1000


@contextmanager
def capped_process():
    """Yield a function that calls its first argument in a process with 500 MB of memory."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENBLAS_NUM_THREADS", "1")  # each of numpy's threads reserves memory
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), cap_memory) as pool:
            yield lambda function, *arguments: pool.submit(function, *arguments).result()
