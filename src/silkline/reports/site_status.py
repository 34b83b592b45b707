"""Sites, workers and traps as records, for `silkline status`, `Crawl.status` and the dashboard."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from silkline.model.links import State, Traffic
from silkline.model.pages import iso_time
from silkline.model.sites import Site
from silkline.model.url_patterns import PatternStats
from silkline.model.urls import site_name
from silkline.rules.units import format_duration
from silkline.schedulers.cluster.liveness import host_name, is_alive
from silkline.stores.lease_table import WorkerRow
from silkline.stores.store import Transaction


def status_records(transaction: Transaction, *, only_workers: bool) -> Iterable[dict[str, Any]]:
    """Return the records of `status --json`: one for each site, or for each worker."""
    return worker_records(transaction) if only_workers else site_records(transaction, transaction.sites.in_use())


def site_records(transaction: Transaction, sites: Iterable[Site]) -> Iterator[dict[str, Any]]:
    """Yield each site's status record, with its traps and the count of pages that the search server refused."""
    refused = transaction.outbox.refused_by_site()
    traps = defaultdict(list)
    for trap, held in transaction.pattern_stats.traps():
        traps[trap.key.site].append(trap_record(trap, held))
    for site in sites:
        yield site_record(transaction, site) | {"refused": refused.get(site.key, 0), "traps": traps.get(site.key, [])}


def worker_records(transaction: Transaction) -> list[dict[str, Any]]:
    """Return a record for each live worker."""
    now = transaction.now
    return [_worker_record(worker, now) for worker in transaction.leases.workers() if is_alive(worker, now)]


def waiting(transaction: Transaction, site: Site) -> str | None:
    """Return what a site's queued links are waiting for, or None if they are not waiting."""
    if not site.counts[State.QUEUED]:
        return None
    if site.blocked_by:
        return "`silkline resume`"
    if site.ready_at is None or site.waits_only_for_check:
        return "another try at links that failed"
    if site.ready_at > transaction.now and site.waits_for:
        return f"{site.waits_for}, for {format_duration(site.ready_at - transaction.now)} more"
    return None


def trap_record(trap: PatternStats, held: int) -> dict[str, Any]:
    """Return a trap's status record. `held` is the number of links that it holds back."""
    return {
        "pattern": trap.key.pattern,
        "parameter": trap.key.parameter or None,
        "exempt": trap.key.as_regex,
        "barren": trap.streak,
        "held": held,
        "next_try": trap.retry_at and iso_time(trap.retry_at),
    }


def site_record(transaction: Transaction, site: Site) -> dict[str, Any]:
    return {
        "site": site_name(site.key),
        **{state.value: count for state, count in site.counts.items()},
        "last_success": site.last_success and iso_time(site.last_success),
        "last_new_page": site.last_new_page and iso_time(site.last_new_page),
        "problem": site.problem,
        "paused": site.blocked_by is not None,
        "waiting_for": waiting(transaction, site),
        "slowdown": round(site.pace.slowdown, 3),
        "harvest_rate": site.harvest_rate,
        "traffic": {traffic: site.requests.get(traffic, 0) for traffic in Traffic},
        "next_check": None if site.check_at is None else iso_time(max(site.check_at, transaction.now)),
        "junk_share": round(site.junk_share, 2),
    }


def _worker_record(worker: WorkerRow, now: float) -> dict[str, Any]:
    counts = {"load": worker.load, "capacity": worker.capacity, "fetches": worker.fetches}
    silent_for = round(max(now - worker.heartbeat_at, 0), 1)
    return {"worker": f"{host_name(worker)}:{worker.pid}", "pid": worker.pid, **counts, "silent_for": silent_for}
