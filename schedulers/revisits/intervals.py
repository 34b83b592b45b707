"""From one visit to the time of the next: what is learnt, which pages are hubs, and how a budget is shared out."""

from dataclasses import dataclass
from math import isnan, log, sqrt

from silkline.plugins import RevisitPolicy, VisitedPage
from silkline.schedulers.revisits.change_rate import ChangeRate, Changes, PatternChanges

_HUB_PATIENCE = 4.0  # new links that were expected, and did not come
_VISITS_REMEMBERED = 30
_MOST_FIRST_FETCH_SHARE = 0.5  # more than that is a burst, which the next interval will outlast
_BELOW_SHORTEST = 30  # a large budget must be able to bring even the slow pages down to the shortest interval


@dataclass(slots=True)
class PageHistory(Changes):
    frequency: float = 0.0  # its visits in one usual interval; its part of `CrawlHistory.frequencies`
    hub_credit: float = 0.0  # filled by a new link, and used up by checks that find none

    @property
    def is_hub(self) -> bool:
        return self.hub_credit > 0


@dataclass(slots=True)
class CrawlHistory(Changes):
    frequencies: float = 0.0  # the sum over all pages that have a next visit
    first_fetch_share: float = 0.0  # of recent visits

    def count_visit(self, *, first: bool) -> None:
        self.first_fetch_share += (first - self.first_fetch_share) / _VISITS_REMEMBERED

    def set_frequency(self, page: PageHistory, frequency: float) -> None:
        """Set it to 0 for a page that will not be visited again."""
        self.frequencies = max(0.0, self.frequencies + frequency - page.frequency)
        page.frequency = frequency


@dataclass(frozen=True, kw_only=True, slots=True)
class Recheck:
    """What a visit after the first has shown."""

    elapsed: float  # seconds since the last visit that gave an answer
    changed: bool  # its main text; for an index page, its set of links
    new_links: bool  # it gave accepted links that the crawl did not know


@dataclass(frozen=True, kw_only=True, slots=True)
class Revisits:
    """Plans one crawl's revisits. It holds no state: the histories are passed in, and updated in place.

    A page's frequency is the usual interval divided by its own, and the usual interval is the sum of all frequencies
    divided by the budget. So the planned visits add up to the budget, whatever the policy and the bounds make of each
    page, and nothing but that sum has to be known about the other pages.
    """

    policy: RevisitPolicy
    shortest: float  # seconds between two visits, above 0
    longest: float
    budget: float | None = None  # requests a second, first fetches included

    def rate(self, page: PageHistory, pattern: PatternChanges, crawl: CrawlHistory) -> ChangeRate:
        # The bounds are all that is known of the time scale before the first check.
        return ChangeRate(page, pattern, crawl, first_guess=1 / sqrt(self.shortest * self.longest))

    def after_visit(
        self,
        url: str,
        page: PageHistory,
        pattern: PatternChanges,
        crawl: CrawlHistory,
        recheck: Recheck | None,
        importance: float = 1.0,
    ) -> float:
        """The seconds until the page's next visit. `recheck` is None for a first fetch."""
        rate = self.rate(page, pattern, crawl)
        crawl.count_visit(first=recheck is None)
        if recheck:
            _learn(page, rate, recheck)
        return self._interval(url, page, rate, crawl, importance, first=recheck is None)

    def reconsider(
        self, url: str, page: PageHistory, pattern: PatternChanges, crawl: CrawlHistory, importance: float
    ) -> float:
        """The seconds from the page's last visit to its next, now that its importance has changed."""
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
        interval = self.longest if isnan(wanted) else min(max(wanted, self.shortest), self.longest)
        # The sum is kept without a budget too, so that a later run can have one.
        crawl.set_frequency(page, (usual_interval or log(2) / visited.usual_rate) / interval)
        return interval

    def _usual_interval(self, crawl: CrawlHistory, *, first: bool) -> float | None:
        if self.budget is None:
            return None
        # A page's first check is not put off for other first fetches: until then nothing is known about it.
        taken = 0.0 if first else min(crawl.first_fetch_share, _MOST_FIRST_FETCH_SHARE)
        usual = crawl.frequencies / (self.budget * (1 - taken))
        # Unbounded, it would run away while a budget is too large or too small for every page's bounds.
        return min(max(usual, self.shortest / _BELOW_SHORTEST), self.longest)


def _learn(page: PageHistory, rate: ChangeRate, recheck: Recheck) -> None:
    changed = recheck.new_links or (recheck.changed and not page.is_hub)
    if recheck.new_links:
        page.hub_credit = _HUB_PATIENCE
    elif page.is_hub:
        # Counted in expected links and not in checks, so that a hub is not demoted for being checked often.
        page.hub_credit = max(0.0, page.hub_credit - rate.of_page * max(recheck.elapsed, 0.0))
    rate.record(recheck.elapsed, changed=changed)
