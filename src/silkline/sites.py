"""A site, as one crawl knows it."""

from dataclasses import dataclass

from silkline.links import ReasonCode, State
from silkline.pace import Pace, Wait
from silkline.pages import harvest_rate

_RECENT_PAGES = 20
_LEAST_SNUB = 0.1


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
    wary: bool  # some pattern of it is a trap, or gives junk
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

    def rest(self, ended: float, delay: float) -> None:
        """A site that gives mostly junk is asked about half as often, which leaves its turns to others."""
        snub = self.junk_share * max(delay, _LEAST_SNUB) if self.gives_junk else 0.0
        self.pace.rest(ended, delay + snub)
        self.delay = delay

    def adopt(self, delay: float) -> None:
        """A delay that was edited holds for the rests that have already begun."""
        if self.delay is not None and self.delay != delay:
            self.pace.resting = [until + delay - self.delay for until in self.pace.resting]
            self.delay = delay

    def look_again(self, wait: Wait | None) -> None:
        self.ready_at, self.waits_for, self.wait_code = wait or (None, None, None)
