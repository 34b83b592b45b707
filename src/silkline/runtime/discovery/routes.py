"""Turning seeds and edges into rows of the link store."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from silkline.links import MEDIA, Edge, Link, Offer, Relation, Retry, State
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.expansion import Expansion, depth_through
from silkline.rules.traps import TrapRules
from silkline.runtime.batching import batched
from silkline.runtime.discovery.listed_dates import AgeLimit
from silkline.runtime.discovery.trap_screening import Screening
from silkline.runtime.grading.priorities import Grading
from silkline.stores import transitions
from silkline.stores.store import Transaction
from silkline.stores.transitions import LinkChange
from silkline.urls import Url

_MOST_KNOWN = 100_000
_SEEDS_AT_ONCE = 2000
_SOURCES_AT_ONCE = 50


class _Known(NamedTuple):
    id: int
    depth: int | None  # None while it is rejected


class Discovery:
    """Keeps every link on the best route to it: accepted before rejected, then the least depth.

    When a fetched link gets a better route, its stored edges are judged again. With every
    route forgotten, that same step replays a whole crawl under an edited crawl file.
    """

    def __init__(self, crawl_file: CrawlFile, expansion: Expansion, grading: Grading) -> None:
        self._grading = grading
        self._keeps_grades = crawl_file.options.order in ("graded", "pagerank")
        self._expansion = expansion
        self._screening = Screening(TrapRules(crawl_file.options.traps.exempt), expansion)
        self._depth_weight = -2 if crawl_file.options.order == "depth" else 2
        self._depth_decides = any(policy.limits.depth is not None for policy in crawl_file.policies())
        self._age_decides = any(policy.limits.max_age for policy in crawl_file.policies())
        self._known: dict[int, _Known] = {}  # spares the store most look-ups, since pages repeat their site's links
        self._moved_seeds: deque[int] = deque()  # replayed before all others, since they widen the scope
        self._to_replay: deque[int] = deque()
        self._newly_queued: dict[int, list[int]] | None = None

    def reload(self, transaction: Transaction) -> None:
        """Drop what is remembered of the store, which a rollback or an edit has made untrue."""
        self._known.clear()
        self._moved_seeds.clear()
        self._to_replay.clear()
        scope = self._expansion.scope
        scope.seed_sites = transaction.sites.seeded() if scope.follows_seeds else set()

    def add_seeds(self, transaction: Transaction, seeds: Iterator[Url]) -> None:
        first = -1 if self._keeps_grades else 0
        for chunk in batched(seeds, _SEEDS_AT_ONCE):
            self.add(
                transaction, [Offer(url, self._expansion.judge_seed(url), depth=0, priority=first) for url in chunk]
            )
            transaction.sites.close()
        self._replay(transaction)

    def add_examples(self, transaction: Transaction, urls: Iterable[Url]) -> None:
        self.add(
            transaction, [Offer(url, self._expansion.judge_example(url), depth=1, priority=-(2**20)) for url in urls]
        )
        self._replay(transaction)

    def add(self, transaction: Transaction, offers: Sequence[Offer]) -> None:
        """Links that no page led to. Of several with one key, the first counts."""
        firsts: dict[int, Offer] = {}
        for offer in offers:
            firsts.setdefault(offer.url.key, offer)
        self._merge(transaction, firsts, {})

    def follow(self, transaction: Transaction, found: Mapping[Link, Sequence[Edge]]) -> dict[int, list[int]]:
        """Record where freshly fetched links point. Gives the ids of the links that each was first to queue."""
        queued: dict[int, list[int]] = defaultdict(list)
        self._newly_queued = queued
        # First the seeds that moved: they widen the scope in which the others are judged.
        moved = {source: edges for source, edges in found.items() if _is_moved_seed(source, edges)}
        ids = self._judge(transaction, moved)
        ids |= self._judge(transaction, {source: edges for source, edges in found.items() if source not in moved})
        transaction.edges.replace({source.id: edges for source, edges in found.items()}, ids)
        self._replay(transaction)
        self._newly_queued = None
        return queued

    def sweep(self, transaction: Transaction, site: str) -> bool:
        """Apply what has been learnt of a site's patterns to its waiting links. Gives whether that changed any."""
        changed, sources = self._screening.sweep(transaction, site)
        if changed:
            self._known.clear()
            self.judge_again(transaction, sources)
        return bool(changed)

    def judge_again(self, transaction: Transaction, sources: Iterable[int]) -> None:
        self._to_replay.extend(sources)
        self._replay(transaction)

    def open_sites(
        self, transaction: Transaction, sites: Iterable[str], edges: Iterable[Edge], *, known_too: bool
    ) -> None:
        """Open `sites` and those that `edges` may add links to, all at once and in order, to avoid deadlocks."""
        keys = {*sites, *(edge.url.site for edge in edges if self._may_change(edge, known_too=known_too))}
        transaction.sites.open(keys)
        scope = self._expansion.scope
        if scope.follows_seeds:  # another worker may have followed a seed there
            scope.seed_sites.update(key for key in keys if transaction.sites[key].seeded)

    def accepts(self, source: Link, edge: Edge) -> bool:
        return self._expansion.judge(source, edge).accepted

    def _may_change(self, edge: Edge, *, known_too: bool) -> bool:
        known = self._known.get(edge.url.key)
        return known is None or edge.modified is not None or (known_too and known.depth is not None)

    def _judge(self, transaction: Transaction, found: Mapping[Link, Sequence[Edge]]) -> dict[int, int]:
        """Gives the id of each target, by its key."""
        if not self._age_decides:
            return self._judge_edges(transaction, found)
        ages = AgeLimit(transaction, self._expansion, (edge for edges in found.values() for edge in edges))
        for key in ages.release():
            self._known.pop(key, None)
        ids = self._judge_edges(transaction, found)
        ages.hold_back()
        return ids

    def _judge_edges(self, transaction: Transaction, found: Mapping[Link, Sequence[Edge]]) -> dict[int, int]:
        ids: dict[int, int] = {}
        offers: dict[int, Offer] = {}
        for source, edges in found.items():
            for edge in edges:
                key, depth = edge.url.key, depth_through(source, edge)
                if known := self._known.get(key):
                    ids[key] = known.id
                    if known.depth is not None and known.depth <= depth:
                        continue
                rival = offers.get(key)
                if rival and rival.verdict.accepted and rival.depth <= depth:
                    continue
                verdict = self._expansion.judge(source, edge)
                if verdict.accepted or not (known or rival):
                    redirected = edge.relation is Relation.REDIRECT
                    via = (*source.via, source.url.key) if redirected else ()
                    # A redirect's target goes ahead of its level, to finish the fetch that it belongs to.
                    offers[key] = Offer(
                        edge.url, verdict, depth, self._depth_weight * depth - redirected, source.id, via
                    )
        return ids | self._merge(transaction, offers, {source.id: source for source in found})

    def _merge(self, transaction: Transaction, offers: dict[int, Offer], sources: Mapping[int, Link]) -> dict[int, int]:
        if not offers:
            return {}
        transaction.sites.open({offer.url.site for offer in offers.values()})
        existing = transaction.links.by_url(offer.url for offer in offers.values())
        untaken = [key for key in offers if key not in existing or existing[key].state is State.REJECTED]
        offers |= self._grading.first_priorities(transaction, (offers[key] for key in untaken))
        screened, plainer = self._screening.screen(transaction, (offers[key] for key in untaken), sources)
        offers |= screened
        for offer in offers.values():
            if offer.depth == 0 and offer.verdict.accepted:
                self._bring_into_scope(transaction, offer.url.site)
        transaction.links.apply(filter(None, [self._improve(link, offers[key]) for key, link in existing.items()]))
        ids = transaction.links.add([offer for key, offer in offers.items() if key not in existing])
        if self._newly_queued is not None:
            for key, id in ids.items():
                if offers[key].verdict.accepted and offers[key].verdict.kind != MEDIA:
                    self._newly_queued[offers[key].parent_id or 0].append(id)
        ids |= {key: link.id for key, link in existing.items()}
        if len(self._known) > _MOST_KNOWN:
            self._known.clear()
        for key, offer in islice(offers.items(), _MOST_KNOWN):
            self._known[key] = _Known(ids[key], _best_depth(existing.get(key), offer))
        self._merge(transaction, plainer, sources)
        return ids

    def _improve(self, link: Link, offer: Offer) -> LinkChange | None:
        """Return the change that a candidate makes to a known link, if it is a better route."""
        if link.retry is Retry.WHEN_MODIFIED and offer.parent_id:
            return None
        if link.state is State.REJECTED:
            is_newly_held = offer.verdict.trap and not link.trap
            is_news = offer.verdict.accepted or is_newly_held or link.depth is None
            return transitions.rejudge(link, offer) if is_news else None
        if not offer.verdict.accepted or (link.depth is not None and link.depth <= offer.depth):
            return None
        if link.state is State.REDIRECTED and offer.depth == 0:
            self._moved_seeds.append(link.id)
        elif link.state is not State.QUEUED and (link.depth is None or offer.depth == 0 or self._depth_decides):
            self._to_replay.append(link.id)
        keeps_grade = self._keeps_grades and offer.parent_id and not offer.via
        return transitions.reroute(link, offer._replace(priority=link.priority) if keeps_grade else offer)

    def _bring_into_scope(self, transaction: Transaction, key: str) -> None:
        site, scope = transaction.sites[key], self._expansion.scope
        site.seeded = True
        if scope.follows_seeds and key not in scope.seed_sites:
            scope.seed_sites.add(key)
            if site.counts[State.REJECTED]:
                self._to_replay.extend(transaction.links.parents_of_rejected(key))

    def _replay(self, transaction: Transaction) -> None:
        while waiting := self._moved_seeds or self._to_replay:
            ids = [waiting.popleft() for _ in range(min(len(waiting), _SOURCES_AT_ONCE))]
            sources = [link for link in transaction.links.by_id(ids).values() if link.depth is not None]
            edges = transaction.edges.leaving(source.id for source in sources)
            self._judge(transaction, {source: edges[source.id] for source in sources})


def _is_moved_seed(source: Link, edges: Sequence[Edge]) -> bool:
    return source.depth == 0 and any(edge.relation is Relation.REDIRECT for edge in edges[:1])


def _best_depth(link: Link | None, offer: Offer) -> int | None:
    depths = [offer.depth] if offer.verdict.accepted else []
    if link and link.state is not State.REJECTED and link.depth is not None:
        depths.append(link.depth)
    return min(depths, default=None)
