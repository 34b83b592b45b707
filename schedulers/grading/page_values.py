"""Storing what a batch of fetches has brought, and learning from it."""

from collections.abc import Mapping, Sequence

from silkline.middlewares.traps.trap_detector import Yield, Yields
from silkline.middlewares.traps.trap_rules import TrapRules
from silkline.model.checks import ChangeKind, Check
from silkline.model.fetches import Fetch, Outcome
from silkline.model.links import MEDIA, Link, Listing, State
from silkline.model.pages import ON_TOPIC
from silkline.pipelines.dedup.verdicts import Judged, store_pages
from silkline.pipelines.storing.change_detection import differences, log_changes
from silkline.rules.crawl_file import CrawlFile
from silkline.schedulers.discovery.routes import Discovery
from silkline.schedulers.grading.learning import LinkLearner, TrainingExample
from silkline.schedulers.grading.topic_judge import text_of
from silkline.schedulers.queues.traffic_queues import record_traffic_yield
from silkline.schedulers.revisits.planner import RevisitObservation, RevisitPlanner
from silkline.stores.store import Transaction

_UNPROVEN_INDEX = 0.5
_UNPROVEN_LISTING = 0.25  # for a topic: it lists all of its site, on topic or not


class Harvest:
    def __init__(
        self, crawl_file: CrawlFile, discovery: Discovery, planner: RevisitPlanner, learner: LinkLearner
    ) -> None:
        self._dedup = crawl_file.options.dedup
        self._trap_rules = TrapRules(crawl_file.options.traps.exempt)
        self._discovery = discovery
        self._planner = planner
        self._learner = learner

    def gather(
        self,
        transaction: Transaction,
        fetches: Mapping[Link, Fetch],
        new_links: Mapping[int, Sequence[int]],
        ancestors: Mapping[int, Link],
    ) -> None:
        outcomes = {link: fetch.outcome for link, fetch in fetches.items()}
        checks = transaction.checks.by_id(link.id for link in fetches)
        found = differences(outcomes, checks)
        log_changes(transaction, found, outcomes)
        yields = self._store(transaction, outcomes, checks, found)
        yields += [_yield_without_page(link, each, new_links) for link, each in outcomes.items() if not each.page]
        yields = [each for each in yields if each.link.id in checks or not _is_media(each.link, outcomes[each.link])]
        firsts = [each for each in yields if each.link.id not in checks]
        barren = {id: link for id, link in ancestors.items() if not link.fruitful}
        Yields(transaction, self._trap_rules, barren).record(firsts, self._discovery)
        examples = {
            each.link: self._lesson(transaction, each, outcomes[each.link], is_first=each.link.id not in checks)
            for each in yields
            if each.counts
        }
        visits = []
        for link, example in examples.items():
            news, outcome = new_links.get(link.id, ()), outcomes[link]
            paid = example.value if example.is_first else float(link in found or bool(news))
            record_traffic_yield(transaction.sites[link.url.site], fetches[link].lease.traffic, paid)
            # A page that has just gone may soon be back.
            value = link.value or 0.0 if found.get(link) is ChangeKind.REMOVED else example.value
            leads_on = outcome.edges and (outcome.state is State.SKIPPED or link.depth == 0)  # noindex, or a moved seed
            if outcome.page or outcome.listing or leads_on or not example.is_first:
                visits.append(RevisitObservation(link, checks.get(link.id), outcome, found.get(link), news, value))
        self._count_harvest(
            transaction, [each for each in examples.values() if each.is_first and outcomes[each.link].page]
        )
        self._recount_harvest(
            transaction, [each for each in examples.values() if not each.is_first and each.link in found]
        )
        self._learner.learn(transaction, list(examples.values()), ancestors)
        if visits:
            self._planner.plan(transaction, visits)

    def _store(
        self,
        transaction: Transaction,
        outcomes: Mapping[Link, Outcome],
        checks: Mapping[int, Check],
        found: Mapping[Link, ChangeKind],
    ) -> list[Yield]:
        stored = [link for link, outcome in outcomes.items() if outcome.state is State.STORED]
        # From here until the commit, other workers wait.
        last_cursor = transaction.crawl.count_pages(len(stored), sum(link.id in checks for link in stored))
        pages = [Judged(link, each.page, each.fingerprint) for link, each in outcomes.items() if each.page]
        gone = [link for link, change in found.items() if change is ChangeKind.REMOVED and not outcomes[link].page]
        return store_pages(transaction, pages, gone, last_cursor, self._dedup) if pages or gone else []

    def _lesson(self, transaction: Transaction, found: Yield, outcome: Outcome, *, is_first: bool) -> TrainingExample:
        """With a topic a page is worth its relevance; without one, whether it is new and good."""
        link, page, reading, judge = found.link, outcome.page, outcome.reading, self._learner.judge
        is_index, text = reading.is_index if reading else link.is_index or bool(outcome.listing), None
        still_lists = is_index and outcome.state is State.SKIPPED
        if not is_first and (still_lists or (outcome.state is State.STORED and (is_index or not page))):
            value = 1.0 if link.value is None else link.value
        elif outcome.listing:
            value = _UNPROVEN_LISTING if judge else _UNPROVEN_INDEX
        elif not page or page.labels or found.is_copy:
            value = 0.0
        elif judge and page.relevance is not None:
            value, text = page.relevance, text_of(page, reading)
            judge.offer_to_sample(transaction, link, text, value)
        else:
            value = _UNPROVEN_INDEX if is_index else float(found.is_novel or not is_first)
        return TrainingExample(link, value, outcome.edges, text, reading.nearby if reading else {}, is_index, is_first)

    def _count_harvest(self, transaction: Transaction, examples: Sequence[TrainingExample]) -> None:
        hits = [self._is_hit(each.value, is_index=each.is_index) for each in examples]
        for example, is_hit in zip(examples, hits, strict=True):
            transaction.sites[example.link.url.site].harvested += is_hit
        if beyond_seeds := [is_hit for each, is_hit in zip(examples, hits, strict=True) if each.link.parent_id]:
            transaction.crawl.note_harvest(beyond_seeds)

    def _recount_harvest(self, transaction: Transaction, examples: Sequence[TrainingExample]) -> None:
        for example in examples:
            link = example.link
            was_hit = self._is_hit(link.value or 0.0, is_index=link.is_index)
            transaction.sites[link.url.site].harvested += (
                self._is_hit(example.value, is_index=example.is_index) - was_hit
            )

    def _is_hit(self, value: float, *, is_index: bool) -> bool:
        return value >= ON_TOPIC and (bool(self._learner.judge) or not is_index)


def _is_media(link: Link, outcome: Outcome) -> bool:
    """Such a fetch says nothing of which pages are worth having, however it ends."""
    return link.kind == MEDIA or bool(outcome.page and outcome.page.is_media)


def _yield_without_page(link: Link, outcome: Outcome, new_links: Mapping[int, Sequence[int]]) -> Yield:
    """An index of sitemaps earns its credit through its parts, so an endless chain of them is a trap like any other."""
    lists_pages = outcome.listing in (Listing.SITEMAP, Listing.FEED)
    return Yield(link, counts=not outcome.retry, is_novel=lists_pages and bool(new_links.get(link.id)))
