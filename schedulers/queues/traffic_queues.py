"""Holds one site's waiting links and checks in a queue for each traffic type, and picks the next to lease."""

from collections import deque
from collections.abc import Callable
from random import Random
from typing import NamedTuple

from silkline.model.checks import Check
from silkline.model.links import Link, State, Traffic
from silkline.model.sites import Site
from silkline.recording import Batch
from silkline.schedulers.queues.levels import protected_start
from silkline.schedulers.queues.traffic_mix import BoundsByTraffic, TrafficMix
from silkline.stores.store import Transaction

_CHECKS = (Traffic.FRESHNESS_CHK, Traffic.COVERAGE_CHK, Traffic.UPDATE_CHK)
_UPCOMING_CHECKS_PER_BATCH = 16
_UNCHECKED_STATES = (State.QUEUED, State.FETCHING, State.REJECTED)


class QueueEntry(NamedTuple):
    """A link to fetch, with its check if this is a revisit."""

    traffic: Traffic
    link: Link
    check: Check | None = None


class TrafficQueues:
    """One site's queues for one transaction. Only the head of each queue is loaded."""

    def __init__(self, transaction: Transaction, site: Site, bounds: BoundsByTraffic) -> None:
        self._transaction = transaction
        self._site = site
        self._bounds = bounds
        self._mix = TrafficMix(*map(dict, site.mix))
        self._queues: dict[Traffic, deque[QueueEntry]] = {traffic: deque() for traffic in Traffic}
        self._not_loaded = dict.fromkeys(Traffic, 0)  # entries that wait in the store behind each queue
        self.has_locked_links = False
        self.next_check = site.check_at  # when the earliest check that is not loaded is due

    def add_links(self, count: int, random: Random | None) -> None:
        """Load the site's best and fresh links. With `random`, low levels get their protected share."""
        site, best = self._site, self._transaction.links.best(self._site.key, count)
        if random and best and best[0].priority >= 0:
            best = [*(self._maybe_lower_level(link, random) for link in best), *best]
        fresh = self._transaction.links.fresh(site.key, count) if site.has_fresh else []
        site.has_fresh = bool(fresh)
        for link in dict.fromkeys([*fresh, *best]):
            traffic = Traffic.FRESHNESS_GET if link.fresh else Traffic.COVERAGE_GET
            self._queues[traffic].append(QueueEntry(traffic, link))
        if self._queues[Traffic.COVERAGE_GET]:
            self._not_loaded[Traffic.COVERAGE_GET] = max(site.counts[State.QUEUED] - 2 * count, 0)

    def add_checks(self, count: int, due_by: float) -> None:
        """Load up to `count` checks of each traffic type that are due by `due_by`."""
        transaction, site = self._transaction, self._site
        if site.check_at is None or site.check_at > due_by:
            return
        wanted = (traffic for traffic in _CHECKS if self._bounds[traffic].maximum)
        checks = [check for traffic in wanted for check in transaction.checks.next_on_site(site.key, traffic, count)]
        due = [check for check in checks if (check.due_at or 0) <= due_by]
        links = transaction.links.by_id(check.link_id for check in due) if due else {}
        dropped = []
        for check in due:
            if (link := links[check.link_id]).depth is None or link.state in _UNCHECKED_STATES:
                dropped.append(check.link_id)  # until it is fetched again, or the crawl file is edited
            else:
                self._queues[check.traffic].append(QueueEntry(check.traffic, link, check))
        transaction.checks.set_due(dropped, None)
        self.next_check = min((check.due_at or 0 for check in checks if (check.due_at or 0) > due_by), default=None)
        self.next_check = site.check_at if dropped else self.next_check
        site.check_at = site.check_at if due else self.next_check

    def keep(self, wanted: Callable[[Link], bool]) -> bool:
        """Filter the entries; return True if none was removed."""
        before = sum(map(len, self._queues.values()))
        self._queues = {traffic: deque(c for c in queue if wanted(c.link)) for traffic, queue in self._queues.items()}
        return before == sum(map(len, self._queues.values()))

    def peek_claimed(self) -> QueueEntry | None:
        """Return the next entry of the traffic type whose turn it is, without removing it.

        Links that another worker has locked are passed over.
        """
        while traffic := self._mix.pick(self._backlogs(), self._bounds):
            entry = self._queues[traffic][0]
            if entry.check or self._transaction.links.claim(entry.link):
                return entry
            self._queues[traffic].popleft()
            self.has_locked_links = True
        return None

    def serve(self, entry: QueueEntry) -> None:
        """Remove the entry that `peek_claimed` returned, and charge its traffic type for the request."""
        self._mix.charge(entry.traffic, self._backlogs(), self._bounds)
        self._queues[entry.traffic].popleft()
        self._site.mix = [dict(self._mix.credits), self._mix.yields]

    def _maybe_lower_level(self, link: Link, random: Random) -> Link:
        start = protected_start(random)
        return next(iter(self._transaction.links.best(self._site.key, 1, start) if start else []), link)

    def _backlogs(self) -> dict[Traffic, int]:
        return {traffic: len(queue) + self._not_loaded[traffic] for traffic, queue in self._queues.items() if queue}


def bring_check_forward(transaction: Transaction, min_interval: float, bounds: BoundsByTraffic) -> Site | None:
    """Make the crawl's next check due now, on a site that has nothing else to wait for. Return that site."""
    now = transaction.now
    for check in transaction.checks.upcoming(now, _UPCOMING_CHECKS_PER_BATCH):
        if check.visited_at > now - min_interval or check.failures or not bounds[check.traffic].maximum:
            continue
        transaction.sites.open_if_free([check.site])
        site = transaction.sites.get(check.site)
        if site is None or site.blocked_by or (site.waits_for and not site.waits_only_for_check):
            continue
        # Another worker may have taken it before the site was locked.
        if transaction.checks.by_id([check.link_id]).get(check.link_id) == check:
            transaction.checks.set_due([check.link_id], now)
            site.expect_check(now)
            return site
    return None


def record_failed_checks(transaction: Transaction, batch: Batch) -> None:
    """Count each inconclusive check as a request of its traffic type that yielded nothing."""
    for fetch in batch.inconclusive:
        if fetch.outcome.state is not State.QUEUED:
            _record_yield(transaction.sites[fetch.lease.site], fetch.lease.traffic, 0.0)


def record_traffic_yields(transaction: Transaction, batch: Batch) -> None:
    """Count each request under its traffic type, and update that type's yield, which affects its share."""
    for result in batch.results_to_learn_from():
        value = result.value if result.is_first else float(bool(result.change or result.new_links))
        _record_yield(transaction.sites[result.link.url.site], result.traffic, value)


def _record_yield(site: Site, traffic: Traffic, value: float) -> None:
    mix = TrafficMix(*map(dict, site.mix))
    mix.record(traffic, value)
    site.mix, site.requests = [mix.credits, mix.yields], site.requests | {traffic: site.requests.get(traffic, 0) + 1}
