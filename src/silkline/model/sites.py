"""A site, as one crawl knows it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from silkline.model.links import ReasonCode, State
from silkline.model.pages import harvest_rate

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

    free_at: list[float] = field(default_factory=list)  # when each resting connection is free again
    held_until: float = 0.0  # by Retry-After
    slowdown: float = 0.0  # seconds added to every rest
    usual_latency: float | None = None
    recent_latency: float | None = None
    turn: float = 0.0  # the turn last served, on the clock by which crawls share the site

    def overloaded(self, slowdown_then: float) -> None:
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

    def start_delay(self, ended: float, delay: float) -> None:
        """Rest the connection whose response ended at `ended`."""
        self.free_at = [until for until in self.free_at if until > ended]
        if delay or self.slowdown:
            self.free_at.append(ended + delay + self.slowdown)

    def wait(self, now: float, spare: int) -> Wait | None:
        """What keeps a request from starting now, when `spare` connections (one or more) are not in use."""
        busy_until = sorted(until for until in self.free_at if until > now)
        free_at = busy_until[-spare] if len(busy_until) >= spare else now
        if self.held_until > free_at:
            return Wait(self.held_until, "the site sent Retry-After")
        if free_at > now:
            return Wait(free_at, "the site seems overloaded" if self.slowdown >= 1 else "the delay between requests")
        return None


_RECENT_PAGES = 20
_MIN_JUNK_PENALTY = 0.1


@dataclass(slots=True)
class Site:
    key: str
    pace: Pace
    busy: int  # leases that are out, over all crawls
    counts: dict[State, int]
    ready_at: float | None
    waits_for: str | None
    wait_code: str | None  # the ReasonCode of `waits_for`
    handed_to: int | None
    next_turn: float  # this crawl's, on the clock `pace.turn`
    seeded: bool
    delay: float | None  # that its last rest was based on
    failures: int  # links in a row that got no answer, or "unavailable"
    paused_until: float
    last_success: float | None
    last_new_page: float | None
    problem: str | None
    has_traps: bool  # some pattern of it is a trap, or gives junk
    junk_share: float  # of its recent pages
    check_at: float | None  # no check is due before it
    harvested: int  # pages on topic; without a topic, new and good ones
    has_fresh: bool  # links that a hub has given may be waiting
    mix: list[dict[str, float]]  # it and the next are replaced, never changed in place
    requests: dict[str, int]  # by traffic type
    media: int  # stored files, which have no part in the harvest rate
    challenges: int  # since its last real page
    blocked_by: str | None  # why it is paused until the operator resumes it

    @property
    def gives_junk(self) -> bool:
        return self.junk_share > 0.5

    @property
    def waits_only_for_check(self) -> bool:
        return self.wait_code == ReasonCode.NEXT_CHECK

    @property
    def harvest_rate(self) -> float | None:
        return harvest_rate(self.harvested, self.counts[State.STORED] - self.media)

    def move(self, old: State | None, new: State, count: int = 1) -> None:
        if old:
            self.counts[old] -= count
        self.counts[new] += count

    def wake(self, now: float) -> None:
        """A link became ready. A site that is already waiting keeps its place and its reason."""
        if self.ready_at is None or self.waits_only_for_check:
            self.ready_at, self.waits_for, self.wait_code = min(now, self.ready_at or now), None, None

    def resume(self, now: float) -> None:
        self.challenges, self.failures, self.paused_until, self.blocked_by, self.problem = 0, 0, 0.0, None, None
        self.ready_at, self.waits_for, self.wait_code = now, None, None

    def expect_check(self, due_at: float) -> None:
        self.check_at = due_at if self.check_at is None else min(self.check_at, due_at)

    def count_page(self, *, is_junk: bool) -> None:
        self.junk_share += (is_junk - self.junk_share) / _RECENT_PAGES

    def start_delay(self, ended: float, delay: float) -> None:
        """A site that gives mostly junk is asked about half as often, which leaves its turns to others."""
        junk_penalty = self.junk_share * max(delay, _MIN_JUNK_PENALTY) if self.gives_junk else 0.0
        self.pace.start_delay(ended, delay + junk_penalty)
        self.delay = delay

    def adopt(self, delay: float) -> None:
        """A delay that was edited holds for the rests that have already begun."""
        if self.delay is not None and self.delay != delay:
            self.pace.free_at = [until + delay - self.delay for until in self.pace.free_at]
            self.delay = delay

    def look_again(self, wait: Wait | None) -> None:
        self.ready_at, self.waits_for, self.wait_code = wait or (None, None, None)
