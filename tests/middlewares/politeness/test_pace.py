"""A site's delays, and its slowdown under load."""

import pytest

from silkline.model.sites import Pace, Wait


def test_each_connection_has_its_own_delay():
    pace = Pace()
    pace.start_delay(ended=10, delay=2)
    pace.start_delay(ended=11, delay=2)
    assert [pace.wait(11.5, spare).until for spare in (1, 2)] == [13, 12]
    assert pace.wait(11.5, spare=3) is None
    assert pace.wait(13, spare=1) is None


def test_retry_after_holds_every_connection():
    assert Pace(held_until=50).wait(10, spare=4) == Wait(50, "the site sent Retry-After")


def test_overload_doubles_the_slowdown_up_to_a_cap():
    pace, steps = Pace(), []
    for _ in range(8):
        pace.overloaded(pace.slowdown)
        steps.append(pace.slowdown)
    assert steps == [0.25, 0.5, 1, 2, 4, 8, 10, 10]


def test_requests_that_fail_together_count_once():
    pace = Pace(slowdown=1)
    for _ in range(4):
        pace.overloaded(1)
    assert pace.slowdown == 2


def test_recovery_is_slow_but_complete():
    pace = Pace(slowdown=0.25)
    for _ in range(10):
        pace.answered(0.1)
    assert 0.15 < pace.slowdown < 0.25
    for _ in range(150):
        pace.answered(0.1)
    assert pace.slowdown == 0


@pytest.mark.parametrize(
    ("latencies", "slows"),
    [
        ([0.1] * 20 + [2.0] * 8, True),
        ([0.1] * 20 + [20.0], False),  # one slow page
        ([0.005] * 20 + [0.1] * 8, False),  # twenty times slower, but nobody would notice
        ([3.0] * 30, False),  # slow by nature
    ],
)
def test_latency_slows_a_site_only_when_it_has_noticeably_risen(latencies, slows):
    pace = Pace()
    for latency in latencies:
        pace.answered(latency)
    assert (pace.slowdown > 0) is slows
