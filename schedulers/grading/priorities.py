"""Sets each waiting link's priority in its site's queue, according to the crawl file's `order`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import log2
from random import Random

from silkline.model.links import JUNK_PRIORITY, Link, LinkCandidate, ReasonCode, State
from silkline.model.url_patterns import pattern_keys
from silkline.model.urls import Url
from silkline.plugins import LinkScorer, PendingLink
from silkline.recording import HookResult
from silkline.rules.crawl_file import CrawlFile
from silkline.schedulers.grading.link_evidence import unpack_evidence
from silkline.schedulers.grading.pattern_yield import PatternYield
from silkline.schedulers.queues.levels import LEVELS, priority_for, start_within
from silkline.schedulers.standings import Standings, standing_factor
from silkline.stores import transitions
from silkline.stores.store import Transaction
from silkline.stores.transitions import LinkChange

_REGRADED_BEST = _REGRADED_OTHERS = 100
_BEFORE_ALL = -(2**31)
_PRIORITIES_PER_HALVING = 1024
_WAITING = (State.QUEUED, State.REJECTED)


class LinkGrader:
    """Turns scores or PageRank cash into priorities, and rejects links whose detour exceeds `topic.tunnel`."""

    def __init__(self, crawl_file: CrawlFile, scorer: LinkScorer, standings: Standings, random: Random) -> None:
        self._order, topic = crawl_file.options.order, crawl_file.options.topic
        self._has_topic, self._max_detour = topic is not None, topic.max_detour if topic else None
        self._scorer = scorer
        self._standings = standings
        self._random = random

    def set_first_priorities(
        self, transaction: Transaction, candidates: Sequence[LinkCandidate], parents: Mapping[int, Link]
    ) -> HookResult:
        """Put the targets of redirects first, and grade other new links by their URL pattern until more is known."""
        if self._order in ("breadth", "depth"):
            return HookResult()
        accepted = [each for each in candidates if each.verdict.accepted and each.parent_id]
        graded = [each._replace(priority=-2) for each in accepted if each.via]
        if self._order == "graded" and (found := [each for each in accepted if not each.via]):
            pending = self._pending(transaction, [(each.url, each.depth, None, 1.0) for each in found])
            for candidate, weight in zip(found, PatternYield().score(pending), strict=True):
                graded.append(candidate._replace(priority=priority_for(weight, self._random)))
        return HookResult(graded)

    def pending(self, transaction: Transaction, links: Sequence[Link]) -> list[PendingLink]:
        """Convert links to the form that a link scorer takes."""
        ranked = zip(links, self._standings.of(transaction, links), strict=True)
        return self._pending(transaction, [(link.url, link.depth or 0, link.evidence, each) for link, each in ranked])

    def grade(self, transaction: Transaction, links: Sequence[Link]) -> list[LinkChange]:
        """Return, for each link, the change that its evidence and cash call for. It may be empty."""
        changes = [self._apply_detour_limit(link) for link in links]
        indexes = [index for index, link in enumerate(links) if link.state in _WAITING and _is_graded(link)]
        if self._order == "graded" and indexes:
            weights = self._scorer.score(self.pending(transaction, [links[index] for index in indexes]))
            priorities = [
                priority_for(w, self._random, links[p].priority) for p, w in zip(indexes, weights, strict=True)
            ]
        elif self._order == "pagerank":
            standings = self._standings.of(transaction, [links[index] for index in indexes])
            priorities = [
                _priority_by_cash((links[index].cash or 0.0) * standing_factor(standing))
                for index, standing in zip(indexes, standings, strict=True)
            ]
        else:
            return changes
        for index, priority in zip(indexes, priorities, strict=True):
            if priority != links[index].priority:
                changes[index] |= transitions.update(links[index], priority=priority)
        return changes

    def regrade_sites(self, transaction: Transaction, sites: Sequence[str]) -> None:
        """Regrade each site's best links, and a run of links from a random place in its queue."""
        if self._order == "graded" and sites:
            best = transaction.links.best_of_sites(dict.fromkeys(sites, _BEFORE_ALL), _REGRADED_BEST)
            counts = Counter(link.url.site for link in best)
            starts = {site: start_within(self._random.randrange(LEVELS), self._random) for site in sites}
            with_more = {site: start for site, start in starts.items() if counts[site] == _REGRADED_BEST}
            others = transaction.links.best_of_sites(with_more, _REGRADED_OTHERS)
            self.regrade_links(transaction, list(dict.fromkeys(best + others)))

    def regrade_links(self, transaction: Transaction, links: Sequence[Link]) -> None:
        """Grade the links, and write the changes."""
        transaction.links.apply(self.grade(transaction, links))

    def _apply_detour_limit(self, link: Link) -> LinkChange:
        """Reject a queued link whose detour is too long, or accept a rejected one whose detour is short enough."""
        if self._max_detour is not None and link.state in _WAITING:
            is_too_far = _is_graded(link) and unpack_evidence(link.evidence).detour > self._max_detour
            if is_too_far and link.state is State.QUEUED:
                reason = "too many off-topic pages in a row lead to it (topic.tunnel)"
                return transitions.reject(link, reason, ReasonCode.TOO_FAR)
            if not is_too_far and link.state is State.REJECTED:
                return transitions.accept(link, "it is near an on-topic page")
        return transitions.update(link)

    def _pending(
        self, transaction: Transaction, links: Sequence[tuple[Url, int, bytes | None, float]]
    ) -> list[PendingLink]:
        patterns = [pattern_keys(url)[0] for url, _, _, _ in links]
        transaction.pattern_stats.open(patterns)
        pattern_stats = map(transaction.pattern_stats.__getitem__, patterns)
        return [
            PendingLink(
                url=url.href,
                depth=depth,
                evidence=unpack_evidence(evidence),
                pattern=url.host + stats.key.pattern,
                pattern_fetches=stats.fetched,
                pattern_value=min(max(stats.value if self._has_topic else stats.fruitful, 0), stats.fetched),
                standing=standing,
            )
            for (url, depth, evidence, standing), stats in zip(links, pattern_stats, strict=True)
        ]


def _is_graded(link: Link) -> bool:
    """Decide whether a link's priority comes from grading.

    Seeds, examples and the targets of redirects go before all graded links, and junk goes after them.
    """
    return bool(link.parent_id) and not link.via and link.priority < JUNK_PRIORITY


def _priority_by_cash(cash: float) -> int:
    return max(round(_PRIORITIES_PER_HALVING * (30 - log2(max(cash, 1e-300)))), 0)
