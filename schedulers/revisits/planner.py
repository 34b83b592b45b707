"""Planning each page's next visit from what this one has shown."""

from collections.abc import Sequence
from heapq import nlargest
from typing import NamedTuple

from silkline.model.checks import ChangeKind, Check, digest_of
from silkline.model.fetches import Outcome
from silkline.model.links import Edge, Link, Listing, State, Traffic
from silkline.model.url_patterns import pattern_keys
from silkline.model.urls import Url
from silkline.plugins import RevisitPolicy
from silkline.recording import Batch, FetchResult
from silkline.rules.crawl_file import CrawlFile
from silkline.schedulers.revisits.change_rate import PatternChanges
from silkline.schedulers.revisits.intervals import CrawlHistory, PageHistory, Recheck, Revisits
from silkline.schedulers.revisits.revisit_policy import ChkPolicy
from silkline.schedulers.standings import Standings, standing_factor
from silkline.stores.store import Transaction

_LEAST_IMPORTANCE = 0.1
_FEED_CREDIT, _DATES_HEEDED = 4.0, 3
_LONGEST_VALIDATOR = 200
_SITES_COUNTED_EVERY = 10.0


class RevisitObservation(NamedTuple):
    """A visit that gave an answer, to a page that is stored or once was, or that is there for its links."""

    link: Link
    check: Check | None  # None for its first
    outcome: Outcome
    difference: ChangeKind | None
    new_links: Sequence[int]  # the ids of the accepted links that the crawl did not know
    value: float  # from 0 to 1


class RevisitPlanner:
    def __init__(self, crawl_file: CrawlFile, policy: RevisitPolicy, standings: Standings) -> None:
        self._crawl_file = crawl_file
        self._options = crawl_file.options.recrawl
        self._policy = policy
        self._standings = standings
        self._sites, self._counted_at = 0, 0.0
        self.watches = False
        self.budget: float | None = None  # requests a second; only while watching

    def plan_visits(self, transaction: Transaction, batch: Batch) -> None:
        """Set the next visit of each page in the batch. The crawl's row must be locked."""
        if not (visits := [_observe(each) for each in batch.results_to_learn_from() if _is_revisited(each)]):
            return
        revisits, crawl = self._revisits(transaction), CrawlHistory(*transaction.crawl.history())
        patterns = {seen.link.id: pattern_keys(seen.link.url)[0] for seen in visits}
        transaction.pattern_stats.open(patterns.values())
        planned = []
        for seen, standing in zip(visits, self._standings.of(transaction, [seen.link for seen in visits]), strict=True):
            link, now = seen.link, transaction.now
            check, recheck = seen.check or Check(link_id=link.id, site=link.url.site), None
            if seen.check:
                changed, elapsed = (
                    seen.difference is not None or seen.outcome.dates_made_page_due,
                    now - check.visited_at,
                )
                recheck = Recheck(elapsed=elapsed, changed=changed, new_links=bool(seen.new_links))
            stats = transaction.pattern_stats.changing(patterns[link.id])
            page, pattern = PageHistory(*check.history), PatternChanges(*stats.history)
            if seen.outcome.listing is Listing.FEED:
                _take_for_a_hub(page, seen.outcome.edges, now)
            importance = _importance(seen.value, standing)
            interval = revisits.after_visit(link.url.href, page, pattern, crawl, recheck, importance)
            check.history, stats.history = _numbers(page), _numbers(pattern)
            check.visited_at, check.due_at, check.failures, check.redirects = now, now + interval, 0, 0
            _note_page(check, seen, is_hub=page.is_hub)
            if page.is_hub:
                transaction.links.mark_fresh(seen.new_links)
            planned.append(check)
        transaction.crawl.save_history(_numbers(crawl))
        self._save(transaction, planned)

    def plan_again(self, transaction: Transaction, links: Sequence[Link]) -> None:
        """After a ranking. A check that is due, is under way or has failed stays as it is."""
        if not self.budget:  # without one, a page is due when it has changed, whatever its rank
            return
        checks = transaction.checks.by_id(link.id for link in links)
        checks = {id: each for id, each in checks.items() if (each.due_at or 0) > transaction.now and not each.failures}
        links = [link for link in links if link.id in checks]
        patterns = [pattern_keys(link.url)[0] for link in links]
        transaction.pattern_stats.open(patterns)
        transaction.crawl.lock_run_pages()
        revisits, crawl = self._revisits(transaction), CrawlHistory(*transaction.crawl.history())
        for link, subject, standing in zip(links, patterns, self._standings.of(transaction, links), strict=True):
            check, importance = checks[link.id], _importance(link.value or 0.0, standing)
            page, pattern = PageHistory(*check.history), PatternChanges(*transaction.pattern_stats[subject].history)
            check.due_at = check.visited_at + revisits.reconsider(link.url.href, page, pattern, crawl, importance)
            check.history = _numbers(page)
            transaction.sites[check.site].wake(transaction.now)
        transaction.crawl.save_history(_numbers(crawl))
        self._save(transaction, list(checks.values()))

    def postpone_checks(self, transaction: Transaction, batch: Batch) -> None:
        """Plan the inconclusive checks again. One that failed waits twice as long each time."""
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

    def _revisits(self, transaction: Transaction) -> Revisits:
        budget, politeness = self.budget, self._crawl_file.options.politeness
        if budget and politeness.delay and not self._crawl_file.options.sites:
            # Planned for more than the sites allow, every page would be overdue, and all would be served alike.
            if transaction.now > self._counted_at + _SITES_COUNTED_EVERY:
                self._sites, self._counted_at = transaction.sites.count_with_checks(), transaction.now
            budget = min(budget, max(self._sites, 1) * politeness.connections / politeness.delay)
        return Revisits(policy=self._policy, shortest=self._options.min, longest=self._options.max, budget=budget)

    def _save(self, transaction: Transaction, checks: Sequence[Check]) -> None:
        for check in checks:
            assert check.due_at is not None
            transaction.sites[check.site].expect_check(check.due_at)
        transaction.checks.save(checks)


