"""How the five traffic types share one site's requests."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import log
from typing import NamedTuple

from silkline.model.links import Traffic

LONG_BACKLOG = 100
"""Links. A longer backlog weighs no more, so nobody needs to count further."""

# Freshness weighs most because it is urgent, and it has little waiting, so it seldom uses its share.
_WEIGHTS = {
    Traffic.FRESHNESS_GET: 6.0,
    Traffic.FRESHNESS_CHK: 4.0,
    Traffic.COVERAGE_GET: 3.0,
    Traffic.UPDATE_CHK: 2.0,
    Traffic.COVERAGE_CHK: 1.0,
}
_FIRST_YIELD, _YIELD_STEP = 0.5, 0.05
_BARREN_WEIGHT = 0.25  # a type must go on being tried, or its yield could never recover


class Bounds(NamedTuple):
    """On a type's share while it has work waiting. With `most` at 0 it is never picked."""

    least: float = 0.02
    most: float = 1.0


Waiting = Mapping[Traffic, int]
ShareBounds = Mapping[Traffic, Bounds]
_USUAL_BOUNDS = Bounds()


@dataclass(slots=True)
class TrafficMix:
    """A site's turns, dealt as in smooth weighted round robin. Both fields are JSON as they stand.

    With each request, every type that has work earns its share and the one that was served pays 1.
    An idle type earns nothing, so it cannot save up for a burst.
    """

    credits: dict[str, float] = field(default_factory=dict)
    yields: dict[str, float] = field(default_factory=dict)

    def pick(self, waiting: Waiting, bounds: ShareBounds) -> Traffic | None:
        """The type whose turn it is. It changes nothing, since the request may yet have to wait."""
        shares = self.shares(waiting, bounds)
        return max(shares, key=lambda traffic: self.credits.get(traffic, 0.0) + shares[traffic], default=None)

    def charge(self, served: Traffic, waiting: Waiting, bounds: ShareBounds) -> None:
        """Count a request for the type that `pick` gave for the same `waiting`."""
        shares = self.shares(waiting, bounds)
        if served in shares:
            for traffic, share in shares.items():
                self.credits[traffic] = self.credits.get(traffic, 0.0) + share - (traffic == served)

    def record(self, traffic: Traffic, value: float) -> None:
        """Note what a fetch gave, from 0 (nothing) to 1 (a good new page, a change or a new link)."""
        recent = self.yields.get(traffic, _FIRST_YIELD)
        self.yields[traffic] = recent + _YIELD_STEP * (min(max(value, 0.0), 1.0) - recent)

    def shares(self, waiting: Waiting, bounds: ShareBounds) -> dict[Traffic, float]:
        """Of the types that have work. They add up to 1, even where the bounds have to give way for that."""
        weights = {
            traffic: self._weight(traffic, waiting[traffic])
            for traffic in _WEIGHTS
            if waiting.get(traffic, 0) > 0 and bounds.get(traffic, _USUAL_BOUNDS).most > 0
        }
        shares = _within_bounds(weights, bounds)
        total = sum(shares.values())
        return {traffic: shares[traffic] / total for traffic in weights}

    def _weight(self, traffic: Traffic, backlog: int) -> float:
        pressure = 1 + log(min(backlog, LONG_BACKLOG), LONG_BACKLOG)
        return _WEIGHTS[traffic] * pressure * (_BARREN_WEIGHT + self.yields.get(traffic, _FIRST_YIELD))


def _within_bounds(weights: Mapping[Traffic, float], bounds: ShareBounds) -> dict[Traffic, float]:
    """Split 1 by weight. Types that would break a bound are held at it, and the rest is split again."""
    held: dict[Traffic, float] = {}
    while free := {traffic: weight for traffic, weight in weights.items() if traffic not in held}:
        scale = (1 - sum(held.values())) / sum(free.values())
        bounded, excess = {}, {}
        for traffic, weight in free.items():
            least, most = bounds.get(traffic, _USUAL_BOUNDS)
            bounded[traffic] = min(max(weight * scale, least), most)
            excess[traffic] = bounded[traffic] - weight * scale
        # Only the side that is broken by more is sure to stay broken after the next split.
        side = sum(excess.values())
        if side == 0:
            return held | bounded
        held |= {
            traffic: bounded[traffic] for traffic in free if (excess[traffic] > 0) == (side > 0) and excess[traffic]
        }
    return held
