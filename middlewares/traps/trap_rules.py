"""Which links the traps that a crawl has found hold back."""

from collections.abc import Iterable
from typing import Protocol

from silkline.model.links import Link
from silkline.model.url_patterns import PatternKey, PatternStats, parameters_of, patterns_of, reach_of
from silkline.model.urls import Url
from silkline.rules.patterns import UrlPattern, found_in

_MANY_SOURCES = 3


class PatternStatsLookup(Protocol):
    def __getitem__(self, subject: PatternKey) -> PatternStats: ...


def pattern_keys(url: Url) -> list[PatternKey]:
    """Narrowest first."""
    return [PatternKey(url.site, pattern) for pattern in patterns_of(url)]


def parameter_keys(url: Url) -> list[PatternKey]:
    return [
        PatternKey(url.site, reach_of(url, value), name[:100]) for name, value in parameters_of(url).items() if name
    ]


class TrapRules:
    """`pattern_stats` must hold every subject of the URLs that are asked about."""

    def __init__(self, exempt: Iterable[UrlPattern]) -> None:
        self._exempt = list(exempt)

    def is_exempt(self, url: Url) -> bool:
        return any(found_in(pattern, url.href) for pattern in self._exempt)

    def idle_parameters(self, pattern_stats: PatternStatsLookup, url: Url) -> list[PatternStats]:
        idle = [pattern_stats[subject] for subject in parameter_keys(url) if pattern_stats[subject].is_cut]
        return [] if idle and self.is_exempt(url) else idle

    def trap_between(self, pattern_stats: PatternStatsLookup, source: Link, url: Url) -> PatternStats | None:
        """A trap feeds itself. So a link is held back only if a barren page, itself in a trap, led to it.

        Or one of a run of barren pages, as the months of a calendar are, each with its empty days.
        """
        if source.fruitful or source.url.site != url.site:
            return None
        trap = trap_around(pattern_stats, url)
        if trap is None or self.is_exempt(url):
            return None
        is_one_of_many = trap.is_hopeless and pattern_stats[pattern_keys(source.url)[0]].streak >= _MANY_SOURCES
        return trap if is_one_of_many or trap_around(pattern_stats, source.url) else None


def trap_around(pattern_stats: PatternStatsLookup, url: Url) -> PatternStats | None:
    for subject in pattern_keys(url):
        if pattern_stats[subject].is_cut:
            return pattern_stats[subject]
        if pattern_stats[subject].is_proven:
            break
    return None
