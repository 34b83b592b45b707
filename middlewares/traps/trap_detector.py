"""Finds traps by counting what each fetch yields against its URL patterns."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Protocol

from silkline.middlewares.traps.trap_filter import TrapFilter
from silkline.middlewares.traps.trap_rules import (
    TrapRules,
    clear_trap,
    count_barren,
    count_idle,
    is_mostly_junk,
    next_retry,
    trap_around,
)
from silkline.model.links import Link, Listing, State
from silkline.model.url_patterns import PatternKey, PatternStats, parameter_keys, parameters_of, pattern_keys, without
from silkline.model.urls import Url
from silkline.recording import Batch, FetchResult
from silkline.stores import transitions
from silkline.stores.store import Transaction

_CREDITED_HOPS = 3  # a year leads to a month, the month to a day, the day to an event
_MAX_SCATTERED_STREAK = 2  # a longer streak counts against its own pattern, and not against the site
_LINKS_PER_RETRY = 3
_PROBES_PER_RETRY, _PROBE_CHOICES = 8, 30


class LinkJudge(Protocol):
    """The part of link discovery that the detector needs when a pattern's standing changes."""

    def judge_again(self, transaction: Transaction, sources: Iterable[int]) -> None:
        """Judge the stored edges of these links again."""

    def forget_known_links(self) -> None:
        """Drop what is cached about links' states."""


def load_ancestors(transaction: Transaction, batch: Batch) -> None:
    """Load the pages that led to the fetched links. They earn credit for what those links yield."""
    found: dict[int, Link] = {}
    links = [result.link for result in batch.results]
    for _ in range(_CREDITED_HOPS):
        if not (ids := {link.parent_id for link in links if link.parent_id and link.parent_id not in found}):
            break
        parents = transaction.links.needing_credit(ids)
        found |= {link.id: link for link in parents}
        links = [link for link in parents if not link.fruitful]
    transaction.sites.open(link.url.site for link in found.values())
    batch.ancestors = found


def release_late_holds(transaction: Transaction, batch: Batch) -> None:
    """Release the links that a commit held back for a trap just as that trap was cleared."""
    for trap in {trap for result in batch.results for trap in result.traps}:
        if (stats := transaction.pattern_stats.by_id(trap)) and not stats.is_trap:
            transaction.sites.open([stats.key.site])
            transaction.held.release(stats.key)


