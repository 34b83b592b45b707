"""Learning from each fetch which links are worth the next one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

from silkline.model.links import Edge, Link, ReasonCode, Relation, State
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

_CHILDREN_REMEMBERED = 5
_WORTH_WRITING = 0.01
_REGRADE_EVERY, _REGRADE_PATTERNS_EVERY = 5, 128  # fetches of a site
_PASSED_ON = 0.85  # of a page's cash


class TrainingExample(NamedTuple):
    """What one fetch was worth, from 0 to 1, and where it leads."""

    link: Link
    value: float
    edges: Sequence[Edge]
    text: PageText | None = None  # only with a topic
    nearby: Mapping[int, str] = {}
    is_index: bool = False
    is_first: bool = True


class LinkLearner:
    def __init__(self, crawl_file: CrawlFile, random: Random) -> None:
        options, plugin = crawl_file.options, load_link_scorer(crawl_file)
        self.judge = TopicJudge(crawl_file, options.topic) if options.topic else None
        self._model = LinkModel(self.judge.topic) if self.judge and options.order == "graded" and not plugin else None
        self._scorer = GuardedScorer(plugin, PatternYield()) if plugin else self._model or PatternYield()
        self.standings = Standings()
        self.grader = LinkGrader(crawl_file, self._scorer, self.standings, random)
        self.digest = "".join(each.digest for each in (self.judge, plugin) if each) or None
        self._keeps_evidence, self._keeps_cash = bool(self.judge or plugin), options.order == "pagerank"
        self._words_from: list[PageText] | None = None

    @property
    def weighs_parents(self) -> bool:
        return self._keeps_evidence or self._keeps_cash

    def learn(self, transaction: Transaction, batch: Batch) -> None:
        """Train the link scorer on the batch, and grade the links that its pages point to.

        Training comes before the pages' own terms are added, to avoid label leakage.
        """
        if not (examples := [_example_from(result) for result in batch.results_to_learn_from()]):
            return
        parents = batch.ancestors
        self._catch_up_with_judge()
        firsts = [example for example in examples if example.is_first]
        if self.judge:
            transaction.pattern_stats.open(pattern_keys(link.url)[0] for link in parents.values())
        taught = [(each.link, each.value) for each in firsts if each.link.depth]
        taught += self._grade_index_pages(transaction, firsts, parents)
        if taught and not isinstance(self._scorer, PatternYield):
            links, values = zip(*taught, strict=True)
            self._scorer.learn(self.grader.pending(transaction, links), values)
        self._note_worth(transaction, examples)
        if self.weighs_parents:
            self.pass_on(transaction, examples)
        for key, count in Counter(example.link.url.site for example in firsts).items():
            if self._is_time_to_regrade(sum(transaction.sites[key].requests.values()), count):
                self.grader.regrade(transaction, key)

    def pass_on(self, transaction: Transaction, examples: Sequence[TrainingExample], *, to_all: bool = False) -> None:
        """Tell the waiting links of these pages what their parents were worth, and grade them again."""
        self._catch_up_with_judge()
        before = _targets(transaction, examples, to_all=to_all)
        told = dict(before)
        for example in examples:
            example = example._replace(link=told.get(example.link.url.key, example.link))
            for edge in example.edges:
                if edge.url.key in told and edge.relation is not Relation.NOFOLLOW:
                    told[edge.url.key] = self._tell(told[edge.url.key], example, edge)
        read = [(example.text, example.value) for example in examples if example.text and example.is_first]
        if self._model and read:
            self._model.read_pages(*zip(*read, strict=True))
        links = [link for key, link in told.items() if link != before[key]]
        transaction.links.apply(
            transitions.update(link, evidence=link.evidence, cash=link.cash) | graded
            for link, graded in zip(links, self.grader.grade(transaction, links), strict=True)
        )

    def regrade(self, transaction: Transaction, links: Sequence[Link]) -> None:
        """Waiting links, with their sites open, by all that is known now."""
        self._catch_up_with_judge()
        self.grader.grade_again(transaction, links)

    def share(self, transaction: Transaction, workers: int) -> None:
        """Add what this worker's link model has learnt to the crawl's, and adopt the sum."""
        if self._model:
            transaction.examples.save_model(self._model.share(transaction.examples.model(locked=True), workers))

    def explain(self, transaction: Transaction, link: Link) -> list[str]:
        """For reports: what weighs most in a link's grade."""
        self.standings.exist = True  # there is no hurry, so the store may as well be asked
        if self.judge and self._model:
            self.judge.fit_within(transaction)
            self._catch_up_with_judge()
            self._model.share(transaction.examples.model())
        return self._scorer.explain(self.grader.pending(transaction, [link])[0])

    def _catch_up_with_judge(self) -> None:
        if self.judge and self._model and self._words_from is not self.judge.fitted_on:
            self._words_from = pages = self.judge.fitted_on
            self._model.read_pages(pages, self.judge.relevance(pages), afresh=True)

    def _tell(self, link: Link, example: TrainingExample, edge: Edge) -> Link:
        parent, is_redirect = example.link, edge.relation is Relation.REDIRECT
        if self._keeps_cash and (example.is_first or link.cash is None):
            cash = 1.0 if parent.depth == 0 else parent.cash or 0.0
            link = link._replace(
                cash=(link.cash or 0.0) + cash * (1.0 if is_redirect else _PASSED_ON / len(example.edges))
            )
        if not self._keeps_evidence:
            return link
        known = unpack_evidence(link.evidence)
        said = unpack_evidence(parent.evidence) if is_redirect else self._said_by(example, edge)
        if example.is_first or link.evidence is None:
            return link._replace(evidence=pack_evidence(merge(known, said)))
        # This parent may have been counted before, but it may also have changed.
        known = replace(known, detour=min(known.detour, said.detour), best_value=max(known.best_value, said.best_value))
        return link._replace(evidence=pack_evidence(known))

    def _said_by(self, example: TrainingExample, edge: Edge) -> Evidence:
        parent, nearby = example.link, example.nearby.get(edge.url.key, "")
        return from_parent(
            key=parent.url.key,
            value=example.value,
            detour=unpack_evidence(parent.evidence).detour if parent.depth else -1,  # a seed is no detour
            anchor=edge.text,
            nearby=nearby,
            leaning=self._model.leaning(nearby) if self._model else 0.0,
        )

    def _note_worth(self, transaction: Transaction, examples: Sequence[TrainingExample]) -> None:
        changes = []
        for link, value, _, _, _, is_index, is_first in examples:
            if is_first and self.judge:
                transaction.pattern_stats.changing(pattern_keys(link.url)[0]).value += value
            if is_first or not is_index:
                changes.append(transitions.update(link, value=value, is_index=is_index))
        transaction.links.apply(changes)

    def _grade_index_pages(
        self, transaction: Transaction, examples: Sequence[TrainingExample], parents: Mapping[int, Link]
    ) -> list[tuple[Link, float]]:
        """An index page is worth what its links turn out to give, and so are the pages like it."""
        values: dict[Link, float] = {}
        for example in examples:
            if (parent := parents.get(example.link.parent_id or 0)) and parent.is_index and not example.is_index:
                value = values.get(parent, parent.value or 0.0)
                values[parent] = value + (example.value - value) / _CHILDREN_REMEMBERED
        moved = [(link, value) for link, value in values.items() if abs(value - (link.value or 0)) >= _WORTH_WRITING]
        transaction.links.apply(transitions.update(link, value=value) for link, value in moved)
        for link, value in moved if self.judge else ():
            transaction.pattern_stats.changing(pattern_keys(link.url)[0]).value += value - (link.value or 0)
        return [(link, value) for link, value in moved if link.depth]

    def _is_time_to_regrade(self, requests: int, new: int) -> bool:
        """Counts of patterns move fast only at first."""
        every = (
            _REGRADE_EVERY
            if self._keeps_evidence
            else min(2 ** max(requests.bit_length() - 2, 2), _REGRADE_PATTERNS_EVERY)
        )
        return requests // every > (requests - new) // every


def _example_from(result: FetchResult) -> TrainingExample:
    outcome, nearby = result.outcome, result.outcome.reading.nearby if result.outcome.reading else {}
    return TrainingExample(
        result.link, result.value, outcome.edges, result.topic_text, nearby, result.is_index, result.is_first
    )


def _targets(transaction: Transaction, examples: Sequence[TrainingExample], *, to_all: bool) -> dict[int, Link]:
    """By key, with their sites open: the links of these pages that are waiting, or with `to_all` also fetched."""
    urls = {edge.url for example in examples for edge in example.edges}
    while urls:
        found = transaction.links.waiting(urls, rejected_for=ReasonCode.TOO_FAR)
        if to_all:
            found |= {
                key: link for key, link in transaction.links.by_url(urls).items() if link.state is not State.REJECTED
            }
        if not (unopened := {link.url.site for link in found.values() if link.url.site not in transaction.sites}):
            return found
        transaction.sites.open(unopened)
    return {}
