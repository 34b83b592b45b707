"""Converts a link's weight to its priority in a site's queue.

A priority is a level followed by a random number, and the lowest goes first. A small protected share of leases goes to
lower levels, so that links which the scorer underrates are still tried. One index serves both the best link and the
protected share: each is the first link at or after some priority.
"""

from bisect import bisect_left
from random import Random

PROTECTED_SHARE = 0.03

# Closer together at both ends: a rare topic is decided among small weights, and a common one among large ones.
_LEVEL_THRESHOLDS = (0.015, 0.04, 0.1, 0.2, 0.35, 0.5, 0.65, 0.78, 0.87, 0.93, 0.97)
LEVELS = len(_LEVEL_THRESHOLDS) + 1
_LEVEL_SPAN = 2**20


def level_for(weight: float) -> int:
    """Return the level for a weight from 0 to 1. Level 0 is the highest."""
    return len(_LEVEL_THRESHOLDS) - bisect_left(_LEVEL_THRESHOLDS, weight)


def level_of(priority: int) -> int:
    return min(max(priority // _LEVEL_SPAN, 0), LEVELS - 1)


def priority_for(weight: float, random: Random, current: int | None = None) -> int:
    """Return a random priority on the weight's level.

    A link that stays on its level keeps its `current` priority, so that its row need not be written.
    """
    level = level_for(weight)
    if current is not None and current // _LEVEL_SPAN == level:
        return current
    return level * _LEVEL_SPAN + int(random.random() * _LEVEL_SPAN)


def start_within(level: int, random: Random) -> int:
    """Return a random priority on `level`."""
    return level * _LEVEL_SPAN + random.randrange(_LEVEL_SPAN)


def protected_start(random: Random, share: float = PROTECTED_SHARE) -> int | None:
    """Return the first priority of a random lower level with probability `share`, and otherwise None.

    The caller leases the first link from that priority on or, if there is none, the best link.
    """
    return random.randrange(1, LEVELS) * _LEVEL_SPAN if random.random() < share else None