class TrapDetector:
    """Updates the statistics of URL patterns from first fetches, and holds back or releases links to match."""

    def __init__(
        self, rules: TrapRules, trap_filter: TrapFilter, judge: LinkJudge, on_sweep: Callable[[], None]
    ) -> None:
        self._on_sweep = on_sweep
        self._rules = rules
        self._filter = trap_filter
        self._judge = judge

    def detect(self, transaction: Transaction, batch: Batch) -> None:
        if not batch.results:
            return
        barren = {id: link for id, link in batch.ancestors.items() if not link.fruitful}
        counter = _YieldCounter(transaction, self._rules, barren)
        counter.count([each for each in batch.results_with_pages_first() if each.is_first])
        transaction.links.apply(transitions.update(link, fruitful=True) for link in counter.fruitful.values())
        # A fruitful page inside a trap had its links held back before it was known to be fruitful.
        in_traps = [link.id for link in counter.fruitful.values() if trap_around(transaction.pattern_stats, link.url)]
        self._judge.judge_again(transaction, in_traps)
        for site in counter.sites_with_releases:  # another trap may hold the same links
            self._sweep(transaction, site)
        for stats in counter.touched.values():
            if stats.is_trap or is_mostly_junk(stats):
                self._enforce(transaction, stats)

    def _enforce(self, transaction: Transaction, stats: PatternStats) -> None:
        """Apply a trap or a junk pattern to its site's queue, and plan the next retry of a trap."""
        key = stats.key
        transaction.sites[key.site].has_traps = True
        progress = stats.streak + stats.junk
        if progress >= stats.sweep_at:
            # A sweep that finds nothing is repeated ever more rarely.
            stats.sweep_at = progress + (1 if self._sweep(transaction, key.site) else 2 + progress // 8)
        if stats.is_trap and (stats.retry_at or 0) <= transaction.now:
            when = next_retry(stats, transaction.now)
            stats.retry_at = when if transaction.held.schedule_retries(key, _LINKS_PER_RETRY, when) else None
            stats.probes = 0 if key.parameter else _PROBES_PER_RETRY
        if stats.probes:
            _probe(transaction, stats)

    def _sweep(self, transaction: Transaction, site: str) -> bool:
        """Filter a site's queued links. Return True if any changed."""
        changed, parents = self._filter.sweep(transaction, site)
        if changed:
            self._on_sweep()
            self._judge.forget_known_links()
            self._judge.judge_again(transaction, parents)
        return bool(changed)


class _YieldCounter:
    """Counts the results of one batch against their patterns and parameters."""

    def __init__(self, transaction: Transaction, rules: TrapRules, barren_ancestors: Mapping[int, Link]) -> None:
        self._transaction = transaction
        self._rules = rules
        self._ancestors = barren_ancestors
        self.fruitful: dict[int, Link] = {}
        self.touched: dict[PatternKey, PatternStats] = {}
        self.sites_with_releases: set[str] = set()

    def count(self, results: Sequence[FetchResult]) -> None:
        urls = [*(each.link.url for each in results), *(link.url for link in self._ancestors.values())]
        self._transaction.pattern_stats.open(key for url in urls for key in pattern_keys(url))
        for result in results:
            self._count_patterns(result)
        self._count_parameters([each for each in results if "=" in each.link.url.href or each.repeats])

    def _count_patterns(self, result: FetchResult) -> None:
        link, page, patterns = result.link, result.outcome.page, self._touch(pattern_keys(result.link.url))
        if result.will_be_retried or link.fruitful:
            return
        for stats in patterns:
            stats.fetched += 1
            stats.junk += bool(page and page.labels)
        # Any page may link to a barren one. Only copies, and barren children of barren pages, suggest a trap.
        from_barren = link.parent_id in self._ancestors and link.parent_id not in self.fruitful
        if _has_yielded(result):
            self._credit(link, clears_trap=from_barren or link.trap is not None)
            for _ in range(_CREDITED_HOPS):
                if (parent := self._ancestors.get(link.parent_id or 0)) is None or parent.id in self.fruitful:
                    break
                self._credit(link := parent, clears_trap=True)
        elif (from_barren or result.is_copy) and not self._rules.is_exempt(link.url):
            for stats in patterns if patterns[-2].streak < _MAX_SCATTERED_STREAK else patterns[:-1]:
                count_barren(stats, self._transaction.now)

    def _credit(self, link: Link, *, clears_trap: bool) -> None:
        self.fruitful[link.id] = link
        for stats in self._touch(pattern_keys(link.url)):
            stats.fruitful += 1
            if clears_trap or not stats.is_trap:
                self._clear(stats)

    def _count_parameters(self, results: Sequence[FetchResult]) -> None:
        plain_urls = {
            (result, key): without(result.link.url, {key.parameter})
            for result in results
            for key in parameter_keys(result.link.url)
        }
        self._transaction.pattern_stats.open(key for _, key in plain_urls)
        wanted = [url for (result, _), url in plain_urls.items() if result.is_distinct]
        known = self._transaction.links.by_url(wanted) if wanted else {}
        for (result, key), plain in plain_urls.items():
            [stats], url, original = self._touch([key]), result.link.url, result.repeats
            if result.is_distinct:
                if stats.last_page == plain.key or (plain.key in known and known[plain.key].state is State.STORED):
                    stats.fruitful += 1
                    self._clear(stats)
                stats.last_page = plain.key
            elif original and _differ_in(key.parameter, url, original):
                values = {parameters_of(each).get(key.parameter, "") for each in (url, original)} - {""}
                count_idle(stats, original.key, values, self._transaction.now, same_without=original.key == plain.key)

    def _clear(self, stats: PatternStats) -> None:
        if stats.is_trap:
            self._transaction.held.release(stats.key)
            self.sites_with_releases.add(stats.key.site)
        clear_trap(stats)

    def _touch(self, keys: Iterable[PatternKey]) -> list[PatternStats]:
        touched = list(map(self._transaction.pattern_stats.changing, keys))
        self.touched |= {stats.key: stats for stats in touched}
        return touched


def _has_yielded(result: FetchResult) -> bool:
    """Return True for a novel page, and for a sitemap or feed with new entries.

    A sitemap index earns credit only through its parts, so an endless chain of them is a trap like any other.
    """
    lists_pages = result.outcome.listing in (Listing.SITEMAP, Listing.FEED)
    return result.is_novel or (lists_pages and bool(result.new_links))


def _probe(transaction: Transaction, trap: PatternStats) -> None:
    """Queue one link that leads deeper into a trap, since content may lie several index pages down."""
    newest = transaction.held.newest(trap.key, _PROBE_CHOICES)
    keys = {link: pattern_keys(link.url)[0] for link in newest if link.parent_id == newest[0].parent_id}
    transaction.pattern_stats.open(keys.values())
    if link := min(keys, key=lambda link: (transaction.pattern_stats[keys[link]].fetched, link.url.key), default=None):
        transaction.links.apply([transitions.requeue(link)])
        trap.probes -= 1


def _differ_in(parameter: str, url: Url, other: Url) -> bool:
    """Return True if the two URLs have the same path, and different values for `parameter`."""
    ours, theirs = parameters_of(url), parameters_of(other)
    return ours.get(parameter) != theirs.get(parameter) and (
        without(url, set(ours)).key == without(other, set(theirs)).key
    )
