"""Divides one site's requests among the five traffic types."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import log
from typing import NamedTuple

from silkline.model.links import Traffic

LONG_BACKLOG = 100
"""A backlog of more links than this weighs no more, so callers need not count further."""

# Freshness weighs most because it is urgent. Its backlog is small, so it seldom uses its whole share.
_WEIGHTS = {
    Traffic.FRESHNESS_GET: 6.0,
    Traffic.FRESHNESS_CHK: 4.0,
    Traffic.COVERAGE_GET: 3.0,
    Traffic.UPDATE_CHK: 2.0,
    Traffic.COVERAGE_CHK: 1.0,
}
_INITIAL_YIELD, _YIELD_STEP = 0.5, 0.05
_BASE_YIELD = 0.25  # added to the yield: a type that is never tried could never recover


class ShareBounds(NamedTuple):
    """The bounds on a traffic type's share while it has work waiting. With `maximum` at 0 it is never picked."""

    minimum: float = 0.02
    maximum: float = 1.0


Backlogs = Mapping[Traffic, int]
BoundsByTraffic = Mapping[Traffic, ShareBounds]
_DEFAULT_BOUNDS = ShareBounds()


@dataclass(slots=True)
class TrafficMix:
    """Picks a site's next traffic type by smooth weighted round robin. Both fields are stored as JSON.

    With each request, every type that has work earns its share and the one that was served pays 1. An idle type earns
    nothing, so it cannot save up for a burst.
    """

    credits: dict[str, float] = field(default_factory=dict)
    yields: dict[str, float] = field(default_factory=dict)

    def pick(self, waiting: Backlogs, bounds: BoundsByTraffic) -> Traffic | None:
        """Return the type whose turn it is. This changes no state, since the request may still have to wait."""
        shares = self.shares(waiting, bounds)
        return max(shares, key=lambda traffic: self.credits.get(traffic, 0.0) + shares[traffic], default=None)

    def charge(self, served: Traffic, waiting: Backlogs, bounds: BoundsByTraffic) -> None:
        """Count a request for the type that `pick` returned for the same `waiting`."""
        shares = self.shares(waiting, bounds)
        if served in shares:
            for traffic, share in shares.items():
                self.credits[traffic] = self.credits.get(traffic, 0.0) + share - (traffic == served)

    def record(self, traffic: Traffic, value: float) -> None:
        """Update a type's mean yield with a value from 0 (nothing) to 1 (a good new page, a change or a new link)."""
        recent = self.yields.get(traffic, _INITIAL_YIELD)
        self.yields[traffic] = recent + _YIELD_STEP * (min(max(value, 0.0), 1.0) - recent)

    def shares(self, waiting: Backlogs, bounds: BoundsByTraffic) -> dict[Traffic, float]:
        """Return the share of each type that has work. The shares add up to 1, even if that breaks the bounds."""
        weights = {
            traffic: self._weight(traffic, waiting[traffic])
            for traffic in _WEIGHTS
            if waiting.get(traffic, 0) > 0 and bounds.get(traffic, _DEFAULT_BOUNDS).maximum > 0
        }
        shares = _within_bounds(weights, bounds)
        total = sum(shares.values())
        return {traffic: shares[traffic] / total for traffic in weights}

    def _weight(self, traffic: Traffic, backlog: int) -> float:
        pressure = 1 + log(min(backlog, LONG_BACKLOG), LONG_BACKLOG)
        return _WEIGHTS[traffic] * pressure * (_BASE_YIELD + self.yields.get(traffic, _INITIAL_YIELD))


def _within_bounds(weights: Mapping[Traffic, float], bounds: BoundsByTraffic) -> dict[Traffic, float]:
    """Split 1 by weight. Types that would break a bound are held at it, and the rest is split again."""
    held: dict[Traffic, float] = {}
    while free := {traffic: weight for traffic, weight in weights.items() if traffic not in held}:
        scale = (1 - sum(held.values())) / sum(free.values())
        bounded, excess = {}, {}
        for traffic, weight in free.items():
            minimum, maximum = bounds.get(traffic, _DEFAULT_BOUNDS)
            bounded[traffic] = min(max(weight * scale, minimum), maximum)
            excess[traffic] = bounded[traffic] - weight * scale
        # Fix only the side with the larger total violation: only that is sure to persist after the next split.
        side = sum(excess.values())
        if side == 0:
            return held | bounded
        held |= {
            traffic: bounded[traffic] for traffic in free if (excess[traffic] > 0) == (side > 0) and excess[traffic]
        }
    return held
