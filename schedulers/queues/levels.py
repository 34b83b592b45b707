"""From a link's weight to its place in a site's queue.

A priority is a level followed by a random number, and the lowest goes first. So one index serves both the best
link and the protected share: each is the first link at or after some priority.
"""

from bisect import bisect_left
from random import Random

PROTECTED_SHARE = 0.03

# Closer together at both ends: a rare topic is decided among small weights, and a common one among large ones.
_LEAST_WEIGHTS = (0.015, 0.04, 0.1, 0.2, 0.35, 0.5, 0.65, 0.78, 0.87, 0.93, 0.97)
LEVELS = len(_LEAST_WEIGHTS) + 1
_LEVEL_SPAN = 2**20


def level_for(weight: float) -> int:
    """0 is the highest level."""
    return len(_LEAST_WEIGHTS) - bisect_left(_LEAST_WEIGHTS, weight)


def level_of(priority: int) -> int:
    return min(max(priority // _LEVEL_SPAN, 0), LEVELS - 1)


def priority_for(weight: float, random: Random, current: int | None = None) -> int:
    """A link that stays on its level keeps its `current` priority, so that its row need not be written."""
    level = level_for(weight)
    if current is not None and current // _LEVEL_SPAN == level:
        return current
    return level * _LEVEL_SPAN + int(random.random() * _LEVEL_SPAN)


def start_within(level: int, random: Random) -> int:
    return level * _LEVEL_SPAN + random.randrange(_LEVEL_SPAN)


def protected_start(random: Random, share: float = PROTECTED_SHARE) -> int | None:
    """For one lease in 1/`share`, the priority to start looking from. If no link is that low, take the best."""
    return random.randrange(1, LEVELS) * _LEVEL_SPAN if random.random() < share else None
