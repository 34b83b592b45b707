"""Noting a crawl's totals as it runs, so that the dashboard can chart what it did not watch."""

import time

from silkline.stores.sample_log import ProgressSample
from silkline.stores.store import Store, Transaction

_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
_CLOSEST, _USUAL = 0.25, 2.0  # seconds apart; a young run is sampled more often, so that a short one has a shape
_SITES_A_SECOND = 2000  # adding up takes longer with more sites, so it is done less often


class Sampler:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._apart = 0.0
        self._due_at = 0.0

    def take_if_due(self) -> None:
        if time.monotonic() >= self._due_at:
            with self._store.write() as transaction:
                self.take(transaction)
            self._due_at = time.monotonic() + self._apart

    def take(self, transaction: Transaction, *, leaving: bool = False) -> None:
        now, run, last = transaction.now, transaction.crawl.run(), transaction.samples.last()
        same_run = last and last.run_began_at == run.began_at and not leaving
        if last and same_run and now - last.at < 0.9 * self._apart:  # another worker has just taken one
            return
        sums = transaction.reports.crawl_totals()
        states = {state.value: count for state, count in sums.states.items()}
        traffic = {traffic.value: count for traffic, count in sums.traffic.items()}
        sample = ProgressSample(
            now, run.began_at, sum(traffic.values()), sums.harvest_rate, states, traffic, run.harvest_rate
        )
        transaction.samples.add(sample, kept_for := _kept_for(now, last.at if last and same_run else None))
        if kept_for >= _DAY:
            transaction.samples.delete_expired(now)
        self._apart = max(min((now - run.began_at) / 20, _USUAL), _CLOSEST, sums.sites / _SITES_A_SECOND)


def _kept_for(now: float, previous: float | None) -> float:
    """The ends of a run and the first sample of each hour last longest, and then the first of each minute."""
    if previous is None or now // _HOUR != previous // _HOUR:
        return 30 * _DAY
    return _DAY if now // _MINUTE != previous // _MINUTE else 15 * _MINUTE
