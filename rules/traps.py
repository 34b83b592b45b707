"""Which links the traps that a crawl has found hold back."""

from collections.abc import Iterable
from typing import Protocol

from silkline.links import Link
from silkline.rules.patterns import UrlPattern, found_in
from silkline.url_patterns import parameters_of, patterns_of, reach_of
from silkline.urls import Url
from silkline.yields import Subject, Tally

_MANY_SOURCES = 3


class Tallies(Protocol):
    def __getitem__(self, subject: Subject) -> Tally: ...


def pattern_subjects(url: Url) -> list[Subject]:
    """Narrowest first."""
    return [Subject(url.site, pattern) for pattern in patterns_of(url)]


def parameter_subjects(url: Url) -> list[Subject]:
    return [Subject(url.site, reach_of(url, value), name[:100]) for name, value in parameters_of(url).items() if name]


class TrapRules:
    """`tallies` must hold every subject of the URLs that are asked about."""

    def __init__(self, exempt: Iterable[UrlPattern]) -> None:
        self._exempt = list(exempt)

    def is_exempt(self, url: Url) -> bool:
        return any(found_in(pattern, url.href) for pattern in self._exempt)

    def idle_parameters(self, tallies: Tallies, url: Url) -> list[Tally]:
        idle = [tallies[subject] for subject in parameter_subjects(url) if tallies[subject].is_cut]
        return [] if idle and self.is_exempt(url) else idle

    def trap_between(self, tallies: Tallies, source: Link, url: Url) -> Tally | None:
        """A trap feeds itself. So a link is held back only if a barren page, itself in a trap, led to it.

        Or one of a run of barren pages, as the months of a calendar are, each with its empty days.
        """
        if source.fruitful or source.url.site != url.site:
            return None
        trap = trap_around(tallies, url)
        if trap is None or self.is_exempt(url):
            return None
        is_one_of_many = trap.is_hopeless and tallies[pattern_subjects(source.url)[0]].streak >= _MANY_SOURCES
        return trap if is_one_of_many or trap_around(tallies, source.url) else None


def trap_around(tallies: Tallies, url: Url) -> Tally | None:
    for subject in pattern_subjects(url):
        if tallies[subject].is_cut:
            return tallies[subject]
        if tallies[subject].is_proven:
            break
    return None
