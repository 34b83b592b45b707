"""Learns which URL patterns gain content from rendering, and chooses sample pages to find out."""

import time
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from silkline.content.shells import ShellGuess
from silkline.fetching.store_thread import StoreThread
from silkline.model.fetches import Lease
from silkline.model.url_patterns import PatternKey, pattern_keys
from silkline.model.urls import Url
from silkline.stores.store import Transaction

# Consecutive renderings that may add nothing before a pattern stops being rendered.
_MAX_MISSES = {ShellGuess.BLANK: 8, ShellGuess.SPARSE: 2, ShellGuess.FULL: 0}
_BONUS_MISSES_PER_GAIN, _MAX_BONUS_MISSES = 3, 10  # each past gain allows more misses, up to a limit
_INITIAL_GAP = 3  # gaps are counted in pages
_MAX_SITE_GAP, _MAX_GAP = 100, 1000
_STALE_SECONDS = 7 * 86400.0  # older misses do not widen the gap between samples
_MIN_SITE_WIDE_GAINS = 3  # with this many gains, a site's untried patterns are assumed to gain too
_REFRESH_SECONDS = 60.0  # other workers update the history too
_MAX_CACHED_PATTERNS, _MAX_SKIPPED_PAGES = 20_000, 20_000


class RenderCause(StrEnum):
    """Why a page is rendered."""

    ALWAYS = "the crawl file says render: always"
    SHELL = "it looks like an empty shell"
    LEARNT = "rendering has added to pages like it"
    SAMPLE = "it was a sample of the pages with scripts"


@dataclass(slots=True)
class RenderStats:
    """The results of rendering the pages with one `ShellGuess`, in one URL pattern or on one site."""

    gains: int = 0  # renderings that added text or links
    misses: int = 0  # renderings that added nothing, since the last gain
    at: float = 0.0  # time of the last rendering

    def add_result(self, gained: bool, now: float) -> None:
        self.gains, self.misses, self.at = self.gains + gained, 0 if gained else self.misses + 1, now

    def is_promising(self, max_misses: int) -> bool:
        """Decide whether the misses are still below `max_misses` plus the bonus for past gains."""
        return self.misses < max_misses + min(_BONUS_MISSES_PER_GAIN * self.gains, _MAX_BONUS_MISSES)

    def gap(self, growth: int, max_gap: int, now: float) -> int:
        """Return the number of pages between samples. It grows by a factor of `growth` with each miss."""
        misses = min(self.misses, 10) if now - self.at < _STALE_SECONDS else 0
        return min(_INITIAL_GAP * int(growth**misses), max_gap)


def is_worth_rendering(guess: ShellGuess, pattern: RenderStats, site: RenderStats) -> bool:
    """Decide whether to render a page, from its pattern's results.

    An untried pattern uses its site's results, except that a blank page is always worth a try.
    """
    if pattern.at or guess is ShellGuess.BLANK:
        return pattern.is_promising(_MAX_MISSES[guess])
    return site.is_promising(2 * _MAX_MISSES[guess])


@dataclass(slots=True)
class _CachedHistory:
    """This worker's cached copy of the history of one pattern or site."""

    key: PatternKey
    history: dict[str, Any] = field(default_factory=dict)
    read_at: float = float("-inf")
    skipped: Counter[ShellGuess] = field(default_factory=Counter)  # unrendered pages since this worker's last sample

    def stats(self, guess: ShellGuess) -> RenderStats:
        return RenderStats(*self.history.get(guess, ()))


class _SkippedPage(NamedTuple):
    """A page that was stored without rendering."""

    link_id: int
    pattern: PatternKey
    guess: ShellGuess


