"""Trains the link scorer on each fetch, and passes each page's value on to the links that it points to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

from silkline.model.links import Edge, Link, ReasonCode, Relation, State
from silkline.model.sites import Site
from silkline.model.url_patterns import pattern_keys
from silkline.plugins import Evidence, PageText
from silkline.recording import Batch, FetchResult
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.plugin_loader import load_link_scorer
from silkline.schedulers.grading.link_evidence import from_parent, merge, pack_evidence, unpack_evidence
from silkline.schedulers.grading.link_model import LinkModel
from silkline.schedulers.grading.pattern_yield import PatternYield
from silkline.schedulers.grading.priorities import LinkGrader
from silkline.schedulers.grading.topic_judge import TopicJudge
from silkline.schedulers.plugin_guards import GuardedScorer
from silkline.schedulers.standings import Standings
from silkline.stores import transitions
from silkline.stores.store import Transaction

_INDEX_VALUE_WINDOW = 5  # an index page's value is a moving average over about this many children
_MIN_VALUE_CHANGE = 0.01  # a smaller change to an index page's value is not written
_REGRADE_INTERVAL, _MAX_PATTERN_REGRADE_INTERVAL = 5, 128  # in fetches of a site
_DAMPING = 0.85  # the share of a page's cash (its running PageRank estimate) that goes to its links


class TrainingExample(NamedTuple):
    """A fetched link, with its value from 0 to 1 and its outgoing edges."""

    link: Link
    value: float
    edges: Sequence[Edge]
    text: PageText | None = None  # only with a topic
    nearby: Mapping[int, str] = {}
    is_index: bool = False
    is_first: bool = True


class LinkLearner:
    """Holds a crawl's topic judge, link scorer and grader, and updates them from fetched pages."""

    def __init__(self, crawl_file: CrawlFile, random: Random) -> None:
        options, plugin = crawl_file.options, load_link_scorer(crawl_file)
        self.judge = TopicJudge(crawl_file, options.topic) if options.topic else None
        self._model = LinkModel(self.judge.topic) if self.judge and options.order == "graded" and not plugin else None
        self._scorer = GuardedScorer(plugin, PatternYield()) if plugin else self._model or PatternYield()
        self.standings = Standings()
        self.grader = LinkGrader(crawl_file, self._scorer, self.standings, random)
        self.digest = "".join(each.digest for each in (self.judge, plugin) if each) or None
        self._keeps_evidence, self._keeps_cash = bool(self.judge or plugin), options.order == "pagerank"
        self._vocabulary_pages: list[PageText] | None = None

    @property
    def uses_parents(self) -> bool:
        """Whether a link's priority depends on its parents, through evidence or cash."""
        return self._keeps_evidence or self._keeps_cash

    def learn(self, transaction: Transaction, batch: Batch) -> None:
        """Train the link scorer on the batch, and grade the links that its pages point to.

        Training comes before the pages' own terms are added, to avoid label leakage.
        """
        if not (examples := [_example_from(result) for result in batch.results_to_learn_from()]):
            return
        parents = batch.ancestors
        self._sync_vocabulary()
        first_fetches = [example for example in examples if example.is_first]
        if self.judge:
            transaction.pattern_stats.open(pattern_keys(link.url)[0] for link in parents.values())
        training_pairs = [(each.link, each.value) for each in first_fetches if each.link.depth]
        training_pairs += self._update_index_values(transaction, first_fetches, parents)
        if training_pairs and not isinstance(self._scorer, PatternYield):
            links, values = zip(*training_pairs, strict=True)
            self._scorer.learn(self.grader.pending(transaction, links), values)
        self._save_values(transaction, examples)
        if self.uses_parents:
            self.propagate(transaction, examples)
        counts = Counter(example.link.url.site for example in first_fetches)
        due = [key for key, count in counts.items() if self._is_time_to_regrade(transaction.sites[key], count)]
        self.grader.regrade_sites(transaction, due)

    def propagate(
        self, transaction: Transaction, examples: Sequence[TrainingExample], *, include_fetched: bool = False
    ) -> None:
        """Add these pages' evidence and cash to the waiting links that they point to, and regrade those links.

        With `include_fetched`, fetched links are updated too.
        """
        self._sync_vocabulary()
        before = _targets(transaction, examples, include_fetched=include_fetched)
        updated = dict(before)
        for example in examples:
            example = example._replace(link=updated.get(example.link.url.key, example.link))
            for edge in example.edges:
                if edge.url.key in updated and edge.relation is not Relation.NOFOLLOW:
                    updated[edge.url.key] = self._add_parent(updated[edge.url.key], example, edge)
        new_pages = [(example.text, example.value) for example in examples if example.text and example.is_first]
        if self._model and new_pages:
            self._model.update_vocabulary(*zip(*new_pages, strict=True))
        links = [link for key, link in updated.items() if link != before[key]]
        transaction.links.apply(
            transitions.update(link, evidence=link.evidence, cash=link.cash) | graded
            for link, graded in zip(links, self.grader.grade(transaction, links), strict=True)
        )

    def regrade(self, transaction: Transaction, links: Sequence[Link]) -> None:
        """Regrade waiting links with the current models. Their sites must be open."""
        self._sync_vocabulary()
        self.grader.regrade_links(transaction, links)

    def sync_weights(self, transaction: Transaction, workers: int) -> None:
        """Merge this worker's link model updates into the stored weights, and adopt the result."""
        if self._model:
            transaction.examples.save_model(self._model.sync_weights(transaction.examples.model(locked=True), workers))

    def explain(self, transaction: Transaction, link: Link) -> list[str]:
        """Return the main reasons for a link's grade, for reports."""
        self.standings.exist = True  # speed does not matter here, so always look standings up in the store
        if self.judge and self._model:
            self.judge.fit_from_store(transaction)
            self._sync_vocabulary()
            self._model.sync_weights(transaction.examples.model())
        return self._scorer.explain(self.grader.pending(transaction, [link])[0])

    def _sync_vocabulary(self) -> None:
        """Rebuild the link model's vocabulary if the classifier has been refitted."""
        if self.judge and self._model and self._vocabulary_pages is not self.judge.fitted_on:
            self._vocabulary_pages = pages = self.judge.fitted_on
            self._model.update_vocabulary(pages, self.judge.relevance(pages), reset=True)

    def _add_parent(self, link: Link, example: TrainingExample, edge: Edge) -> Link:
        """Return `link` with the cash and evidence that it receives along `edge`."""
        parent, is_redirect = example.link, edge.relation is Relation.REDIRECT
        if self._keeps_cash and (example.is_first or link.cash is None):
            cash = 1.0 if parent.depth == 0 else parent.cash or 0.0
            link = link._replace(
                cash=(link.cash or 0.0) + cash * (1.0 if is_redirect else _DAMPING / len(example.edges))
            )
        if not self._keeps_evidence:
            return link
        known = unpack_evidence(link.evidence)
        received = unpack_evidence(parent.evidence) if is_redirect else self._evidence_from(example, edge)
        if example.is_first or link.evidence is None:
            return link._replace(evidence=pack_evidence(merge(known, received)))
        # This parent may have been counted before, but it may also have changed.
        known = replace(
            known, detour=min(known.detour, received.detour), best_value=max(known.best_value, received.best_value)
        )
        return link._replace(evidence=pack_evidence(known))

    def _evidence_from(self, example: TrainingExample, edge: Edge) -> Evidence:
        parent, nearby = example.link, example.nearby.get(edge.url.key, "")
        return from_parent(
            key=parent.url.key,
            value=example.value,
            detour=unpack_evidence(parent.evidence).detour if parent.depth else -1,  # a seed is no detour
            anchor=edge.text,
            nearby=nearby,
            leaning=self._model.leaning(nearby) if self._model else 0.0,
        )

    def _save_values(self, transaction: Transaction, examples: Sequence[TrainingExample]) -> None:
        changes = []
        for link, value, _, _, _, is_index, is_first in examples:
            if is_first and self.judge:
                transaction.pattern_stats.changing(pattern_keys(link.url)[0]).value += value
            if is_first or not is_index:
                changes.append(transitions.update(link, value=value, is_index=is_index))
        transaction.links.apply(changes)

    def _update_index_values(
        self, transaction: Transaction, examples: Sequence[TrainingExample], parents: Mapping[int, Link]
    ) -> list[tuple[Link, float]]:
        """Move each index page's value, and its URL pattern's, towards the values of its fetched children.

        Return the index pages that changed, with their new values, to train on.
        """
        values: dict[Link, float] = {}
        for example in examples:
            if (parent := parents.get(example.link.parent_id or 0)) and parent.is_index and not example.is_index:
                value = values.get(parent, parent.value or 0.0)
                values[parent] = value + (example.value - value) / _INDEX_VALUE_WINDOW
        changed = [
            (link, value) for link, value in values.items() if abs(value - (link.value or 0)) >= _MIN_VALUE_CHANGE
        ]
        transaction.links.apply(transitions.update(link, value=value) for link, value in changed)
        for link, value in changed if self.judge else ():
            transaction.pattern_stats.changing(pattern_keys(link.url)[0]).value += value - (link.value or 0)
        return [(link, value) for link, value in changed if link.depth]

    def _is_time_to_regrade(self, site: Site, new_requests: int) -> bool:
        """Decide whether to regrade a site. Pattern counts change fast only at first, so their interval grows."""
        requests = sum(site.requests.values())
        interval = (
            _REGRADE_INTERVAL
            if self._keeps_evidence
            else min(2 ** max(requests.bit_length() - 2, 2), _MAX_PATTERN_REGRADE_INTERVAL)
        )
        return requests // interval > (requests - new_requests) // interval


def _example_from(result: FetchResult) -> TrainingExample:
    outcome, nearby = result.outcome, result.outcome.reading.nearby if result.outcome.reading else {}
    return TrainingExample(
        result.link, result.value, outcome.edges, result.topic_text, nearby, result.is_index, result.is_first
    )


def _targets(
    transaction: Transaction, examples: Sequence[TrainingExample], *, include_fetched: bool
) -> dict[int, Link]:
    """Return, by key, the waiting links that these pages point to, and open their sites.

    With `include_fetched`, include fetched links.
    """
    urls = {edge.url for example in examples for edge in example.edges}
    while urls:
        found = transaction.links.waiting(urls, rejected_for=ReasonCode.TOO_FAR)
        if include_fetched:
            found |= {
                key: link for key, link in transaction.links.by_url(urls).items() if link.state is not State.REJECTED
            }
        if not (unopened := {link.url.site for link in found.values() if link.url.site not in transaction.sites}):
            return found
        transaction.sites.open(unopened)
    return {}
