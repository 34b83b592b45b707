"""Frequent traversal paths: runs of pages that many sessions have in the same order."""

from collections import Counter
from collections.abc import Sequence
from heapq import nsmallest

LONGEST_PATH = 8

Path = tuple[str, ...]


def frequent_paths(sessions: Sequence[Sequence[str]], count: int) -> list[tuple[Path, int]]:
    """The commonest, each with its number of sessions. Between equals the shorter comes first.

    No path is commoner than its beginning, so only those that are among the best need to be extended.
    """
    best: list[tuple[Path, int]] = []
    for length in range(2, LONGEST_PATH + 1):
        beginnings = {path for path, times in best if len(path) == length - 1 and times > 1}
        if length > 2 and not beginnings:
            break
        found: Counter[Path] = Counter()
        for pages in sessions:
            runs = {tuple(pages[start : start + length]) for start in range(len(pages) - length + 1)}
            found.update(run for run in runs if length == 2 or run[:-1] in beginnings)
        repeated = [(path, times) for path, times in found.items() if length == 2 or times > 1]
        best = nsmallest(count, best + repeated, key=lambda each: (-each[1], len(each[0]), each[0]))
    return best
