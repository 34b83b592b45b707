"""Compression, for bodies and texts."""

import sys

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def packed(data: bytes) -> bytes:
    return zstd.compress(data, level=1)


def unpacked(data: bytes) -> bytes:
    return zstd.decompress(data)
