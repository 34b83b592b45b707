"""How stale the stored copies are under each revisit policy, replaying recorded changes on a simulated clock.

    python -m benchmarks.revisits ota-contrib.jsonl.xz [more.jsonl.xz ...]

Each row of a file is a page: its `path`, and as Unix times `created`, `changes` and `deleted`. Its folder serves as its
URL pattern. The pages that exist all through the period start fresh, with nothing known about them, and every policy
makes the same number of visits, in one round a day.

Staleness is given against round-robin's, in two ways: as the stale copies after each round, and as all the time that
copies were stale. The second includes the hours from a change to the next round, which no policy can save.
"""

import argparse
import heapq
import random
from bisect import bisect
from collections import defaultdict
from datetime import UTC, datetime
from math import ceil, inf, sqrt
from pathlib import Path
from typing import NamedTuple, Protocol

from benchmarks.data_sets import rows_in
from silkline.schedulers.revisits.change_rate import PatternChanges
from silkline.schedulers.revisits.intervals import CrawlHistory, IntervalCalculator, PageHistory, Recheck
from silkline.schedulers.revisits.revisit_policy import ChkPolicy

DAY = 86400.0
SHORTEST, LONGEST = DAY, 180 * DAY


class Trace(NamedTuple):
    path: str
    changes: list[float]  # seconds from the start, ending with infinity


class Staleness(NamedTuple):
    after_rounds: float
    all_the_time: float


class Schedule(Protocol):
    def take(self, count: int, now: float) -> list[int]: ...

    def visited(self, page: int, now: float, elapsed: float, changed: bool) -> None: ...


class EarliestFirst:
    """Spends the whole budget on the earliest times, whether or not they are due."""

    def __init__(self, first_times: list[float]) -> None:
        self.line = sorted((time, page) for page, time in enumerate(first_times))

    def take(self, count: int, now: float) -> list[int]:
        return [heapq.heappop(self.line)[1] for _ in range(count)]


class RoundRobin(EarliestFirst):
    def __init__(self, traces: list[Trace], period: float) -> None:
        super().__init__([0.0] * len(traces))

    def visited(self, page: int, now: float, elapsed: float, changed: bool) -> None:
        heapq.heappush(self.line, (now, page))


class NutchStyle(EarliestFirst):
    """The interval is multiplied by 0.8 after a change, and by 1.4 after none."""

    def __init__(self, traces: list[Trace], period: float) -> None:
        self.intervals = [period] * len(traces)
        super().__init__(self.intervals)

    def visited(self, page: int, now: float, elapsed: float, changed: bool) -> None:
        self.intervals[page] = min(max(self.intervals[page] * (0.8 if changed else 1.4), SHORTEST), LONGEST)
        heapq.heappush(self.line, (now + self.intervals[page], page))


class AgeBySqrtRate:
    """Scores every page in every round, which a database could not afford."""

    def __init__(self, traces: list[Trace], period: float) -> None:
        self.visited_at, self.changes = [0.0] * len(traces), [0] * len(traces)

    def take(self, count: int, now: float) -> list[int]:
        scores = [
            (now - at) * sqrt((changes + 0.5) / (at + 30 * DAY))
            for at, changes in zip(self.visited_at, self.changes, strict=True)
        ]
        return heapq.nlargest(count, range(len(scores)), key=scores.__getitem__)

    def visited(self, page: int, now: float, elapsed: float, changed: bool) -> None:
        self.visited_at[page] = now
        self.changes[page] += changed


class Silkline(EarliestFirst):
    def __init__(self, traces: list[Trace], period: float) -> None:
        self.revisits = IntervalCalculator(
            policy=ChkPolicy(), min_interval=SHORTEST, max_interval=LONGEST, budget=len(traces) / period
        )
        patterns: dict[str, PatternChanges] = defaultdict(PatternChanges)
        crawl = CrawlHistory()
        self.pages = [(path, PageHistory(), patterns[path.rpartition("/")[0]], crawl) for path, _ in traces]
        super().__init__([self.revisits.after_visit(*page, None) for page in self.pages])

    def visited(self, page: int, now: float, elapsed: float, changed: bool) -> None:
        recheck = Recheck(elapsed=elapsed, changed=changed, new_links=False)
        heapq.heappush(self.line, (now + self.revisits.after_visit(*self.pages[page], recheck), page))


SCHEDULES = {"Nutch-style": NutchStyle, "age x sqrt(rate)": AgeBySqrtRate, "silkline": Silkline}


def replay(traces: list[Trace], schedule: Schedule, period: float, days: int) -> Staleness:
    """The shares of copies that were stale."""
    visited_at, unseen = [0.0] * len(traces), [trace.changes[0] for trace in traces]
    stale_spells, visits, end = [], 0, days * DAY
    for now in (day * DAY for day in range(1, days)):
        count = int(now / period * len(traces)) - visits
        visits += count
        for page in schedule.take(count, now):
            if changed := unseen[page] <= now:
                stale_spells.append((unseen[page], now))
                unseen[page] = traces[page].changes[bisect(traces[page].changes, now)]
            schedule.visited(page, now, now - visited_at[page], changed)
            visited_at[page] = now
    stale_spells += [(since, end) for since in unseen if since < end]
    return Staleness(
        after_rounds=sum(until - ceil(since / DAY) * DAY for since, until in stale_spells) / end / len(traces),
        all_the_time=sum(until - since for since, until in stale_spells) / end / len(traces),
    )


def read_traces(path: Path, start: float, end: float, seed: int) -> list[Trace]:
    traces = [
        Trace(row["path"], [*sorted(at - start for at in row["changes"] if start < at < end), inf])
        for row in rows_in(path)
        if row["created"] <= start and (row["deleted"] or inf) >= end
    ]
    random.Random(seed).shuffle(traces)  # neighbours change together, which would make round-robin a matter of luck
    return traces


def report(name: str, traces: list[Trace], period_days: int, days: int) -> None:
    period = period_days * DAY
    base = replay(traces, RoundRobin(traces, period), period, days)
    print(f"{name}: {len(traces)} pages, one visit a page every {period_days} days")
    print(f"{'':18}{'after rounds':>14}{'all the time':>14}")
    print(f"{'round-robin':18}{base.after_rounds:14.2%}{base.all_the_time:14.2%}")
    for label, schedule in SCHEDULES.items():
        stale = replay(traces, schedule(traces, period), period, days)
        print(f"{label:18}" + "".join(f"{own / other:13.3f}x" for own, other in zip(stale, base, strict=True)))
    print()


def midnight(date: str) -> float:
    return datetime.fromisoformat(date).replace(tzinfo=UTC).timestamp()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="change traces, as *.jsonl.xz")
    parser.add_argument("--start", type=midnight, default="2023-09-01", help="default: %(default)s")
    parser.add_argument("--end", type=midnight, default="2026-09-01", help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=1, help="for the order of the pages")
    options = parser.parse_args()
    for path in options.files:
        traces = read_traces(path, options.start, options.end, options.seed)
        for period_days in (7, 30):
            report(path.name, traces, period_days, days=int((options.end - options.start) / DAY))


if __name__ == "__main__":
    main()
