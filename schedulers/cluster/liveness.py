"""Knowing which workers are alive, and taking leases back from those that are not."""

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

_MOST_LOST_LEASES = 5


def this_worker(crawl: int, capacity: int) -> WorkerRow:
    return WorkerRow(secrets.randbits(63), crawl, _machine(), os.getpid(), psutil.Process().create_time(), capacity)


def host_name(worker: WorkerRow) -> str:
    return worker.machine.partition(" ")[0]


def is_alive(worker: WorkerRow, now: float, *, excuse_silence: bool = False) -> bool:
    if now - worker.heartbeat_at > SILENT_SECONDS and not excuse_silence:
        return False
    if worker.machine != _machine():
        return True
    try:
        process = psutil.Process(worker.pid)
        # A process id can be given out again, so the start time must fit as well.
        return process.status() != psutil.STATUS_ZOMBIE and abs(process.create_time() - worker.process_start) < 2
    except psutil.AccessDenied:
        return True
    except psutil.NoSuchProcess:
        return False


def remove_dead_workers(transaction: Transaction, *, excuse_silence: bool = False) -> list[WorkerRow]:
    """Gives the workers that remain."""
    living = []
    for worker in transaction.leases.workers():
        if is_alive(worker, transaction.now, excuse_silence=excuse_silence):
            living.append(worker)
        else:
            remove_worker(transaction, worker.id, died=True)
    return living


def remove_worker(transaction: Transaction, worker: int, *, died: bool) -> None:
    transaction.leases.remove_worker(worker)  # first, so that of two who remove it at once, one waits for the other
    take_back(transaction, transaction.leases.held_by(worker), died=died)


def take_back(transaction: Transaction, held: list[HeldLease], *, died: bool) -> None:
    """Put the links of these leases back in their queues."""
    if not held:
        return
    standing = transaction.leases.release(lease.token for lease in held)
    held = [lease for lease in held if lease.token in standing]
    transaction.sites.open(lease.site for lease in held)
    for lease in held:
        site = transaction.sites[lease.site]
        site.start_delay(transaction.now, lease.delay)  # nobody knows when its response ended
        site.ready_at = transaction.now
    for link in transaction.links.by_id(lease.link_id for lease in held if lease.link_id).values():
        if link.state is not State.FETCHING:
            _take_back_check(transaction, link, died=died)
        elif died and link.lost + 1 >= _MOST_LOST_LEASES:
            reason = f"its worker died {link.lost + 1} times while fetching it, lastly with nothing else to do"
            transaction.links.apply([transitions.fail(link, reason)])
        else:
            transaction.links.apply([transitions.requeue(link) | transitions.update(link, lost=link.lost + died)])


def _take_back_check(transaction: Transaction, link: Link, *, died: bool) -> None:
    """A page that keeps killing its worker is checked no more, until the crawl file is edited."""
    transaction.links.apply([transitions.update(link, lost=link.lost + died)])
    if link.lost + died < _MOST_LOST_LEASES:
        transaction.checks.set_due([link.id], 0.0)
        transaction.sites[link.url.site].expect_check(0.0)


@cache
def _machine() -> str:
    """Where process ids mean the same. Cloned machines share a host name, and containers a boot."""
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{socket.gethostname()} {boot} {Path('/proc/self/ns/pid').readlink()}"
    return socket.gethostname()
