"""Priority levels."""

from collections import Counter
from random import Random

from silkline.schedulers.queues.levels import LEVELS, level_for, level_of, priority_for, protected_start


def test_higher_levels_go_first_in_random_order_within_each():
    random = Random(1)
    high, low = ([priority_for(weight, random) for _ in range(50)] for weight in (0.9, 0.3))
    assert max(high) < min(low)
    assert high != sorted(high)
    assert {level_of(priority) for priority in high} == {level_for(0.9)}
    assert (level_for(1), level_for(0)) == (0, LEVELS - 1)
    assert priority_for(0.901, random, high[0]) == high[0] != priority_for(0.3, random, high[0])


def test_every_low_level_keeps_a_small_share():
    random = Random(1)
    starts = Counter(level_of(protected_start(random) or 0) for _ in range(10_000))
    assert set(starts) == set(range(LEVELS))
    assert 9600 < starts[0] < 9800
