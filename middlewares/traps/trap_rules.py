"""Decides when a URL pattern is a trap, and whether a link belongs to a known trap. Pure functions."""

from collections.abc import Iterable
from typing import Protocol
from zlib import crc32

from silkline.model.links import Link
from silkline.model.url_patterns import (
    REPEATED_PATH,
    WHOLE_SITE,
    PatternKey,
    PatternStats,
    parameter_keys,
    pattern_keys,
)
from silkline.model.urls import Url
from silkline.rules.patterns import UrlPattern, found_in

# Barren fetches in a row that make a trap.
_STREAK_BY_PATTERN = {REPEATED_PATH: 10, WHOLE_SITE: 100}
_DEFAULT_STREAK, _PARAMETER_STREAK, _MAX_STREAK = 40, 10, 100

_MIN_RETRY_SECONDS, _MAX_RETRY_SECONDS = 3600.0, 30 * 86400.0
_PROVEN_SHARE = 0.2
_MIN_JUNK_PAGES = 5
_MIN_IDLE_SAMPLES, _MAX_IDLE_PAGES = 3, 10
_MIN_PARENT_STREAK = 3


class PatternStatsLookup(Protocol):
    """Statistics by pattern. It must hold every pattern and parameter of the URLs that are asked about."""

    def __getitem__(self, key: PatternKey) -> PatternStats: ...


class TrapRules:
    """Decides whether a link belongs to a known trap. URLs that match `traps.exempt` never do."""

    def __init__(self, exempt: Iterable[UrlPattern]) -> None:
        self._exempt = list(exempt)

    def is_exempt(self, url: Url) -> bool:
        return any(found_in(pattern, url.href) for pattern in self._exempt)

    def idle_parameters(self, lookup: PatternStatsLookup, url: Url) -> list[PatternStats]:
        """Return the URL's parameters that are known not to change the page."""
        idle = [lookup[key] for key in parameter_keys(url) if lookup[key].is_trap]
        return [] if idle and self.is_exempt(url) else idle

    def trap_between(self, lookup: PatternStatsLookup, parent: Link, url: Url) -> PatternStats | None:
        """Return the trap that holds back the link from `parent` to `url`, if any.

        A trap links to itself, so the parent must be barren and in a trap too. Or it must be one of a run of
        barren pages, as the months of a calendar are, each with its empty days.
        """
        if parent.fruitful or parent.url.site != url.site:
            return None
        trap = trap_around(lookup, url)
        if trap is None or self.is_exempt(url):
            return None
        is_in_run = trap.streak >= _MAX_STREAK and lookup[pattern_keys(parent.url)[0]].streak >= _MIN_PARENT_STREAK
        return trap if is_in_run or trap_around(lookup, parent.url) else None


def trap_around(lookup: PatternStatsLookup, url: Url) -> PatternStats | None:
    """Return the URL's narrowest pattern that is a trap. A fruitful pattern shields its URLs from wider ones."""
    for key in pattern_keys(url):
        stats = lookup[key]
        if stats.is_trap:
            return stats
        if stats.fruitful > max(_PROVEN_SHARE * stats.fetched, 1):
            break
    return None


def is_mostly_junk(stats: PatternStats) -> bool:
    return stats.junk >= _MIN_JUNK_PAGES and 2 * stats.junk > stats.fetched


def reason_for(trap: PatternKey) -> str:
    """Return the reason that is stored with a link which the trap holds back."""
    if trap.parameter:
        return f'a trap: the parameter "{trap.parameter}" does not change the pages under {trap.pattern}'
    return f"a trap: the pages under {trap.pattern} keep leading to more, and to nothing new"


def count_barren(stats: PatternStats, now: float) -> None:
    """Count a barren fetch. A pattern that has been fruitful is allowed a longer streak, since archives have gaps."""
    stats.streak += 1
    _cut_after(stats, _STREAK_BY_PATTERN.get(stats.key.pattern, _DEFAULT_STREAK) + 2 * stats.fruitful, now)


def count_idle(stats: PatternStats, page: int, values: set[str], now: float, *, same_without: bool) -> None:
    """Count a fetch in which `values` of a parameter did not change `page`.

    Many ids can lead to one notice, and `page=1` to every first page. So it takes several values and several pages.
    """
    stats.streak += 1
    pages, known = stats.idle_samples or ([], [])
    hashes = {*known, *(crc32(value.encode()) for value in values)}
    stats.idle_samples = [sorted({*pages, page})[:_MAX_IDLE_PAGES], sorted(hashes)[:_MIN_IDLE_SAMPLES]]
    is_token = stats.key.pattern == WHOLE_SITE
    pages_needed = (1 if same_without else _MIN_IDLE_SAMPLES) if is_token else _MAX_IDLE_PAGES
    if len(stats.idle_samples[0]) >= pages_needed and len(stats.idle_samples[1]) >= _MIN_IDLE_SAMPLES:
        _cut_after(stats, _PARAMETER_STREAK * (1 + stats.fruitful), now)


def clear_trap(stats: PatternStats) -> None:
    """Forget the evidence against a pattern that has yielded something new."""
    stats.streak = stats.sweep_at = stats.probes = 0
    stats.cut_at = stats.retry_at = None
    stats.idle_samples = []


def next_retry(trap: PatternStats, now: float) -> float:
    """Return when to try some of a trap's links again. Each wait is as long as all before it."""
    return now + min(max(now - (trap.cut_at or now), _MIN_RETRY_SECONDS), _MAX_RETRY_SECONDS)


def _cut_after(stats: PatternStats, streak: int, now: float) -> None:
    if stats.cut_at is None and stats.streak >= min(streak, _MAX_STREAK):
        stats.cut_at = now
