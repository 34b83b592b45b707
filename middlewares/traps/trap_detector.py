"""Counting what each fetch yielded against its URL patterns, which is how traps are found."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from silkline.middlewares.traps.trap_rules import TrapRules, parameter_keys, pattern_keys, trap_around
from silkline.model.links import Link, State
from silkline.model.url_patterns import PatternKey, PatternStats, parameters_of, without
from silkline.model.urls import Url
from silkline.schedulers.discovery.routes import Discovery
from silkline.stores import transitions
from silkline.stores.store import Transaction

_CREDITED_HOPS = 3  # a year leads to a month, the month to a day, the day to an event
_SCATTERED = 2  # a longer streak is one pattern's own, and not the site's
_TRIED_AGAIN = 3
_SCOUTS, _SCOUTED_AMONG = 8, 30


class Yield(NamedTuple):
    """What one fetch gave."""

    link: Link
    counts: bool = True  # False when it failed for a reason that may pass
    is_novel: bool = False
    is_junk: bool = False
    is_copy: bool = False  # an exact or near duplicate
    is_distinct: bool = False  # a page that no other page of its site is a copy of
    repeats: Url | None = None  # the page of its site that it is a copy of


def ancestors_of(transaction: Transaction, links: Iterable[Link]) -> dict[int, Link]:
    """The pages that may earn credit from what these links give."""
    found: dict[int, Link] = {}
    for _ in range(_CREDITED_HOPS):
        if not (ids := {link.parent_id for link in links if link.parent_id and link.parent_id not in found}):
            break
        parents = transaction.links.owed_credit(ids)
        found |= {link.id: link for link in parents}
        links = [link for link in parents if not link.fruitful]
    return found


class Yields:
    """It serves one transaction, in which the sites of the fetches and of their ancestors are open."""

    def __init__(self, transaction: Transaction, rules: TrapRules, ancestors: Mapping[int, Link]) -> None:
        self._transaction = transaction
        self._rules = rules
        self._ancestors = ancestors
        self._fruitful: dict[int, Link] = {}
        self._touched: dict[PatternKey, PatternStats] = {}
        self._released: set[str] = set()

    def record(self, yields: Sequence[Yield], discovery: Discovery) -> None:
        transaction = self._transaction
        urls = [*(each.link.url for each in yields), *(link.url for link in self._ancestors.values())]
        transaction.pattern_stats.open(subject for url in urls for subject in pattern_keys(url))
        for each in yields:
            self._count(each)
        self._weigh_parameters([each for each in yields if "=" in each.link.url.href or each.repeats])
        transaction.links.apply(transitions.update(link, fruitful=True) for link in self._fruitful.values())
        # Their links were screened before it was known that they are no part of the trap around them.
        in_traps = (link for link in self._fruitful.values() if trap_around(transaction.pattern_stats, link.url))
        discovery.judge_again(transaction, [link.id for link in in_traps])
        for site in self._released:  # another trap may hold the same links
            discovery.sweep(transaction, site)
        for stats in self._touched.values():
            self._act_on(stats, discovery)

    def _count(self, found: Yield) -> None:
        link, pattern_stats = found.link, self._tallies(pattern_keys(found.link.url))
        if not found.counts or link.fruitful:
            return
        for stats in pattern_stats:
            stats.fetched += 1
            stats.junk += found.is_junk
        # Any page may link to a barren one. Only copies, and what barren pages lead to, speak of a trap.
        from_barren = link.parent_id in self._ancestors and link.parent_id not in self._fruitful
        if found.is_novel:
            self._credit(link, revives=from_barren or link.trap is not None)
            for _ in range(_CREDITED_HOPS):
                if (parent := self._ancestors.get(link.parent_id or 0)) is None or parent.id in self._fruitful:
                    break
                self._credit(link := parent, revives=True)
        elif (from_barren or found.is_copy) and not self._rules.is_exempt(link.url):
            for stats in pattern_stats if pattern_stats[-2].streak < _SCATTERED else pattern_stats[:-1]:
                stats.miss(self._transaction.now)

    def _credit(self, link: Link, *, revives: bool) -> None:
        self._fruitful[link.id] = link
        for stats in self._tallies(pattern_keys(link.url)):
            stats.fruitful += 1
            if revives or not stats.is_cut:
                self._revive(stats)

    def _weigh_parameters(self, yields: Sequence[Yield]) -> None:
        subjects = {each: parameter_keys(each.link.url) for each in yields}
        self._transaction.pattern_stats.open(subject for some in subjects.values() for subject in some)
        plain = {
            (each, subject): without(each.link.url, {subject.parameter})
            for each in yields
            for subject in subjects[each]
        }
        asked = [url for (each, _), url in plain.items() if each.is_distinct]
        known = self._transaction.links.by_url(asked) if asked else {}
        for (each, subject), url in plain.items():
            [stats] = self._tallies([subject])
            if each.is_distinct:
                if stats.last_page == url.key or (url.key in known and known[url.key].state is State.STORED):
                    stats.fruitful += 1
                    self._revive(stats)
                stats.last_page = url.key
            elif each.repeats and _differs_in(subject.parameter, each.link.url, each.repeats):
                values = {parameters_of(one).get(subject.parameter, "") for one in (each.link.url, each.repeats)} - {""}
                stats.found_idle(
                    each.repeats.key, values, self._transaction.now, same_without=each.repeats.key == url.key
                )

    def _revive(self, stats: PatternStats) -> None:
        if stats.is_cut:
            self._transaction.held.release(stats.subject)
            self._released.add(stats.subject.site)
        stats.revive()

    def _act_on(self, stats: PatternStats, discovery: Discovery) -> None:
        transaction, subject = self._transaction, stats.subject
        if not (stats.is_cut or stats.is_junky):
            return
        transaction.sites[subject.site].has_traps = True
        progress = stats.streak + stats.junk
        if progress >= stats.sweep_at:
            # A search that finds nothing is repeated ever more rarely.
            stats.sweep_at = progress + (1 if discovery.sweep(transaction, subject.site) else 2 + progress // 8)
        if stats.is_cut and (stats.retry_at or 0) <= transaction.now:
            when = stats.next_retry(transaction.now)
            stats.retry_at = when if transaction.held.try_some(subject, _TRIED_AGAIN, when) else None
            stats.probes = 0 if subject.parameter else _SCOUTS
        if stats.probes:
            self._scout(stats)

    def _scout(self, stats: PatternStats) -> None:
        """Follow one path deep into a pattern that is cut off: its content may lie some levels of index pages down."""
        transaction = self._transaction
        newest = transaction.held.newest(stats.subject, _SCOUTED_AMONG)
        patterns = {link: pattern_keys(link.url)[0] for link in newest if link.parent_id == newest[0].parent_id}
        transaction.pattern_stats.open(patterns.values())
        if scout := min(
            patterns, key=lambda link: (transaction.pattern_stats[patterns[link]].fetched, link.url.key), default=None
        ):
            transaction.links.apply([transitions.requeue(scout)])
            stats.probes -= 1

    def _tallies(self, subjects: Iterable[PatternKey]) -> list[PatternStats]:
        pattern_stats = list(map(self._transaction.pattern_stats.changing, subjects))
        self._touched |= {stats.subject: stats for stats in pattern_stats}
        return pattern_stats


def _differs_in(parameter: str, url: Url, other: Url) -> bool:
    """Whether the two have one path, and not one value for `parameter`."""
    ours, theirs = parameters_of(url), parameters_of(other)
    return ours.get(parameter) != theirs.get(parameter) and (
        without(url, set(ours)).key == without(other, set(theirs)).key
    )
