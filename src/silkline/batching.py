"""Splits a stream into batches, to keep memory use and transactions small."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

_Item = TypeVar("_Item")


def batched(items: Iterable[_Item], count: int) -> Iterator[list[_Item]]:
    """Yield lists of up to `count` items, like `itertools.batched`, which Python 3.11 lacks."""
    rest = iter(items)
    while batch := list(islice(rest, count)):
        yield batch


def batched_by_size(items: Iterable[_Item], size_of: Callable[[_Item], int], target_size: int) -> Iterator[list[_Item]]:
    """Yield batches that each end with the item that brings their total size to at least `target_size`."""
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if size >= target_size:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