class RenderHistory:
    """Tracks the results of rendering by URL pattern and by site, and decides which pages to render."""

    def __init__(self, store_thread: StoreThread) -> None:
        self._store_thread = store_thread
        self._cache: dict[PatternKey, _CachedHistory] = {}
        self._skipped: deque[_SkippedPage] = deque(maxlen=_MAX_SKIPPED_PAGES)

    async def cause_to_render(self, lease: Lease, guess: ShellGuess, *, may_sample: bool) -> RenderCause | None:
        """Return why the page should be rendered, or None if it should not."""
        pattern, site = self._pattern_and_site(lease.url)
        await self._refresh(site)
        if guess is not ShellGuess.FULL or site.stats(guess).gains:  # most pages skip this look-up
            await self._refresh(pattern)
        if is_worth_rendering(guess, pattern.stats(guess), site.stats(guess)):
            return RenderCause.LEARNT if guess is ShellGuess.FULL else RenderCause.SHELL
        pattern.skipped[guess] += 1
        site.skipped[guess] += 1
        if may_sample and _is_sample_due(guess, pattern, site):
            await self._refresh(pattern)
            if _is_sample_due(guess, pattern, site):
                pattern.skipped[guess] = site.skipped[guess] = 0
                return RenderCause.SAMPLE
        if lease.link and not lease.check:
            self._skipped.append(_SkippedPage(lease.link.id, pattern.key, guess))
        return None

    async def learn(self, url: Url, guess: ShellGuess, *, added_text: bool, added_links: Sequence[Url] = ()) -> bool:
        """Record a rendering, and return whether it was a gain. Known links, such as a menu's, do not count."""
        pattern, site = self._pattern_and_site(url)

        def save(transaction: Transaction) -> bool:
            transaction.sites.open([url.site])
            gained = added_text or len(transaction.links.by_url(added_links)) < len(added_links)
            for cached in (pattern, site):
                cached.history = transaction.renderings.history(cached.key.id)
                (stats := cached.stats(guess)).add_result(gained, transaction.now)
                cached.history = cached.history | {guess: astuple(stats)}
                transaction.renderings.save(cached.key.id, cached.history)
            return gained

        if gained := await self._store_thread.write(save):
            await self._recheck_skipped(guess, pattern, site)
        return gained

    async def _recheck_skipped(self, guess: ShellGuess, pattern: _CachedHistory, site: _CachedHistory) -> None:
        """Schedule immediate checks of the similar pages that were stored unrendered before this gain."""
        site_key, is_site_wide = site.key.site, site.stats(guess).gains >= _MIN_SITE_WIDE_GAINS
        similar = [each for each in self._skipped if each.guess is guess and each.pattern.site == site_key]
        keys = {each.pattern for each in similar if is_site_wide and not self._entry(each.pattern).stats(guess).at}
        if not (ids := [each.link_id for each in similar if each.pattern == pattern.key or each.pattern in keys]):
            return

        def make_due(transaction: Transaction) -> set[int]:
            transaction.sites.open([site_key])
            checks = [check for check in transaction.checks.by_id(ids).values() if check.due_at is not None]
            for check in checks:
                check.due_at, check.etag, check.last_modified = 0.0, None, None
                transaction.sites[site_key].expect_check(0.0)
            transaction.checks.save(checks)
            return {check.link_id for check in checks}

        done = await self._store_thread.write(make_due)  # pages not yet stored wait for the next gain
        self._skipped = deque((each for each in self._skipped if each.link_id not in done), _MAX_SKIPPED_PAGES)

    def _pattern_and_site(self, url: Url) -> tuple[_CachedHistory, _CachedHistory]:
        if len(self._cache) >= _MAX_CACHED_PATTERNS:
            self._cache.clear()
        keys = pattern_keys(url)
        return self._entry(keys[0]), self._entry(keys[-1])

    def _entry(self, key: PatternKey) -> _CachedHistory:
        return self._cache.get(key) or self._cache.setdefault(key, _CachedHistory(key))

    async def _refresh(self, cached: _CachedHistory) -> None:
        if time.monotonic() - cached.read_at > _REFRESH_SECONDS:
            id = cached.key.id
            cached.history = await self._store_thread.write(lambda transaction: transaction.renderings.history(id))
            cached.read_at = time.monotonic()


def _is_sample_due(guess: ShellGuess, pattern: _CachedHistory, site: _CachedHistory) -> bool:
    """Decide whether to render a sample. The site's own gap limits samples on a site with many small patterns."""
    now = time.time()
    if site.skipped[guess] < site.stats(guess).gap(3, _MAX_SITE_GAP, now):
        return False
    return pattern.skipped[guess] >= pattern.stats(guess).gap(10, _MAX_GAP, now) or site.skipped[guess] >= _MAX_GAP
