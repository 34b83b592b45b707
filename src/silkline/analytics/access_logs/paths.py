"""How visitors move between pages: frequent traversal paths, and a model of the next click."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from heapq import nsmallest
from itertools import pairwise
from typing import Generic, TypeVar

MAX_PATH_LENGTH = 8

_Page = TypeVar("_Page", bound=Hashable)
Path = tuple[str, ...]


def frequent_paths(sessions: Sequence[Sequence[str]], count: int) -> list[tuple[Path, int]]:
    """Return the `count` most frequent runs of consecutive pages, each with its number of sessions.

    Ties go to the shorter path. No path is more frequent than its prefix, so only the best so far are extended.
    """
    best: list[tuple[Path, int]] = []
    for length in range(2, MAX_PATH_LENGTH + 1):
        prefixes = {path for path, times in best if len(path) == length - 1 and times > 1}
        if length > 2 and not prefixes:
            break
        found: Counter[Path] = Counter()
        for pages in sessions:
            runs = {tuple(pages[start : start + length]) for start in range(len(pages) - length + 1)}
            found.update(run for run in runs if length == 2 or run[:-1] in prefixes)
        repeated = [(path, times) for path, times in found.items() if length == 2 or times > 1]
        best = nsmallest(count, best + repeated, key=lambda each: (-each[1], len(each[0]), each[0]))
    return best


class NextClicks(Generic[_Page]):
    """A first-order Markov model of sessions, which predicts the next click."""

    def __init__(self, sessions: Iterable[Sequence[_Page]] = ()) -> None:
        self.counts: defaultdict[_Page, Counter[_Page]] = defaultdict(Counter)  # by page, then by the page after it
        self._totals: Counter[_Page] = Counter()
        for pages in sessions:
            self.learn(pages)

    def learn(self, pages: Sequence[_Page]) -> None:
        """Count a session's transitions, each only once, so that going back and forth cannot skew the model."""
        for page, following in dict.fromkeys(pairwise(pages)):
            self.counts[page][following] += 1
            self._totals[page] += 1

    def after(self, page: _Page, count: int | None = None) -> list[tuple[_Page, float]]:
        """Return the pages that followed `page`, each with its probability, most likely first."""
        followers = self.counts[page].most_common(count) if page in self.counts else []
        return [(following, times / self._totals[page]) for following, times in followers]

    def leave_one_out_probability(self, page: _Page, following: _Page) -> float:
        """Return a learnt transition's probability without its own session. Smoothing keeps it above 0."""
        return (self.counts[page][following] - 1 + 1 / len(self.counts)) / self._totals[page]
