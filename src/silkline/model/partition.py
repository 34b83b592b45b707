"""Which workers own a site or a URL."""

from collections.abc import Sequence
from hashlib import blake2b
from zlib import crc32

BUCKETS = 1024


def site_bucket(site: str) -> int:
    return crc32(site.encode()) % BUCKETS


def url_bucket(key: int) -> int:
    return key % BUCKETS


def rank_workers(workers: Sequence[int]) -> list[list[int]]:
    """For each bucket, the workers in order of their claim to it.

    This is rendezvous hashing: a worker that joins or leaves changes the owner of no bucket but its own.
    """

    def claim(bucket: int, worker: int) -> bytes:
        return blake2b(b"%d %d" % (bucket, worker), digest_size=8).digest()

    return [sorted(workers, key=lambda worker: claim(bucket, worker)) for bucket in range(BUCKETS)]
