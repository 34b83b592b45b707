"""Plans each page's next visit from the result of its latest one."""

from collections.abc import Sequence
from heapq import nlargest
from typing import NamedTuple

from silkline.model.checks import ChangeKind, Check
from silkline.model.fetches import Outcome
from silkline.model.links import Edge, Link, Listing, State, Traffic
from silkline.model.url_patterns import pattern_keys
from silkline.model.urls import Url
from silkline.plugins import RevisitPolicy
from silkline.recording import Batch, FetchResult
from silkline.rules.crawl_file import CrawlFile
from silkline.schedulers.revisits.change_rate import PatternChanges
from silkline.schedulers.revisits.intervals import CrawlHistory, IntervalCalculator, PageHistory, Recheck
from silkline.schedulers.revisits.revisit_policy import ChkPolicy
from silkline.schedulers.standings import Standings, standing_factor
from silkline.stores.store import Transaction

_MIN_IMPORTANCE = 0.1
_FEED_HUB_CREDIT, _FEED_DATES_USED = 4.0, 3
_MAX_VALIDATOR_LENGTH = 200
_SITE_COUNT_INTERVAL_SECONDS = 10.0


class RevisitObservation(NamedTuple):
    """A conclusive visit to a page that is stored, has been stored, or is fetched only for its links."""

    link: Link
    check: Check | None  # None on the first visit
    outcome: Outcome
    change: ChangeKind | None
    new_links: Sequence[int]  # the ids of the accepted links that are new to the crawl
    value: float  # from 0 to 1


class RevisitPlanner:
    """Loads change histories, computes each page's next visit, and saves the checks."""

    def __init__(self, crawl_file: CrawlFile, policy: RevisitPolicy, standings: Standings) -> None:
        self._crawl_file = crawl_file
        self._options = crawl_file.options.recrawl
        self._policy = policy
        self._standings = standings
        self._site_count, self._counted_at = 0, 0.0
        self.watches = False
        self.budget: float | None = None  # requests a second; only while watching

    def plan_visits(self, transaction: Transaction, batch: Batch) -> None:
        """Set the next visit of each page in the batch. The crawl's row must be locked."""
        if not (visits := [_observe(each) for each in batch.results_to_learn_from() if _is_revisited(each)]):
            return
        calculator, crawl = self._calculator(transaction), CrawlHistory(*transaction.crawl.history())
        patterns = {visit.link.id: pattern_keys(visit.link.url)[0] for visit in visits}
        transaction.pattern_stats.open(patterns.values())
        planned = []
        for visit, standing in zip(
            visits, self._standings.of(transaction, [visit.link for visit in visits]), strict=True
        ):
            link, now = visit.link, transaction.now
            check, recheck = visit.check or Check(link_id=link.id, site=link.url.site), None
            if visit.check:
                changed, elapsed = (
                    visit.change is not None or visit.outcome.dates_made_page_due,
                    now - check.visited_at,
                )
                recheck = Recheck(elapsed=elapsed, changed=changed, new_links=bool(visit.new_links))
            stats = transaction.pattern_stats.changing(patterns[link.id])
            page, pattern = PageHistory(*check.history), PatternChanges(*stats.history)
            if visit.outcome.listing is Listing.FEED:
                _mark_feed_as_hub(page, visit.outcome.edges, now)
            importance = _importance(visit.value, standing)
            interval = calculator.after_visit(link.url.href, page, pattern, crawl, recheck, importance)
            check.history, stats.history = _as_list(page), _as_list(pattern)
            check.visited_at, check.due_at, check.failures, check.redirects = now, now + interval, 0, 0
            _update_check(check, visit, is_hub=page.is_hub)
            if page.is_hub:
                transaction.links.mark_fresh(visit.new_links)
            planned.append(check)
        transaction.crawl.save_history(_as_list(crawl))
        self._save(transaction, planned)

    def plan_again(self, transaction: Transaction, links: Sequence[Link]) -> None:
        """Recompute due times after a ranking. A check that is due, is in flight or has failed is left alone."""
        if not self.budget:  # without a budget, the interval depends only on the change rate
            return
        checks = transaction.checks.by_id(link.id for link in links)
        checks = {id: each for id, each in checks.items() if (each.due_at or 0) > transaction.now and not each.failures}
        links = [link for link in links if link.id in checks]
        patterns = [pattern_keys(link.url)[0] for link in links]
        transaction.pattern_stats.open(patterns)
        transaction.crawl.lock()
        calculator, crawl = self._calculator(transaction), CrawlHistory(*transaction.crawl.history())
        for link, pattern_key, standing in zip(links, patterns, self._standings.of(transaction, links), strict=True):
            check, importance = checks[link.id], _importance(link.value or 0.0, standing)
            page, pattern = PageHistory(*check.history), PatternChanges(*transaction.pattern_stats[pattern_key].history)
            check.due_at = check.visited_at + calculator.recompute(link.url.href, page, pattern, crawl, importance)
            check.history = _as_list(page)
            transaction.sites[check.site].expect_check(check.due_at)
            transaction.sites[check.site].wake(transaction.now)
        transaction.crawl.save_history(_as_list(crawl))
        transaction.checks.reschedule(checks.values())

    def postpone_checks(self, transaction: Transaction, batch: Batch) -> None:
        """Reschedule the inconclusive checks, with exponential backoff for those that failed."""
        checks = []
        for fetch in batch.inconclusive:
            assert fetch.lease.check
            checks.append(check := fetch.lease.check)
            if fetch.outcome.state is State.QUEUED:
                check.due_at = check.visited_at
            else:
                check.due_at = transaction.now + self._backoff(check.failures)
                check.failures += 1
                check.redirects += fetch.outcome.state is State.REDIRECTED
        self._save(transaction, checks)

    def retry_wait(self, failures: int) -> float | None:
        """Return the seconds until a watching run retries a failed link. None in a run that does not watch."""
        return self._backoff(failures) if self.watches else None

    def _backoff(self, failures: int) -> float:
        return min(self._options.min * 2.0 ** min(failures, 30), self._options.max)

    def _calculator(self, transaction: Transaction) -> IntervalCalculator:
        budget, politeness = self.budget, self._crawl_file.options.politeness
        if budget and politeness.delay and not self._crawl_file.options.sites:
            # Cap the budget at what politeness allows, or every page would be overdue and all be served alike.
            if transaction.now > self._counted_at + _SITE_COUNT_INTERVAL_SECONDS:
                self._site_count, self._counted_at = transaction.sites.count_with_checks(), transaction.now
            budget = min(budget, max(self._site_count, 1) * politeness.connections / politeness.delay)
        return IntervalCalculator(
            policy=self._policy, min_interval=self._options.min, max_interval=self._options.max, budget=budget
        )

    def _save(self, transaction: Transaction, checks: Sequence[Check]) -> None:
        for check in checks:
            assert check.due_at is not None
            transaction.sites[check.site].expect_check(check.due_at)
        transaction.checks.save(checks)


