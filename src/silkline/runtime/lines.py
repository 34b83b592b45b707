"""What waits on one site, in a line for each traffic type, and whose turn it is."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from silkline.checks import Check
from silkline.links import Link, State, Traffic
from silkline.scoring.traffic import ShareBounds, TrafficMix
from silkline.stores.sites import Site
from silkline.stores.store import Transaction

_CHECKS = (Traffic.FRESHNESS_CHK, Traffic.COVERAGE_CHK, Traffic.UPDATE_CHK)
_NOT_TO_CHECK = (State.QUEUED, State.FETCHING, State.REJECTED)


class Candidate(NamedTuple):
    traffic: Traffic
    link: Link
    check: Check | None = None


class Lines:
    """It holds only the head of each line."""

    def __init__(self, transaction: Transaction, site: Site, bounds: ShareBounds) -> None:
        self._transaction = transaction
        self._site = site
        self._bounds = bounds
        self._mix = TrafficMix(*map(dict, site.mix))
        self._lines: dict[Traffic, deque[Candidate]] = {traffic: deque() for traffic in Traffic}
        self._beyond = dict.fromkeys(Traffic, 0)  # how many more wait behind each line
        self.next_check = site.check_at  # of those that are not in a line

    def add_links(self, best: list[Link], count: int) -> None:
        site = self._site
        fresh = self._transaction.links.fresh(site.key, count) if site.has_fresh else []
        site.has_fresh = bool(fresh)
        for link in dict.fromkeys([*fresh, *best]):
            traffic = Traffic.FRESHNESS_GET if link.fresh else Traffic.COVERAGE_GET
            self._lines[traffic].append(Candidate(traffic, link))
        if self._lines[Traffic.COVERAGE_GET]:
            self._beyond[Traffic.COVERAGE_GET] = max(site.counts[State.QUEUED] - len(best) - len(fresh), 0)

    def add_checks(self, count: int, due_by: float) -> None:
        transaction, site = self._transaction, self._site
        if site.check_at is None or site.check_at > due_by:
            return
        wanted = (traffic for traffic in _CHECKS if traffic not in self._bounds or self._bounds[traffic].most)
        checks = [check for traffic in wanted for check in transaction.checks.next_on(site.key, traffic, count)]
        due = [check for check in checks if (check.due_at or 0) <= due_by]
        links = transaction.links.by_id(check.link_id for check in due) if due else {}
        dropped = []
        for check in due:
            if (link := links[check.link_id]).depth is None or link.state in _NOT_TO_CHECK:
                dropped.append(check.link_id)  # until it is fetched again, or the crawl file is edited
            else:
                self._lines[check.traffic].append(Candidate(check.traffic, link, check))
        transaction.checks.set_due(dropped, None)
        self.next_check = min((check.due_at or 0 for check in checks if (check.due_at or 0) > due_by), default=None)
        self.next_check = site.check_at if dropped else self.next_check
        site.check_at = site.check_at if due else self.next_check

    def keep(self, wanted: Callable[[Link], bool]) -> bool:
        """Gives whether that was all of them."""
        before = sum(map(len, self._lines.values()))
        self._lines = {traffic: deque(c for c in line if wanted(c.link)) for traffic, line in self._lines.items()}
        return before == sum(map(len, self._lines.values()))

    def first(self) -> Candidate | None:
        traffic = self._mix.pick(self._waiting(), self._bounds)
        return self._lines[traffic][0] if traffic else None

    def serve(self, candidate: Candidate) -> None:
        self._mix.charge(candidate.traffic, self._waiting(), self._bounds)
        self._lines[candidate.traffic].popleft()
        self._site.mix = [dict(self._mix.credits), self._mix.yields]

    def _waiting(self) -> dict[Traffic, int]:
        return {traffic: len(line) + self._beyond[traffic] for traffic, line in self._lines.items() if line}


def note_yield(site: Site, traffic: Traffic, worth: float) -> None:
    """Count a request, and let what it gave move its type's share."""
    mix = TrafficMix(*map(dict, site.mix))
    mix.record(traffic, worth)
    site.mix, site.requests = [mix.credits, mix.yields], site.requests | {traffic: site.requests.get(traffic, 0) + 1}
