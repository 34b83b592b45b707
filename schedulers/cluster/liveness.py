"""Detects which workers are alive, and reclaims the leases of those that are not."""

import os
import secrets
import socket
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from silkline.model.fetches import SILENT_SECONDS
from silkline.model.links import Link, State
from silkline.stores import transitions
from silkline.stores.lease_table import HeldLease, WorkerRow
from silkline.stores.store import Transaction

_MAX_LOST_LEASES = 5


def this_worker(crawl: int, capacity: int) -> WorkerRow:
    """Return a row that describes this process, with a new random id."""
    return WorkerRow(secrets.randbits(63), crawl, _machine(), os.getpid(), psutil.Process().create_time(), capacity)


def host_name(worker: WorkerRow) -> str:
    return worker.machine.partition(" ")[0]


def is_alive(worker: WorkerRow, now: float, *, ignore_heartbeat: bool = False) -> bool:
    """Decide whether a worker is alive, by its heartbeat and, on this machine, by its process."""
    if now - worker.heartbeat_at > SILENT_SECONDS and not ignore_heartbeat:
        return False
    if worker.machine != _machine():
        return True
    try:
        process = psutil.Process(worker.pid)
        # Process ids are reused, so the start time must match as well.
        return process.status() != psutil.STATUS_ZOMBIE and abs(process.create_time() - worker.process_start) < 2
    except psutil.AccessDenied:
        return True
    except psutil.NoSuchProcess:
        return False


def remove_dead_workers(transaction: Transaction, *, ignore_heartbeat: bool = False) -> list[WorkerRow]:
    """Remove the crawl's dead workers and reclaim their leases. Return the workers that remain."""
    alive = []
    for worker in transaction.leases.workers():
        if is_alive(worker, transaction.now, ignore_heartbeat=ignore_heartbeat):
            alive.append(worker)
        else:
            remove_worker(transaction, worker.id, died=True)
    return alive


def remove_worker(transaction: Transaction, worker: int, *, died: bool) -> None:
    """Remove a worker and reclaim its leases. With `died`, each counts as a lost lease of its link."""
    transaction.leases.remove_worker(worker)  # first, so that concurrent removals wait for each other
    reclaim_leases(transaction, transaction.leases.held_by(worker), died=died)


def reclaim_leases(transaction: Transaction, held: list[HeldLease], *, died: bool) -> None:
    """Release leases and requeue their links. Fail a link whose worker has died too many times."""
    if not held:
        return
    released = transaction.leases.release(lease.token for lease in held)
    held = [lease for lease in held if lease.token in released]
    transaction.sites.open(lease.site for lease in held)
    for lease in held:
        site = transaction.sites[lease.site]
        if lease.released_at is None:
            site.start_delay(transaction.now, lease.delay)  # when the response ended is unknown
        site.ready_at = transaction.now
    for link in transaction.links.lock(lease.link_id for lease in held if lease.link_id).values():
        if link.state is not State.FETCHING:
            _reclaim_check(transaction, link, died=died)
        elif died and link.lost + 1 >= _MAX_LOST_LEASES:
            reason = f"its worker died {link.lost + 1} times while fetching it, lastly with nothing else to do"
            transaction.links.apply([transitions.fail(link, reason)])
        else:
            transaction.links.apply([transitions.requeue(link) | transitions.update(link, lost=link.lost + died)])


def _reclaim_check(transaction: Transaction, link: Link, *, died: bool) -> None:
    """Make a check due again. A page that keeps killing its worker is not checked until the crawl file is edited."""
    transaction.links.apply([transitions.update(link, lost=link.lost + died)])
    if link.lost + died < _MAX_LOST_LEASES:
        transaction.checks.set_due([link.id], 0.0)
        transaction.sites[link.url.site].expect_check(0.0)


@cache
def _machine() -> str:
    """Identify this process's pid namespace. Cloned machines share a host name, and containers share a boot id."""
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{socket.gethostname()} {boot} {Path('/proc/self/ns/pid').readlink()}"
    return socket.gethostname()
