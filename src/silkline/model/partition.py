"""Partitions sites and URLs among workers."""

from collections.abc import Sequence
from hashlib import blake2b
from zlib import crc32

BUCKETS = 1024


def site_bucket(site: str) -> int:
    return crc32(site.encode()) % BUCKETS


def url_bucket(key: int) -> int:
    return key % BUCKETS


def rank_workers(workers: Sequence[int]) -> list[list[int]]:
    """Return, for each bucket, the workers in order of preference. The first is the bucket's owner.

    This is rendezvous hashing: when a worker joins or leaves, only its own buckets change owner.
    """

    def weight(bucket: int, worker: int) -> bytes:
        return blake2b(b"%d %d" % (bucket, worker), digest_size=8).digest()

    return [sorted(workers, key=lambda worker: weight(bucket, worker)) for bucket in range(BUCKETS)]
