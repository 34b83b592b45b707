"""Turns seeds and edges into rows of the link store, keeping each link on its best route from a seed."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from silkline.batching import batched
from silkline.model.links import MEDIA, Edge, Link, LinkCandidate, Relation, Retry, State
from silkline.model.urls import Url
from silkline.recording import LinkHook
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.expansion import Expansion, FilterVerdicts, depth_through
from silkline.schedulers.discovery.age_limit import AgeLimit
from silkline.stores import transitions
from silkline.stores.store import Transaction
from silkline.stores.transitions import LinkChange

_MAX_CACHED_LINKS = 100_000
_SEEDS_PER_BATCH = 2000
_SOURCES_PER_BATCH = 50


class _CachedLink(NamedTuple):
    id: int
    depth: int | None  # None while it is rejected


class Findings(NamedTuple):
    """What following some edges has led to, by the id of their source."""

    new_links: dict[int, list[int]]  # the ids of the links that are newly queued
    traps: dict[int, set[int]]  # the ids of the traps that hold its links back

    def add(self, candidates: Mapping[int, LinkCandidate], new_ids: Mapping[int, int]) -> None:
        for key, (_, verdict, _, _, parent_id, _, _) in candidates.items():
            if verdict.trap:
                self.traps[parent_id or 0].add(verdict.trap)
            if key in new_ids and verdict.accepted and verdict.kind != MEDIA:
                self.new_links[parent_id or 0].append(new_ids[key])


class Discovery:
    """Keeps every link on the best route to it: accepted before rejected, then the lowest depth.

    When a fetched link gets a better route, its stored edges are judged again, which is called a replay. With every
    route cleared, that same step replays a whole crawl under an edited crawl file.
    """

    def __init__(
        self, crawl_file: CrawlFile, expansion: Expansion, hooks: Sequence[LinkHook], *, updates_known_links: bool
    ) -> None:
        """`updates_known_links` says that a later step changes the known links that a fetched page points to."""
        self._hooks = hooks
        self.updates_known_links = updates_known_links
        self._keeps_grades = crawl_file.options.order in ("graded", "pagerank")
        self._expansion = expansion
        self._depth_weight = -2 if crawl_file.options.order == "depth" else 2
        self._has_depth_limit = any(policy.limits.depth is not None for policy in crawl_file.policies())
        self._has_age_limit = any(policy.limits.max_age for policy in crawl_file.policies())
        self._cache: dict[int, _CachedLink] = {}  # a cache; pages mostly repeat their site's links
        self._redirected_seeds: deque[int] = deque()  # replayed before all others, since they widen the scope
        self._to_replay: deque[int] = deque()
        self._brought_into_scope: set[str] = set()
        self._findings: Findings | None = None
        self._filtered: FilterVerdicts | None = None

    def reload(self, transaction: Transaction) -> None:
        """Clear the state cached from the store, after an edit has invalidated it."""
        self._expansion.scope.seed_sites.clear()
        self.undo(transaction)

    def undo(self, transaction: Transaction) -> None:
        """Forget what was rolled back. The scope is shared, and keeps what another discovery is adding to it."""
        self._cache.clear()
        self._redirected_seeds.clear()
        self._to_replay.clear()
        if (scope := self._expansion.scope).follows_seeds:
            seeded = transaction.sites.seeded()
            scope.seed_sites -= self._brought_into_scope - seeded
            scope.seed_sites |= seeded
        self._brought_into_scope.clear()

    def add_seeds(self, transaction: Transaction, seeds: Iterator[Url]) -> None:
        seed_priority = -1 if self._keeps_grades else 0
        for chunk in batched(seeds, _SEEDS_PER_BATCH):
            self.add(
                transaction,
                [LinkCandidate(url, self._expansion.judge_seed(url), depth=0, priority=seed_priority) for url in chunk],
            )
            transaction.sites.close()
        self._replay(transaction)

    def add_examples(self, transaction: Transaction, urls: Iterable[Url]) -> None:
        """Add the topic's example URLs, ahead of all other links."""
        self.add(
            transaction,
            [LinkCandidate(url, self._expansion.judge_example(url), depth=1, priority=-(2**20)) for url in urls],
        )
        self._replay(transaction)

    def add(self, transaction: Transaction, candidates: Sequence[LinkCandidate]) -> None:
        """Add links that have no parent. Of several with the same key, the first is used."""
        unique: dict[int, LinkCandidate] = {}
        for candidate in candidates:
            unique.setdefault(candidate.url.key, candidate)
        self._merge(transaction, unique, {})

    def follow(self, transaction: Transaction, found: Mapping[Link, Sequence[Edge]]) -> Findings:
        """Store and judge the edges of fetched links."""
        self._findings = findings = Findings(defaultdict(list), defaultdict(set))
        # Redirected seeds go first: they widen the scope in which the others are judged.
        redirected_seeds = {source: edges for source, edges in found.items() if _is_redirected_seed(source, edges)}
        ids = self._judge(transaction, redirected_seeds)
        ids |= self._judge(
            transaction, {source: edges for source, edges in found.items() if source not in redirected_seeds}
        )
        transaction.edges.replace({source.id: edges for source, edges in found.items()}, ids)
        self._replay(transaction)
        self._findings = None
        return findings

    def run_filters(self, found: Iterable[tuple[Link, Sequence[Edge]]]) -> None:
        """Ask the link filters about these edges now, so that they need not run while the transaction holds locks."""
        self._filtered = {}
        accepted_at: dict[int, int] = {}  # depths, by key
        for source, edges in found if self._expansion.has_filters else ():
            for edge in edges if source.depth is not None else ():
                key, depth = edge.url.key, depth_through(source, edge)
                is_known = self._has_route(key, depth) or accepted_at.get(key, depth + 1) <= depth
                if not is_known and self._expansion.judge(source, edge, self._filtered).accepted:
                    accepted_at[key] = depth

    def may_change(self, edge: Edge) -> bool:
        """Return False if recording the edge will leave its target, and so its site, as it is."""
        known = self._cache.get(edge.url.key)
        return known is None or edge.modified is not None or (self.updates_known_links and known.depth is not None)

    def forget_known_links(self) -> None:
        self._cache.clear()

    def judge_again(self, transaction: Transaction, sources: Iterable[int]) -> None:
        """Judge the stored edges of the links with these ids again."""
        self._to_replay.extend(sources)
        self._replay(transaction)

    def _has_route(self, key: int, depth: int) -> bool:
        known = self._cache.get(key)
        return known is not None and known.depth is not None and known.depth <= depth

    def _judge(self, transaction: Transaction, found: Mapping[Link, Sequence[Edge]]) -> dict[int, int]:
        """Judge the edges, with the age limit if there is one. Return the id of each target, by its key."""
        if not self._has_age_limit:
            return self._judge_edges(transaction, found)
        ages = AgeLimit(transaction, self._expansion, (edge for edges in found.values() for edge in edges))
        for key in ages.release():
            self._cache.pop(key, None)
        ids = self._judge_edges(transaction, found)
        ages.hold_back()
        return ids

    def _judge_edges(self, transaction: Transaction, found: Mapping[Link, Sequence[Edge]]) -> dict[int, int]:
        ids: dict[int, int] = {}
        candidates: dict[int, LinkCandidate] = {}
        for source, edges in found.items():
            for edge in edges:
                key, depth = edge.url.key, depth_through(source, edge)
                if known := self._cache.get(key):
                    ids[key] = known.id
                    if known.depth is not None and known.depth <= depth:
                        continue
                earlier = candidates.get(key)
                if earlier and earlier.verdict.accepted and earlier.depth <= depth:
                    continue
                verdict = self._expansion.judge(source, edge, self._filtered)
                if verdict.accepted or not (known or earlier):
                    redirected = edge.relation is Relation.REDIRECT
                    via = (*source.via, source.url.key) if redirected else ()
                    # A redirect's target goes ahead of its level, to finish the fetch that it belongs to.
                    candidates[key] = LinkCandidate(
                        edge.url, verdict, depth, self._depth_weight * depth - redirected, source.id, via
                    )
        return ids | self._merge(transaction, candidates, {source.id: source for source in found})

    def _merge(
        self, transaction: Transaction, candidates: dict[int, LinkCandidate], sources: Mapping[int, Link]
    ) -> dict[int, int]:
        """Run the hooks, then add new links and reroute known ones. Return the id of each, by its key."""
        if not candidates:
            return {}
        transaction.sites.open({candidate.url.site for candidate in candidates.values()})
        existing = transaction.links.by_url(candidate.url for candidate in candidates.values())
        new_or_rejected = [key for key in candidates if key not in existing or existing[key].state is State.REJECTED]
        new_or_rejected = [key for key in new_or_rejected if not candidates[key].request]  # hooks judge only URLs
        added: dict[int, LinkCandidate] = {}
        for hook in self._hooks:
            reviewed = hook(transaction, [candidates[key] for key in new_or_rejected], sources)
            candidates |= {each.url.key: each for each in reviewed.changed}
            added |= {each.url.key: each for each in reviewed.added}
        for candidate in candidates.values():
            if candidate.depth == 0 and candidate.verdict.accepted:
                self._bring_into_scope(transaction, candidate.url.site)
        ids = transaction.links.add([candidate for key, candidate in candidates.items() if key not in existing])
        if taken := [each.url for key, each in candidates.items() if key not in ids and key not in existing]:
            existing |= transaction.links.by_url(taken)  # another worker has just added them
        self._improve_all(transaction, existing.values(), candidates)
        if self._findings:
            self._findings.add(candidates, ids)
        ids |= {key: link.id for key, link in existing.items()}
        if len(self._cache) > _MAX_CACHED_LINKS:
            self._cache.clear()
        for key, candidate in islice(candidates.items(), _MAX_CACHED_LINKS):
            self._cache[key] = _CachedLink(ids[key], _best_depth(existing.get(key), candidate))
        self._merge(transaction, added, sources)
        return ids

    def _improve_all(
        self, transaction: Transaction, known: Iterable[Link], candidates: Mapping[int, LinkCandidate]
    ) -> None:
        """Reroute the known links to which the candidates are better routes."""
        links = transaction.links.current([link for link in known if _is_better(candidates[link.url.key], link)])
        routes = ((link, candidates[link.url.key]) for link in links)
        transaction.links.apply([self._improve(link, each) for link, each in routes if _is_better(each, link)])

    def _improve(self, link: Link, candidate: LinkCandidate) -> LinkChange:
        if link.state is State.REJECTED:
            return transitions.rejudge(link, candidate)
        if link.state is State.REDIRECTED and candidate.depth == 0:
            self._redirected_seeds.append(link.id)
        elif link.state is not State.QUEUED and (link.depth is None or candidate.depth == 0 or self._has_depth_limit):
            self._to_replay.append(link.id)
        keeps_grade = self._keeps_grades and candidate.parent_id and not candidate.via
        return transitions.reroute(link, candidate._replace(priority=link.priority) if keeps_grade else candidate)

    def _bring_into_scope(self, transaction: Transaction, key: str) -> None:
        site, scope = transaction.sites[key], self._expansion.scope
        site.seeded = True
        if scope.follows_seeds and key not in scope.seed_sites:
            scope.seed_sites.add(key)
            self._brought_into_scope.add(key)
            if site.counts[State.REJECTED]:
                self._to_replay.extend(transaction.link_scans.parents_of_rejected(key))

    def _replay(self, transaction: Transaction) -> None:
        while waiting := self._redirected_seeds or self._to_replay:
            ids = [waiting.popleft() for _ in range(min(len(waiting), _SOURCES_PER_BATCH))]
            sources = [link for link in transaction.links.by_id(ids).values() if link.depth is not None]
            edges = transaction.edges.outgoing(source.id for source in sources)
            self._judge(transaction, {source: edges[source.id] for source in sources})


def _is_better(candidate: LinkCandidate, link: Link) -> bool:
    """Return True if the candidate is a better route to a known link, or tells more of why it is rejected."""
    if link.retry is Retry.WHEN_MODIFIED and candidate.parent_id:
        return False
    if link.state is State.REJECTED:
        is_newly_held = bool(candidate.verdict.trap and not link.trap)
        return candidate.verdict.accepted or is_newly_held or link.depth is None
    return candidate.verdict.accepted and (link.depth is None or candidate.depth < link.depth)


def _is_redirected_seed(source: Link, edges: Sequence[Edge]) -> bool:
    return source.depth == 0 and any(edge.relation is Relation.REDIRECT for edge in edges[:1])


def _best_depth(link: Link | None, candidate: LinkCandidate) -> int | None:
    depths = [candidate.depth] if candidate.verdict.accepted else []
    if link and link.state is not State.REJECTED and link.depth is not None:
        depths.append(link.depth)
    return min(depths, default=None)
