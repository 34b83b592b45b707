"""Computes revisit intervals: updates change histories, detects hubs and divides the budget among pages."""

from dataclasses import dataclass
from math import isnan, log, sqrt

from silkline.plugins import RevisitPolicy, VisitedPage
from silkline.schedulers.revisits.change_rate import ChangeCounts, ChangeRate, PatternChanges

_FULL_HUB_CREDIT = 4.0  # a page stops being a hub once this many expected new links have failed to appear
_FIRST_FETCH_WINDOW = 30  # visits in the moving average of `first_fetch_share`
_MAX_FIRST_FETCH_SHARE = 0.5  # more than that is a burst, which the next interval will outlast
# The usual interval may fall this far below the minimum, so that a large budget brings even slow pages down to it.
_MIN_INTERVAL_DIVISOR = 30


@dataclass(slots=True)
class PageHistory(ChangeCounts):
    """One page's change counts and revisit state. Stored as a list of its fields, in order."""

    frequency: float = 0.0  # visits per usual interval; this page's part of `CrawlHistory.frequencies`
    hub_credit: float = 0.0  # refilled by a new link, and used up by checks that find none

    @property
    def is_hub(self) -> bool:
        return self.hub_credit > 0


@dataclass(slots=True)
class CrawlHistory(ChangeCounts):
    """A whole crawl's change counts and revisit totals. Stored as a list of its fields, in order."""

    frequencies: float = 0.0  # the sum over all pages that have a next visit
    first_fetch_share: float = 0.0  # of recent visits

    def count_visit(self, *, first: bool) -> None:
        self.first_fetch_share += (first - self.first_fetch_share) / _FIRST_FETCH_WINDOW

    def set_frequency(self, page: PageHistory, frequency: float) -> None:
        """Set a page's frequency, and update the sum. Pass 0 for a page that will not be visited again."""
        self.frequencies = max(0.0, self.frequencies + frequency - page.frequency)
        page.frequency = frequency


@dataclass(frozen=True, kw_only=True, slots=True)
class Recheck:
    """The result of a visit after the first."""

    elapsed: float  # seconds since the last conclusive visit
    changed: bool  # the main text changed or, for an index page, the set of links
    new_links: bool  # the page has accepted links that are new to the crawl


@dataclass(frozen=True, kw_only=True, slots=True)
class IntervalCalculator:
    """Computes one crawl's revisit intervals. It is stateless: histories are passed in, and updated in place.

    A page's frequency is the usual interval divided by its own, and the usual interval is the sum of all frequencies
    divided by the budget. So the planned visits add up to the budget, whatever interval the policy and the bounds
    choose for each page, and only that sum has to be known about the other pages.
    """

    policy: RevisitPolicy
    min_interval: float  # seconds between two visits, above 0
    max_interval: float
    budget: float | None = None  # requests a second, first fetches included

    def rate(self, page: PageHistory, pattern: PatternChanges, crawl: CrawlHistory) -> ChangeRate:
        # The bounds are all that is known of the time scale before the first check.
        return ChangeRate(page, pattern, crawl, prior_rate=1 / sqrt(self.min_interval * self.max_interval))

    def after_visit(
        self,
        url: str,
        page: PageHistory,
        pattern: PatternChanges,
        crawl: CrawlHistory,
        recheck: Recheck | None,
        importance: float = 1.0,
    ) -> float:
        """Update the histories, and return the seconds until the next visit. `recheck` is None for a first fetch."""
        rate = self.rate(page, pattern, crawl)
        crawl.count_visit(first=recheck is None)
        if recheck:
            _record_recheck(page, rate, recheck)
        return self._interval(url, page, rate, crawl, importance, first=recheck is None)

    def recompute(
        self, url: str, page: PageHistory, pattern: PatternChanges, crawl: CrawlHistory, importance: float
    ) -> float:
        """Return the seconds from the page's last visit to its next, after a change to its importance."""
        return self._interval(url, page, self.rate(page, pattern, crawl), crawl, importance, first=False)

    def _interval(
        self, url: str, page: PageHistory, rate: ChangeRate, crawl: CrawlHistory, importance: float, *, first: bool
    ) -> float:
        usual_interval = self._usual_interval(crawl, first=first)
        visited = VisitedPage(
            url=url,
            is_hub=page.is_hub,
            importance=importance,
            change_rate=rate.of_page,
            usual_rate=rate.of_crawl,
            usual_interval=usual_interval,
        )
        wanted = self.policy.interval(visited)
        interval = self.max_interval if isnan(wanted) else min(max(wanted, self.min_interval), self.max_interval)
        # The sum is kept without a budget too, so that a later run can have one.
        crawl.set_frequency(page, (usual_interval or log(2) / visited.usual_rate) / interval)
        return interval

    def _usual_interval(self, crawl: CrawlHistory, *, first: bool) -> float | None:
        if self.budget is None:
            return None
        # Other first fetches do not delay a page's first check: until then its rate is unknown.
        reserved = 0.0 if first else min(crawl.first_fetch_share, _MAX_FIRST_FETCH_SHARE)
        usual = crawl.frequencies / (self.budget * (1 - reserved))
        # Without these bounds it would diverge while the budget is too large or too small for every page's bounds.
        return min(max(usual, self.min_interval / _MIN_INTERVAL_DIVISOR), self.max_interval)


def _record_recheck(page: PageHistory, rate: ChangeRate, recheck: Recheck) -> None:
    changed = recheck.new_links or (recheck.changed and not page.is_hub)
    if recheck.new_links:
        page.hub_credit = _FULL_HUB_CREDIT
    elif page.is_hub:
        # Counted in expected links and not in checks, so that a hub is not demoted for being checked often.
        page.hub_credit = max(0.0, page.hub_credit - rate.of_page * max(recheck.elapsed, 0.0))
    rate.record(recheck.elapsed, changed=changed)
