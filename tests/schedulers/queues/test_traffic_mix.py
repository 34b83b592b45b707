"""Sharing a site's requests between traffic types."""

import json
import random
from collections import Counter
from dataclasses import asdict

import pytest

from silkline.model.links import Traffic
from silkline.schedulers.queues.traffic_mix import LONG_BACKLOG, ShareBounds, TrafficMix

GET, UPDATE, HUB = Traffic.COVERAGE_GET, Traffic.UPDATE_CHK, Traffic.FRESHNESS_CHK
ALL_BUSY = dict.fromkeys(Traffic, 10)


def serve(mix, waiting, count, bounds=None):
    served = []
    for _ in range(count):
        served.append(mix.pick(waiting, bounds or {}))
        mix.charge(served[-1], waiting, bounds or {})
    return served


def test_turns_keep_close_to_the_shares_at_every_moment():
    mix = TrafficMix()
    shares, served = mix.shares(ALL_BUSY, {}), serve(mix, ALL_BUSY, 200)
    for count in range(1, 200):
        assert all(abs(served[:count].count(traffic) - count * shares[traffic]) < 1.5 for traffic in Traffic)


def test_nothing_is_picked_when_nothing_waits():
    assert TrafficMix().pick({}, {}) is None
    assert TrafficMix().pick({GET: 0}, {}) is None


def test_picking_changes_nothing():
    mix = TrafficMix()
    mix.pick(ALL_BUSY, {})
    assert mix == TrafficMix()


def test_an_idle_types_share_goes_to_the_others_even_past_their_bound():
    assert serve(TrafficMix(), {UPDATE: 1}, 5, {UPDATE: ShareBounds(maximum=0.1)}) == [UPDATE] * 5


def test_an_idle_type_accumulates_no_credit():
    mix = TrafficMix()
    serve(mix, {GET: 10}, 1000)
    assert GET in serve(mix, {GET: 10, HUB: 10}, 3)


def test_a_type_can_be_switched_off():
    assert TrafficMix().pick({UPDATE: 5}, {UPDATE: ShareBounds(0, 0)}) is None


def test_a_backlog_raises_a_share_up_to_a_point():
    few, many, flood = (TrafficMix().shares({GET: 10, UPDATE: n}, {})[UPDATE] for n in (1, LONG_BACKLOG, 10**9))
    assert few < many == flood


def test_a_share_follows_recent_yield():
    mix, shares = TrafficMix(), []
    for value in (1, 0, 1):
        for _ in range(100):
            mix.record(UPDATE, value)
        shares.append(mix.shares(ALL_BUSY, {})[UPDATE])
    assert shares[0] > 3 * shares[1] > 0
    assert shares[2] == pytest.approx(shares[0], rel=0.02)


def test_bounds_hold_whenever_they_can():
    rng = random.Random(1)
    for _ in range(2000):
        mix = TrafficMix(yields={traffic: rng.random() for traffic in Traffic})
        waiting = {traffic: rng.randint(1, 200) for traffic in rng.sample(list(Traffic), rng.randint(1, 5))}
        bounds = {traffic: ShareBounds(*sorted((rng.random() / 2, rng.random()))) for traffic in waiting}
        shares = mix.shares(waiting, bounds)
        assert sum(shares.values()) == pytest.approx(1)
        if sum(each.minimum for each in bounds.values()) <= 1 <= sum(each.maximum for each in bounds.values()):
            assert all(
                minimum - 1e-9 <= shares[traffic] <= maximum + 1e-9 for traffic, (minimum, maximum) in bounds.items()
            )


def test_a_fixed_share_is_served_exactly():
    assert Counter(serve(TrafficMix(), ALL_BUSY, 1000, {UPDATE: ShareBounds(0.5, 0.5)}))[UPDATE] == pytest.approx(
        500, abs=1
    )


def test_credits_stay_small_while_types_come_and_go():
    mix, rng = TrafficMix(), random.Random(1)
    for _ in range(5000):
        serve(mix, dict.fromkeys(rng.sample(list(Traffic), rng.randint(1, 5)), 10), 1)
        assert max(map(abs, mix.credits.values())) < 2


def test_the_mix_survives_a_round_trip_through_json():
    mix = TrafficMix()
    mix.record(GET, 1)
    serve(mix, ALL_BUSY, 7)
    restored = TrafficMix(**json.loads(json.dumps(asdict(mix))))
    assert serve(restored, ALL_BUSY, 50) == serve(mix, ALL_BUSY, 50)
