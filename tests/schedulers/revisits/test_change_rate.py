"""Estimating how often a page changes."""

import math
import random
from statistics import mean

import pytest

from silkline.schedulers.revisits.change_rate import ChangeCounts, ChangeRate, PatternChanges


def new_rate(pattern=None, crawl=None):
    return ChangeRate(ChangeCounts(), pattern or PatternChanges(), crawl or ChangeCounts(), prior_rate=0.01)


def has_changed(rng, rate, elapsed):
    return rng.random() < -math.expm1(-rate * elapsed)


def watch(estimate, rate, checks, rng, usual_gap=10):
    """The estimate after each of some unevenly spaced checks."""
    estimates = []
    for _ in range(checks):
        elapsed = usual_gap * rng.uniform(0.1, 1.9)
        estimate.record(elapsed, changed=has_changed(rng, rate, elapsed))
        estimates.append(estimate.of_page)
    return estimates


def pattern_of(rates, rng):
    pattern, crawl = PatternChanges(), ChangeCounts()
    pages = [(new_rate(pattern, crawl), rate) for rate in rates]
    for _ in range(100):
        for estimate, rate in pages:
            watch(estimate, rate, 1, rng)
    return pattern, crawl


@pytest.mark.parametrize("rate", [0.005, 0.05, 0.3])
def test_the_rate_is_found_even_where_most_checks_hide_several_changes(rate):
    estimates = watch(new_rate(), rate, 10_000, random.Random(1))
    assert math.exp(mean(map(math.log, estimates[1000:]))) == pytest.approx(rate, rel=0.25)


def test_the_estimate_follows_a_rate_that_drifts():
    estimate, rng = new_rate(), random.Random(1)
    assert watch(estimate, 0.001, 1000, rng)[-1] < 0.004
    assert watch(estimate, 0.1, 50, rng)[-1] > 0.04
    assert watch(estimate, 0.0, 100, rng)[-1] < 0.005


def test_a_new_page_has_its_patterns_rate_and_a_new_pattern_the_crawls():
    pattern, crawl = pattern_of([0.05] * 50, random.Random(1))
    assert new_rate(pattern, crawl).of_page == pytest.approx(0.05, rel=0.1)
    assert new_rate(None, crawl).of_page == pytest.approx(0.05, rel=0.1)


def test_a_pattern_is_trusted_as_far_as_its_pages_are_alike():
    alike, _ = pattern_of([0.002] * 200, random.Random(1))
    mixed, _ = pattern_of([0.05] * 20 + [0.0] * 180, random.Random(1))
    assert mixed.homogeneity < 0.5
    assert alike.homogeneity > 3


def test_a_fast_changing_page_is_detected_in_a_static_pattern():
    rng = random.Random(1)
    assert watch(new_rate(*pattern_of([0.002] * 200, rng)), 0.1, 50, rng)[-1] > 0.04


@pytest.mark.parametrize("changed", [True, False])
@pytest.mark.parametrize("elapsed", [-5, 0, 1e-6, 1e9])
def test_odd_intervals_leave_a_usable_rate(elapsed, changed):
    estimate = new_rate()
    for _ in range(3000):
        estimate.record(elapsed, changed=changed)
    assert 0 < estimate.of_page < math.inf