def change_rate(crawl_file: CrawlFile, transaction: Transaction, url: Url, check: Check) -> float:
    """Return a page's estimated changes per second, for reports."""
    options, patterns = crawl_file.options.recrawl, pattern_keys(url)
    transaction.pattern_stats.open(patterns)
    histories = PageHistory(*check.history), PatternChanges(*transaction.pattern_stats[patterns[0]].history)
    calculator = IntervalCalculator(policy=ChkPolicy(), min_interval=options.min, max_interval=options.max)
    return calculator.rate(*histories, CrawlHistory(*transaction.crawl.history())).of_page


def _is_revisited(result: FetchResult) -> bool:
    outcome = result.outcome
    # A noindex page or a redirected seed is revisited for its links.
    only_has_links = outcome.edges and (outcome.state is State.SKIPPED or result.link.depth == 0)
    return bool(outcome.page or outcome.listing or only_has_links or not result.is_first)


def _observe(result: FetchResult) -> RevisitObservation:
    # A page that has just been removed keeps its value, as it may soon be back.
    value = result.link.value or 0.0 if result.change is ChangeKind.REMOVED else result.value
    return RevisitObservation(result.link, result.check, result.outcome, result.change, result.new_links, value)


def _mark_feed_as_hub(feed: PageHistory, entries: Sequence[Edge], now: float) -> None:
    """Mark a feed as a hub at once, and estimate its rate from its latest entries until it has been checked."""
    feed.hub_credit = max(feed.hub_credit, _FEED_HUB_CREDIT)
    if not feed.observed_seconds and (
        latest := nlargest(_FEED_DATES_USED, (at for *_, at in entries if at and at < now))
    ):
        feed.changes, feed.observed_seconds = len(latest), now - latest[-1]


def _update_check(check: Check, visit: RevisitObservation, *, is_hub: bool) -> None:
    """Update a check's digest, validators and traffic type from a visit."""
    page, reading = visit.outcome.page, visit.outcome.reading
    if page:
        check.digest, check.reason_code = visit.outcome.page_digest(), visit.outcome.code
        check.traffic = Traffic.COVERAGE_CHK if reading and reading.is_index else Traffic.UPDATE_CHK
    elif visit.change is ChangeKind.REMOVED:
        check.digest = None
    elif visit.check is None:
        check.traffic = Traffic.COVERAGE_CHK
    if page or visit.outcome.headers or visit.change:
        headers = page.validators if page else visit.outcome.headers
        check.etag, check.last_modified = (_validator(headers.get(name)) for name in ("etag", "last-modified"))
    if is_hub:
        check.traffic = Traffic.FRESHNESS_CHK
    elif check.traffic is Traffic.FRESHNESS_CHK:
        check.traffic = Traffic.COVERAGE_CHK


def _importance(value: float, standing: float) -> float:
    return max(value, _MIN_IMPORTANCE) * standing_factor(standing)


def _validator(value: str | None) -> str | None:
    return value if value and value.isascii() and len(value) <= _MAX_VALIDATOR_LENGTH else None


def _as_list(history: PageHistory | PatternChanges | CrawlHistory) -> list[float]:
    """Return a history's fields in order, which is how it is stored."""
    return [getattr(history, name) for name in history.__match_args__]
