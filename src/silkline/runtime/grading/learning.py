"""Learning from each fetch which links are worth the next one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

from silkline.links import Edge, Link, ReasonCode, Relation, State
from silkline.plugins import Evidence, PageText
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.plugin_loader import load_link_scorer
from silkline.rules.traps import pattern_subjects
from silkline.runtime.grading.plugin_guards import GuardedScorer
from silkline.runtime.grading.priorities import Grading
from silkline.runtime.grading.standings import Standings
from silkline.runtime.grading.topic import TopicJudge
from silkline.scoring.evidence import from_parent, merge, pack_evidence, unpack_evidence
from silkline.scoring.link_model import LinkModel
from silkline.scoring.pattern_yield import PatternYield
from silkline.stores import transitions
from silkline.stores.store import Transaction

_CHILDREN_REMEMBERED = 5
_WORTH_WRITING = 0.01
_REGRADE_EVERY, _REGRADE_PATTERNS_EVERY = 5, 128  # fetches of a site
_PASSED_ON = 0.85  # of a page's cash


class Lesson(NamedTuple):
    """What one fetch was worth, from 0 to 1, and where it leads."""

    link: Link
    value: float
    edges: Sequence[Edge]
    text: PageText | None = None  # only with a topic
    nearby: Mapping[int, str] = {}
    is_index: bool = False
    is_first: bool = True


class Learning:
    def __init__(self, crawl_file: CrawlFile, random: Random) -> None:
        options, plugin = crawl_file.options, load_link_scorer(crawl_file)
        self.judge = TopicJudge(crawl_file, options.topic) if options.topic else None
        self._model = LinkModel(self.judge.topic) if self.judge and options.order == "graded" and not plugin else None
        self._scorer = GuardedScorer(plugin) if plugin else self._model or PatternYield()
        self.standings = Standings()
        self.grading = Grading(crawl_file, self._scorer, self.standings, random)
        self.digest = "".join(each.digest for each in (self.judge, plugin) if each) or None
        self._keeps_evidence, self._keeps_cash = bool(self.judge or plugin), options.order == "pagerank"
        self._words_from: list[PageText] | None = None

    @property
    def weighs_parents(self) -> bool:
        return self._keeps_evidence or self._keeps_cash

    def learn(self, transaction: Transaction, lessons: Sequence[Lesson], parents: Mapping[int, Link]) -> None:
        """The order matters: a page's own words must not seem to have foretold it, or its links."""
        self._catch_up_with_judge()
        firsts = [lesson for lesson in lessons if lesson.is_first]
        if self.judge:
            transaction.tallies.open(pattern_subjects(link.url)[0] for link in parents.values())
        taught = [(each.link, each.value) for each in firsts if each.link.depth]
        taught += self._grade_index_pages(transaction, firsts, parents)
        if taught and not isinstance(self._scorer, PatternYield):
            links, values = zip(*taught, strict=True)
            self._scorer.learn(self.grading.pending(transaction, links), values)
        self._note_worth(transaction, lessons)
        if self.weighs_parents:
            self.pass_on(transaction, lessons)
        for key, count in Counter(lesson.link.url.site for lesson in firsts).items():
            if self._is_time_to_regrade(sum(transaction.sites[key].requests.values()), count):
                self.grading.regrade(transaction, key)

    def pass_on(self, transaction: Transaction, lessons: Sequence[Lesson], *, to_all: bool = False) -> None:
        """Tell the waiting links of these pages what their parents were worth, and grade them again."""
        self._catch_up_with_judge()
        before = _targets(transaction, lessons, to_all=to_all)
        told = dict(before)
        for lesson in lessons:
            lesson = lesson._replace(link=told.get(lesson.link.url.key, lesson.link))
            for edge in lesson.edges:
                if edge.url.key in told and edge.relation is not Relation.NOFOLLOW:
                    told[edge.url.key] = self._tell(told[edge.url.key], lesson, edge)
        read = [(lesson.text, lesson.value) for lesson in lessons if lesson.text and lesson.is_first]
        if self._model and read:
            self._model.read_pages(*zip(*read, strict=True))
        links = [link for key, link in told.items() if link != before[key]]
        transaction.links.apply(
            transitions.update(link, evidence=link.evidence, cash=link.cash) | graded
            for link, graded in zip(links, self.grading.grade(transaction, links), strict=True)
        )

    def regrade(self, transaction: Transaction, links: Sequence[Link]) -> None:
        """Waiting links, with their sites open, by all that is known now."""
        self._catch_up_with_judge()
        self.grading.grade_again(transaction, links)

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
        return self._scorer.explain(self.grading.pending(transaction, [link])[0])

    def _catch_up_with_judge(self) -> None:
        if self.judge and self._model and self._words_from is not self.judge.fitted_on:
            self._words_from = pages = self.judge.fitted_on
            self._model.read_pages(pages, self.judge.relevance(pages), afresh=True)

    def _tell(self, link: Link, lesson: Lesson, edge: Edge) -> Link:
        parent, is_redirect = lesson.link, edge.relation is Relation.REDIRECT
        if self._keeps_cash and (lesson.is_first or link.cash is None):
            cash = 1.0 if parent.depth == 0 else parent.cash or 0.0
            link = link._replace(
                cash=(link.cash or 0.0) + cash * (1.0 if is_redirect else _PASSED_ON / len(lesson.edges))
            )
        if not self._keeps_evidence:
            return link
        known = unpack_evidence(link.evidence)
        said = unpack_evidence(parent.evidence) if is_redirect else self._said_by(lesson, edge)
        if lesson.is_first or link.evidence is None:
            return link._replace(evidence=pack_evidence(merge(known, said)))
        # This parent may have been counted before, but it may also have changed.
        known = replace(known, detour=min(known.detour, said.detour), best_value=max(known.best_value, said.best_value))
        return link._replace(evidence=pack_evidence(known))

    def _said_by(self, lesson: Lesson, edge: Edge) -> Evidence:
        parent, nearby = lesson.link, lesson.nearby.get(edge.url.key, "")
        return from_parent(
            key=parent.url.key,
            value=lesson.value,
            detour=unpack_evidence(parent.evidence).detour if parent.depth else -1,  # a seed is no detour
            anchor=edge.text,
            nearby=nearby,
            leaning=self._model.leaning(nearby) if self._model else 0.0,
        )

    def _note_worth(self, transaction: Transaction, lessons: Sequence[Lesson]) -> None:
        changes = []
        for link, value, _, _, _, is_index, is_first in lessons:
            if is_first and self.judge:
                transaction.tallies.changing(pattern_subjects(link.url)[0]).worth += value
            if is_first or not is_index:
                changes.append(transitions.update(link, worth=value, is_index=is_index))
        transaction.links.apply(changes)

    def _grade_index_pages(
        self, transaction: Transaction, lessons: Sequence[Lesson], parents: Mapping[int, Link]
    ) -> list[tuple[Link, float]]:
        """An index page is worth what its links turn out to give, and so are the pages like it."""
        worths: dict[Link, float] = {}
        for lesson in lessons:
            if (parent := parents.get(lesson.link.parent_id or 0)) and parent.is_index and not lesson.is_index:
                worth = worths.get(parent, parent.worth or 0.0)
                worths[parent] = worth + (lesson.value - worth) / _CHILDREN_REMEMBERED
        moved = [(link, worth) for link, worth in worths.items() if abs(worth - (link.worth or 0)) >= _WORTH_WRITING]
        transaction.links.apply(transitions.update(link, worth=worth) for link, worth in moved)
        for link, worth in moved if self.judge else ():
            transaction.tallies.changing(pattern_subjects(link.url)[0]).worth += worth - (link.worth or 0)
        return [(link, worth) for link, worth in moved if link.depth]

    def _is_time_to_regrade(self, requests: int, new: int) -> bool:
        """Counts of patterns move fast only at first."""
        every = (
            _REGRADE_EVERY
            if self._keeps_evidence
            else min(2 ** max(requests.bit_length() - 2, 2), _REGRADE_PATTERNS_EVERY)
        )
        return requests // every > (requests - new) // every


def _targets(transaction: Transaction, lessons: Sequence[Lesson], *, to_all: bool) -> dict[int, Link]:
    """By key, with their sites open: the links of these pages that are waiting, or with `to_all` also fetched."""
    urls = {edge.url for lesson in lessons for edge in lesson.edges}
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
