"""Records a crawl's totals as it runs, so that the dashboard can chart periods when it was not running."""

import time

from silkline.stores.sample_log import ProgressSample
from silkline.stores.store import Store, Transaction

_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
# A run is sampled more often at first, so that a short one still has enough points to chart.
_MIN_INTERVAL_SECONDS, _USUAL_INTERVAL_SECONDS = 0.25, 2.0
_SITES_PER_INTERVAL_SECOND = 2000  # summing takes longer with more sites, so it is done less often


class ProgressSampler:
    """Writes samples of a crawl's totals at intervals."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._interval = 0.0
        self._due_at = 0.0

    def take_if_due(self) -> None:
        if time.monotonic() >= self._due_at:
            with self._store.write(pipelined=True) as transaction:
                self.take(transaction)
            self._due_at = time.monotonic() + self._interval

    def take(self, transaction: Transaction, *, leaving: bool = False) -> None:
        """Write a sample, unless another worker has just done so. With `leaving`, always write one."""
        now, run, last = transaction.now, transaction.crawl.run(), transaction.samples.last()
        same_run = last and last.run_began_at == run.began_at and not leaving
        if last and same_run and now - last.at < 0.9 * self._interval:  # another worker has just taken one
            return
        sums = transaction.reports.crawl_totals()
        states = {state.value: count for state, count in sums.states.items()}
        traffic = {traffic.value: count for traffic, count in sums.traffic.items()}
        sample = ProgressSample(
            now, run.began_at, sum(traffic.values()), sums.harvest_rate, states, traffic, run.harvest_rate
        )
        transaction.samples.add(sample, retention := _retention_seconds(now, last.at if last and same_run else None))
        if retention >= _DAY:
            transaction.samples.delete_expired(now)
        self._interval = max(
            min((now - run.began_at) / 20, _USUAL_INTERVAL_SECONDS),
            _MIN_INTERVAL_SECONDS,
            sums.sites / _SITES_PER_INTERVAL_SECOND,
        )


def _retention_seconds(now: float, previous: float | None) -> float:
    """Return the seconds to keep a sample.

    A run's first and last samples and the first of each hour are kept longest, and then the first of each minute.
    """
    if previous is None or now // _HOUR != previous // _HOUR:
        return 30 * _DAY
    return _DAY if now // _MINUTE != previous // _MINUTE else 15 * _MINUTE