def change_rate(crawl_file: CrawlFile, transaction: Transaction, url: Url, check: Check) -> float:
    """For reports: a page's estimated changes a second."""
    options, patterns = crawl_file.options.recrawl, pattern_keys(url)
    transaction.pattern_stats.open(patterns)
    histories = PageHistory(*check.history), PatternChanges(*transaction.pattern_stats[patterns[0]].history)
    revisits = Revisits(policy=ChkPolicy(), shortest=options.min, longest=options.max)
    return revisits.rate(*histories, CrawlHistory(*transaction.crawl.history())).of_page


def _is_revisited(result: FetchResult) -> bool:
    outcome = result.outcome
    leads_on = outcome.edges and (outcome.state is State.SKIPPED or result.link.depth == 0)  # noindex, or a moved seed
    return bool(outcome.page or outcome.listing or leads_on or not result.is_first)


def _observe(result: FetchResult) -> RevisitObservation:
    # A page that has just been removed keeps its value, as it may soon be back.
    value = result.link.value or 0.0 if result.change is ChangeKind.REMOVED else result.value
    return RevisitObservation(result.link, result.check, result.outcome, result.change, result.new_links, value)


def _take_for_a_hub(feed: PageHistory, entries: Sequence[Edge], now: float) -> None:
    """A feed need not prove that it is one, and its latest dates show its rate before any check has."""
    feed.hub_credit = max(feed.hub_credit, _FEED_CREDIT)
    if not feed.watched and (latest := nlargest(_DATES_HEEDED, (at for *_, at in entries if at and at < now))):
        feed.changes, feed.watched = len(latest), now - latest[-1]


def _note_page(check: Check, seen: RevisitObservation, *, is_hub: bool) -> None:
    page, reading = seen.outcome.page, seen.outcome.reading
    if page:
        check.digest, check.reason_code = digest_of(page, reading), seen.outcome.code
        check.traffic = Traffic.COVERAGE_CHK if reading and reading.is_index else Traffic.UPDATE_CHK
    elif seen.difference is ChangeKind.REMOVED:
        check.digest = None
    elif seen.check is None:
        check.traffic = Traffic.COVERAGE_CHK
    if page or seen.outcome.headers or seen.difference:
        headers = page.validators if page else seen.outcome.headers
        check.etag, check.last_modified = (_validator(headers.get(name)) for name in ("etag", "last-modified"))
    if is_hub:
        check.traffic = Traffic.FRESHNESS_CHK
    elif check.traffic is Traffic.FRESHNESS_CHK:
        check.traffic = Traffic.COVERAGE_CHK


def _importance(value: float, standing: float) -> float:
    return max(value, _LEAST_IMPORTANCE) * standing_factor(standing)


def _validator(value: str | None) -> str | None:
    return value if value and value.isascii() and len(value) <= _LONGEST_VALIDATOR else None


def _numbers(history: PageHistory | PatternChanges | CrawlHistory) -> list[float]:
    return [getattr(history, name) for name in history.__match_args__]
