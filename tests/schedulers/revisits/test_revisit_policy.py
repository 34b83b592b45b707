"""Revisit intervals, and the budget that they keep to."""

import heapq
import math
import random
from collections import Counter
from statistics import mean

import pytest

from silkline.plugins import VisitedPage
from silkline.schedulers.revisits.change_rate import PatternChanges
from silkline.schedulers.revisits.intervals import CrawlHistory, IntervalCalculator, PageHistory, Recheck
from silkline.schedulers.revisits.revisit_policy import ChkPolicy

URL = "https://example.com/page"


def has_changed(rng, rate, elapsed):
    return rng.random() < -math.expm1(-rate * elapsed)


def interval(rate, *, is_hub=False, importance=1.0, usual_interval=100.0):
    page = VisitedPage(
        url=URL, is_hub=is_hub, importance=importance, change_rate=rate, usual_rate=1e-4, usual_interval=usual_interval
    )
    return ChkPolicy().interval(page)


def test_without_a_budget_a_page_is_due_when_it_has_probably_changed():
    assert math.exp(-0.01 * interval(0.01, usual_interval=None)) == pytest.approx(0.5)


def test_change_and_importance_bring_a_visit_forward():
    assert interval(1e-4) == pytest.approx(100)
    assert interval(4e-4) == pytest.approx(50)
    assert interval(1e-4, importance=4) == pytest.approx(50)
    assert interval(1e-4, importance=0) == math.inf


def test_a_page_that_cannot_be_kept_fresh_is_put_off_unless_it_is_a_hub():
    assert interval(1) < interval(10) < interval(100)
    assert interval(1, is_hub=True) > interval(10, is_hub=True) > interval(100, is_hub=True)


class Fixed:
    def __init__(self, seconds):
        self.seconds = seconds

    def interval(self, page):
        return self.seconds


@pytest.mark.parametrize(("wanted", "given"), [(-1, 5), (0, 5), (20, 20), (math.inf, 60), (math.nan, 60)])
def test_any_policy_is_held_within_the_bounds(wanted, given):
    revisits = IntervalCalculator(policy=Fixed(wanted), min_interval=5, max_interval=60, budget=1)
    assert revisits.after_visit(URL, PageHistory(), PatternChanges(), CrawlHistory(), None) == given


class Replay:
    """Visits each page exactly when it is due, so that only the plan decides how much is spent."""

    def __init__(self, rates, **options):
        self.rates, self.rng = rates, random.Random(1)
        self.revisits = IntervalCalculator(
            **{"policy": ChkPolicy(), "min_interval": 1, "max_interval": 5000, **options}
        )
        self.pages, self.pattern, self.crawl = [PageHistory() for _ in rates], PatternChanges(), CrawlHistory()
        self.line = sorted((self.visit(page, None), page, 0.0) for page in range(len(rates)))

    def visit(self, page, recheck):
        return self.revisits.after_visit(URL, self.pages[page], self.pattern, self.crawl, recheck)

    def run(self, until, *, first_fetch_every=None):
        visits = Counter()
        while self.line[0][0] < until:
            now, page, last = heapq.heappop(self.line)
            changed = has_changed(self.rng, self.rates[page], now - last)
            seconds = self.visit(page, Recheck(elapsed=now - last, changed=changed, new_links=False))
            heapq.heappush(self.line, (now + seconds, page, now))
            visits[page] += 1
            if first_fetch_every and visits.total() % first_fetch_every == 0:
                self.crawl.count_visit(first=True)
        return visits


@pytest.mark.parametrize("bounds", [{}, {"min_interval": 70}, {"max_interval": 130}])
def test_the_planned_visits_add_up_to_the_budget(bounds):
    replay = Replay([0.01] * 20 + [0.0005] * 80, budget=1, **bounds)
    replay.run(5000)
    visits = replay.run(10_000)
    assert visits.total() == pytest.approx(5000, rel=0.05)
    assert mean(visits[page] for page in range(20)) > 1.2 * mean(visits[page] for page in range(20, 100))


def test_first_fetches_are_paid_from_the_budget():
    replay = Replay([0.001] * 100, budget=1)
    replay.run(5000, first_fetch_every=3)
    assert replay.run(10_000, first_fetch_every=3).total() == pytest.approx(0.75 * 5000, rel=0.05)


def test_pages_that_differ_at_every_check_do_not_eat_the_budget():
    replay = Replay([100.0] * 10 + [0.002] * 90, budget=1)
    replay.run(10_000)
    visits = replay.run(20_000)
    assert sum(visits[page] for page in range(10)) < 0.3 * visits.total()


def test_a_dropped_page_leaves_the_sum_of_frequencies():
    replay = Replay([0.01, 0.001, 0.0], budget=1)
    replay.run(500)
    replay.crawl.set_frequency(replay.pages[0], 0)
    assert replay.crawl.frequencies == pytest.approx(sum(page.frequency for page in replay.pages[1:]))


def test_a_hub_is_promoted_by_a_new_link_and_demoted_by_a_long_silence():
    replay = Replay([0.0], budget=1)
    (page,) = replay.pages
    replay.visit(0, Recheck(elapsed=10, changed=True, new_links=False))
    assert not page.is_hub
    for _ in range(20):
        replay.visit(0, Recheck(elapsed=10, changed=False, new_links=True))
    for _ in range(100):
        replay.visit(0, Recheck(elapsed=0.01, changed=False, new_links=False))
    assert page.is_hub
    for _ in range(20):
        replay.visit(0, Recheck(elapsed=10, changed=True, new_links=False))
    assert not page.is_hub
