"""The likely next click: a first-order Markov model of sessions."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise
from typing import Generic, TypeVar

_Page = TypeVar("_Page", bound=Hashable)


class NextClicks(Generic[_Page]):
    def __init__(self, sessions: Iterable[Sequence[_Page]] = ()) -> None:
        self.counts: defaultdict[_Page, Counter[_Page]] = defaultdict(Counter)  # by page, then by the page after it
        self._totals: Counter[_Page] = Counter()
        for pages in sessions:
            self.learn(pages)

    def learn(self, pages: Sequence[_Page]) -> None:
        """A step counts once in a session, so that nobody can outvote the rest by going to and fro."""
        for page, following in dict.fromkeys(pairwise(pages)):
            self.counts[page][following] += 1
            self._totals[page] += 1

    def after(self, page: _Page, count: int | None = None) -> list[tuple[_Page, float]]:
        """The pages that have followed it, likeliest first, each with its chance."""
        followers = self.counts[page].most_common(count) if page in self.counts else []
        return [(following, times / self._totals[page]) for following, times in followers]

    def chance_by_others(self, page: _Page, following: _Page) -> float:
        """Of a step of a session that was learnt, going by the other sessions alone. It is never 0."""
        return (self.counts[page][following] - 1 + 1 / len(self.counts)) / self._totals[page]
