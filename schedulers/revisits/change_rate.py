"""Estimates a page's change rate as a Poisson rate, from checks that show only whether it changed since the last."""

from dataclasses import dataclass
from math import exp, expm1

# Counts decay with each change and not with time, so the same constants suit intervals of minutes and of years.
# The longer memories keep one site-wide edit from being mistaken for a new rate.
_PAGE_MEMORY, _PATTERN_MEMORY, _CRAWL_MEMORY = 4, 2000, 10_000
_CRAWL_WEIGHT = 10.0  # how many of a pattern's own changes the crawl's rate counts as
_MIN_HOMOGENEITY, _MAX_HOMOGENEITY = 0.12, 20.0
_LEARNING_RATE = 0.1
_MAX_GRADIENT = 3.0
_MAX_EXPECTED_CHANGES = 50.0  # beyond this a change is certain, and `expm1` could overflow


@dataclass(slots=True)
class ChangeCounts:
    """Decayed counts of recent changes, and of the seconds of observation that it took to see them."""

    changes: float = 0.0
    observed_seconds: float = 0.0

    def shrunk_rate(self, prior_rate: float, prior_weight: float) -> float:
        """Return the mean of the gamma posterior, where the prior counts as `prior_weight` changes."""
        return (self.changes + prior_weight) / (self.observed_seconds + prior_weight / prior_rate)

    def add(self, observed_seconds: float, memory: float, *, changed: bool) -> None:
        """Count one check. A change decays the earlier counts, so that they cover about `memory` changes."""
        decay = 1 - 1 / memory if changed else 1.0
        self.changes = self.changes * decay + changed
        self.observed_seconds = self.observed_seconds * decay + observed_seconds


@dataclass(slots=True)
class PatternChanges(ChangeCounts):
    """The change counts of all pages with one URL pattern. Stored as a list of its fields, in order."""

    homogeneity: float = 0.7  # how many of a page's own changes the pattern's rate counts as


@dataclass(frozen=True, slots=True)
class ChangeRate:
    """A page's change rate, shrunk toward its pattern's, which is shrunk toward the crawl's. Rates are per second."""

    page: ChangeCounts
    pattern: PatternChanges
    crawl: ChangeCounts
    prior_rate: float  # the rate before anything was checked

    @property
    def of_crawl(self) -> float:
        return self.crawl.shrunk_rate(self.prior_rate, 1.0)

    @property
    def of_pattern(self) -> float:
        return self.pattern.shrunk_rate(self.of_crawl, _CRAWL_WEIGHT)

    @property
    def of_page(self) -> float:
        return self.page.shrunk_rate(self.of_pattern, self._pattern_weight)

    @property
    def _pattern_weight(self) -> float:
        # This decays like the page's own history, or one busy page among many static ones could never stand out.
        return self.pattern.homogeneity * max(0.0, 1 - self.page.changes / _PAGE_MEMORY)

    def record(self, elapsed: float, *, changed: bool) -> None:
        """Update the page, pattern and crawl counts in place, for a check `elapsed` seconds after the last."""
        if elapsed <= 0:
            return
        rate = self.of_page
        expected = min(rate * elapsed, _MAX_EXPECTED_CHANGES)
        self._learn_homogeneity(rate, gradient=expected / expm1(expected) if changed else -expected)
        # A check shows only the first change. Counting the time after it would hide any rate above the check rate.
        observed_seconds = (1 - expected / expm1(expected)) / rate if changed else elapsed
        self.page.add(observed_seconds, _PAGE_MEMORY, changed=changed)
        self.pattern.add(observed_seconds, _PATTERN_MEMORY, changed=changed)
        self.crawl.add(observed_seconds, _CRAWL_MEMORY, changed=changed)

    def _learn_homogeneity(self, rate: float, gradient: float) -> None:
        """Adjust the pattern's homogeneity by one gradient step on the check's log-likelihood.

        `gradient` is the derivative of that log-likelihood with respect to the logarithm of the page's rate.
        """
        weight = self._pattern_weight
        sensitivity = weight / (self.page.changes + weight) * (1 - rate / self.of_pattern)
        homogeneity = self.pattern.homogeneity * exp(_LEARNING_RATE * sensitivity * max(gradient, -_MAX_GRADIENT))
        self.pattern.homogeneity = min(max(homogeneity, _MIN_HOMOGENEITY), _MAX_HOMOGENEITY)
