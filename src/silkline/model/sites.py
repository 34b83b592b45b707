"""A site's state within one crawl, and the pacing of requests to it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from silkline.model.links import ReasonCode, State
from silkline.model.pages import harvest_rate

_INITIAL_SLOWDOWN = 0.25
_MAX_SLOWDOWN = 10.0
# A slowdown decays with each good response. Its half-life is counted both in responses and in seconds.
_HALF_LIFE_RESPONSES, _HALF_LIFE_SECONDS = 25, 20
_NOTICEABLE_SECONDS = 0.5  # extra latency that a visitor would notice


class Wait(NamedTuple):
    """Why a site cannot be fetched from yet, and until when."""

    until: float
    reason: str
    code: ReasonCode | None = None


@dataclass(slots=True)
class Pace:
    """A site's request timing and adaptive slowdown, shared by all crawls. Times are on the store's clock."""

    free_at: list[float] = field(default_factory=list)  # when each connection's delay ends
    held_until: float = 0.0  # the end of a Retry-After wait
    slowdown: float = 0.0  # seconds added to every delay
    usual_latency: float | None = None  # a slow moving average, in seconds
    recent_latency: float | None = None  # a fast moving average, in seconds
    turn: float = 0.0  # virtual time of the last lease, for weighted fair sharing of the site among crawls

    def overloaded(self, slowdown_at_start: float) -> None:
        """Increase the slowdown after the site reported overload or timed out.

        It doubles the slowdown that applied when the request began, so requests that fail together count once.
        """
        self.slowdown = min(max(self.slowdown, 2 * slowdown_at_start, _INITIAL_SLOWDOWN), _MAX_SLOWDOWN)

    def answered(self, latency: float) -> None:
        """Update the latency averages after a good response, and decay or raise the slowdown to match."""
        usual = latency if self.usual_latency is None else self.usual_latency
        recent = latency if self.recent_latency is None else self.recent_latency
        # One slow page moves the recent average by a bounded step; only a series of them slows the crawl.
        recent += 0.3 * (min(latency, 2 * recent + _NOTICEABLE_SECONDS) - recent)
        self.usual_latency, self.recent_latency = usual + 0.02 * (recent - usual), recent
        halvings = 1 / _HALF_LIFE_RESPONSES + self.slowdown / _HALF_LIFE_SECONDS
        decayed = self.slowdown * 0.5**halvings if self.slowdown > 0.01 else 0.0
        struggling = recent > 2 * usual and recent - usual > _NOTICEABLE_SECONDS
        self.slowdown = min(max(decayed, recent - usual), _MAX_SLOWDOWN) if struggling else decayed

    def start_delay(self, ended: float, delay: float) -> None:
        """Start the delay of the connection whose response ended at `ended`."""
        self.free_at = [until for until in self.free_at if until > ended]
        if delay or self.slowdown:
            self.free_at.append(ended + delay + self.slowdown)

    def wait(self, now: float, spare: int) -> Wait | None:
        """Return the wait before a request may start, or None. `spare` counts unused connections (1 or more)."""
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
    """One crawl's state for a site: its link counts, schedule and health."""

    key: str  # see `site_key`
    pace: Pace = field(default_factory=Pace)
    busy: int = 0  # connections in use, over all crawls
    counts: dict[State, int] = field(default_factory=lambda: dict.fromkeys(State, 0))  # links in each state
    ready_at: float | None = None  # when the scheduler next considers the site; None if nothing is scheduled
    waits_for: str | None = None  # the reason for waiting until `ready_at`
    wait_code: str | None = None  # the ReasonCode of `waits_for`
    handed_to: int | None = None  # the worker that fetches the site in place of its owner
    next_turn: float = 0.0  # this crawl's next turn, in the virtual time of `pace.turn`
    seeded: bool = False  # the site has a seed
    delay: float | None = None  # the base delay applied after the last request
    failures: int = 0  # consecutive links that got no response, or an "unavailable" status
    paused_until: float = 0.0  # the end of the automatic pause of a site that seems to be down
    last_success: float | None = None  # time of the last successful fetch
    last_new_page: float | None = None  # time when a new page was last stored
    problem: str | None = None  # the latest site-wide failure, for status reports
    has_traps: bool = False  # one of its URL patterns is a trap, or yields mostly junk
    junk_share: float = 0.0  # a moving average over its recent pages
    check_at: float | None = None  # no check is due before this time
    harvested: int = 0  # on-topic pages; without a topic, pages with new content and no quality label
    has_fresh: bool = False  # links newly found on a hub may be queued
    # Replace these two, and never mutate them.
    mix: list[dict[str, float]] = field(default_factory=list)  # the credits and yields of its TrafficMix
    requests: dict[str, int] = field(default_factory=dict)  # counts by traffic type
    media: int = 0  # stored media files, which the harvest rate excludes
    challenges: int = 0  # bot challenges since its last real page
    blocked_by: str | None = None  # why the site is paused until the operator resumes it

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
        """Update the counts for links that changed state. `old` is None for new links."""
        if old:
            self.counts[old] -= count
        self.counts[new] += count

    def wake(self, now: float) -> None:
        """Schedule the site because a link became ready. A site that is already waiting keeps its time and reason."""
        if self.ready_at is None or self.waits_only_for_check:
            self.ready_at, self.waits_for, self.wait_code = min(now, self.ready_at or now), None, None

    def resume(self, now: float) -> None:
        """Clear any pause and failure counts, and make the site ready."""
        self.challenges, self.failures, self.paused_until, self.blocked_by, self.problem = 0, 0, 0.0, None, None
        self.ready_at, self.waits_for, self.wait_code = now, None, None

    def expect_check(self, due_at: float) -> None:
        """Bring `check_at` forward to `due_at`, if that is earlier."""
        self.check_at = due_at if self.check_at is None else min(self.check_at, due_at)

    def count_page(self, *, is_junk: bool) -> None:
        """Update `junk_share` with one more page."""
        self.junk_share += (is_junk - self.junk_share) / _RECENT_PAGES

    def start_delay(self, ended: float, delay: float) -> None:
        """Start a connection's delay.

        The delay of a site that yields mostly junk is up to doubled, which leaves more capacity for other sites.
        """
        junk_penalty = self.junk_share * max(delay, _MIN_JUNK_PENALTY) if self.gives_junk else 0.0
        self.pace.start_delay(ended, delay + junk_penalty)
        self.delay = delay

    def apply_delay_change(self, delay: float) -> None:
        """Apply a changed delay setting to the delays that are already running."""
        if self.delay is not None and self.delay != delay:
            self.pace.free_at = [until + delay - self.delay for until in self.pace.free_at]
            self.delay = delay

    def reschedule(self, wait: Wait | None) -> None:
        """Set when the scheduler next considers the site, and why. None leaves the site unscheduled."""
        self.ready_at, self.waits_for, self.wait_code = wait or (None, None, None)
