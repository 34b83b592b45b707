"""How often a page changes: a Poisson rate, from checks that show only whether it has changed since the last."""

from dataclasses import dataclass
from math import exp, expm1

# Evidence fades with each change and not with time, so the same numbers serve pages of minutes and of years.
# The longer memories keep one edit of a whole site from passing for a new rate.
_PAGE_MEMORY, _PATTERN_MEMORY, _CRAWL_MEMORY = 4, 2000, 10_000
_CRAWL_WEIGHT = 10.0  # in changes, against a pattern's own
_LEAST_LIKENESS, _MOST_LIKENESS = 0.12, 20.0
_LIKENESS_STEP = 0.1
_MOST_SURPRISE = 3.0
_CERTAIN = 50.0  # expected changes; beyond it `expm1` could overflow, and adds nothing


@dataclass(slots=True)
class Changes:
    """Recent changes, and the seconds of watching that it took to see them."""

    changes: float = 0.0
    watched: float = 0.0

    def shrunk_rate(self, prior_rate: float, prior_weight: float) -> float:
        """The mean of the gamma posterior, where the prior counts as `prior_weight` changes."""
        return (self.changes + prior_weight) / (self.watched + prior_weight / prior_rate)

    def add(self, watched: float, memory: float, *, changed: bool) -> None:
        kept = 1 - 1 / memory if changed else 1.0
        self.changes = self.changes * kept + changed
        self.watched = self.watched * kept + watched


@dataclass(slots=True)
class PatternChanges(Changes):
    """The checks of all pages with one URL pattern."""

    likeness: float = 0.7  # of its pages: how many of a page's own changes the pattern's rate counts as


@dataclass(frozen=True, slots=True)
class ChangeRate:
    """One page's rate, shrunk toward its pattern's, which is shrunk toward the crawl's. Rates are per second."""

    page: Changes
    pattern: PatternChanges
    crawl: Changes
    first_guess: float  # the rate before anything was checked

    @property
    def of_crawl(self) -> float:
        return self.crawl.shrunk_rate(self.first_guess, 1.0)

    @property
    def of_pattern(self) -> float:
        return self.pattern.shrunk_rate(self.of_crawl, _CRAWL_WEIGHT)

    @property
    def of_page(self) -> float:
        return self.page.shrunk_rate(self.of_pattern, self._pattern_weight)

    @property
    def _pattern_weight(self) -> float:
        # It fades like the page's own past; otherwise one busy page among many still ones could never stand out.
        return self.pattern.likeness * max(0.0, 1 - self.page.changes / _PAGE_MEMORY)

    def record(self, elapsed: float, *, changed: bool) -> None:
        """Learn from a check made `elapsed` seconds after the last. It updates page, pattern and crawl in place."""
        if elapsed <= 0:
            return
        rate = self.of_page
        expected = min(rate * elapsed, _CERTAIN)
        self._learn_likeness(rate, surprise=expected / expm1(expected) if changed else -expected)
        # A check shows only the first change. Counting the time after it too would hide any rate above the checks' own.
        watched = (1 - expected / expm1(expected)) / rate if changed else elapsed
        self.page.add(watched, _PAGE_MEMORY, changed=changed)
        self.pattern.add(watched, _PATTERN_MEMORY, changed=changed)
        self.crawl.add(watched, _CRAWL_MEMORY, changed=changed)

    def _learn_likeness(self, rate: float, surprise: float) -> None:
        """One gradient step on the check's log-likelihood: would more trust in the pattern have foretold it better?

        `surprise` is that likelihood's slope by the logarithm of the page's rate.
        """
        weight = self._pattern_weight
        pull = weight / (self.page.changes + weight) * (1 - rate / self.of_pattern)
        likeness = self.pattern.likeness * exp(_LIKENESS_STEP * pull * max(surprise, -_MOST_SURPRISE))
        self.pattern.likeness = min(max(likeness, _LEAST_LIKENESS), _MOST_LIKENESS)
