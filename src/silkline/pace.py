"""How fast one site may be asked."""

from dataclasses import dataclass, field
from typing import NamedTuple

from silkline.links import ReasonCode

_FIRST_SLOWDOWN = 0.25
_MOST_SLOWDOWN = 10.0
_HALVING_ANSWERS, _HALVING_SECONDS = 25, 20  # good answers wear a slowdown off by their number and by their time
_NOTICEABLE = 0.5  # seconds of extra latency that a visitor would notice


class Wait(NamedTuple):
    until: float
    reason: str
    code: ReasonCode | None = None


@dataclass(slots=True)
class Pace:
    """A site's clock, and what its answers have shown of its capacity. Times are the store's."""

    resting: list[float] = field(default_factory=list)  # when each resting connection is free again
    held_until: float = 0.0  # by Retry-After
    slowdown: float = 0.0  # seconds added to every rest
    usual_latency: float | None = None
    recent_latency: float | None = None
    turn: float = 0.0  # the turn last served, on the clock by which crawls share the site

    def strained(self, slowdown_then: float) -> None:
        """The site said that it is overloaded, or did not answer in time.

        It doubles the slowdown under which the request began, so requests that fail together count once.
        """
        self.slowdown = min(max(self.slowdown, 2 * slowdown_then, _FIRST_SLOWDOWN), _MOST_SLOWDOWN)

    def answered(self, latency: float) -> None:
        usual = latency if self.usual_latency is None else self.usual_latency
        recent = latency if self.recent_latency is None else self.recent_latency
        # One slow page moves the recent figure by a bounded step; only a run of them slows the crawl.
        recent += 0.3 * (min(latency, 2 * recent + _NOTICEABLE) - recent)
        self.usual_latency, self.recent_latency = usual + 0.02 * (recent - usual), recent
        halvings = 1 / _HALVING_ANSWERS + self.slowdown / _HALVING_SECONDS
        eased = self.slowdown * 0.5**halvings if self.slowdown > 0.01 else 0.0
        struggling = recent > 2 * usual and recent - usual > _NOTICEABLE
        self.slowdown = min(max(eased, recent - usual), _MOST_SLOWDOWN) if struggling else eased

    def rest(self, ended: float, delay: float) -> None:
        """Rest the connection whose response ended at `ended`."""
        self.resting = [until for until in self.resting if until > ended]
        if delay or self.slowdown:
            self.resting.append(ended + delay + self.slowdown)

    def wait(self, now: float, spare: int) -> Wait | None:
        """What keeps a request from starting now, when `spare` connections (one or more) are not in use."""
        resting = sorted(until for until in self.resting if until > now)
        free_at = resting[-spare] if len(resting) >= spare else now
        if self.held_until > free_at:
            return Wait(self.held_until, "the site sent Retry-After")
        if free_at > now:
            return Wait(free_at, "the site seems overloaded" if self.slowdown >= 1 else "the delay between requests")
        return None
