"""Hands each site to the machine that is nearest to it, by measured connect time."""

from silkline.model.fetches import Download
from silkline.model.links import State
from silkline.model.sites import Site
from silkline.recording import Batch
from silkline.schedulers.cluster.ownership import Ownership
from silkline.stores.store import Transaction

_MIN_STORED_PAGES = 10  # a smaller site is finished before trying other machines pays off
_MIN_GAIN_SECONDS, _MAX_TIME_RATIO = 0.02, 0.7  # both must hold, so that jitter moves nothing
_UNREACHABLE_SECONDS = 60.0  # the connect time recorded for a download with no response


def hand_off_sites(ownership: Ownership, transaction: Transaction, batch: Batch) -> None:
    """Record each download's connect time, and hand its site to the nearest machine."""
    for lease in (fetch.lease for fetch in batch.fetches if ownership.hands_off):
        if lease.download:
            _choose_worker(transaction, transaction.sites[lease.site], lease.download, ownership)


def _choose_worker(transaction: Transaction, site: Site, download: Download, ownership: Ownership) -> None:
    """Record a download's connect time, and choose the site's worker. Each machine is tried once."""
    by_machine: dict[str, int] = {}
    for worker in ownership.ranking(site.key):
        by_machine.setdefault(ownership.workers[worker].machine, worker)
    measured = _UNREACHABLE_SECONDS if download.status is None else download.connect_time
    if len(by_machine) < 2 or (measured is None and site.counts[State.STORED] % _MIN_STORED_PAGES):
        return
    times, here = transaction.proximities.of(site.key), ownership.me.machine
    if measured is not None:
        times[here] = (times.get(here, measured) + measured) / 2
        transaction.proximities.save(site.key, here, times[here])
    if site.counts[State.STORED] < _MIN_STORED_PAGES:
        return
    home = next(iter(by_machine))
    chosen = next((machine for machine in by_machine if machine not in times), None)
    if chosen is None:
        nearest = min(by_machine, key=times.__getitem__)
        is_nearer = times[nearest] < min(times[home] - _MIN_GAIN_SECONDS, times[home] * _MAX_TIME_RATIO)
        chosen = nearest if is_nearer else home
    site.handed_to = None if chosen == home else by_machine[chosen]
