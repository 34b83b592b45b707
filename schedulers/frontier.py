"""A worker's blocking operations on the link store."""

import time
from collections.abc import Callable, Sequence, Set
from math import inf
from typing import NamedTuple

from silkline.fetching.shutdown import FinishReason
from silkline.model.fetches import Fetch, Lease, NoPage
from silkline.model.sites import Wait
from silkline.model.urls import Url, site_name
from silkline.recording import Batch, Step, update_sites
from silkline.schedulers.cluster import liveness
from silkline.schedulers.cluster.heartbeat import HEARTBEAT_SECONDS, Heartbeat
from silkline.schedulers.cluster.ownership import Ownership
from silkline.schedulers.progress_samples import ProgressSampler
from silkline.schedulers.queues.leasing import LeaseBatch, Leaser
from silkline.schedulers.queues.site_access import SiteAccess
from silkline.schedulers.upkeep import Upkeep
from silkline.stores.crawl_row import ConfigDigests
from silkline.stores.lease_table import WorkerRow
from silkline.stores.site_rows import SiteFilter
from silkline.stores.store import Store, Transaction

HORIZON_SECONDS = 60.0
"""A run ends when nothing is due within this many seconds."""

_SITES_PER_BATCH = 32
_STRAYS_SECONDS = 10.0  # how often a busy worker checks for stray leases; an idle one does so at each heartbeat
_MIN_POLL_SECONDS, _MAX_POLL_SECONDS = 0.01, 0.2  # other workers' commits do not wake this one


class Pause(NamedTuple):
    """How long until something can be leased, and why."""

    seconds: float
    reason: str


class Turn(NamedTuple):
    """The result of one `Frontier.lease`: the new leases, and what the worker should do next."""

    leases: list[Lease]
    pause: Pause | None = None  # None when nothing is waiting for this worker
    sleep: float = HEARTBEAT_SECONDS  # until the next turn, unless a fetch ends sooner
    finish_reason: FinishReason | None = None  # of the run, for every worker


class Frontier:
    """Joins a crawl, updates the sites of ended fetches, and leases links. All methods block, in one thread."""

    def __init__(
        self,
        store: Store,
        ownership: Ownership,
        heartbeat: Heartbeat,
        upkeep: Upkeep,
        access: SiteAccess,
        leaser: Leaser,
        site_steps: Sequence[Step],
    ) -> None:
        self.me = ownership.me
        self._store = store
        self._ownership = ownership
        self._heartbeat = heartbeat
        self._upkeep = upkeep
        self._access = access
        self._leaser = leaser
        self._site_steps = site_steps
        self._known_workers: Sequence[WorkerRow] = ()
        self._poll_seconds = _MIN_POLL_SECONDS
        self._strays_due_at = 0.0

    @property
    def watches(self) -> bool:
        return self._leaser.run.watches

    @property
    def run_began_at(self) -> float:
        return self._leaser.run.began_at

    @property
    def works_alone(self) -> bool:
        return self._ownership.is_alone and not self._ownership.other_crawls

    def join(self, digests: ConfigDigests, prepare: Callable[[Transaction, bool], None]) -> float:
        """Register this worker, and return the seconds for which the run has been going.

        `prepare` runs first, in the same transaction. It is told whether no other worker is alive.
        """

        def may_settle() -> bool:
            with self._store.read() as transaction:
                is_refused = transaction.crawl.config_digests().search_index not in (None, digests.search_index)
                is_attended = any(liveness.is_alive(each, transaction.now) for each in transaction.leases.workers())
                return bool(transaction.unsettled.count(1)) and not (is_refused or is_attended)

        def join() -> float:
            with self._store.write(exclusive=True) as transaction:
                if is_alone := not liveness.remove_dead_workers(transaction):
                    transaction.sites.apply_all_deltas()
                prepare(transaction, is_alone)
                self._leaser.run = run = transaction.crawl.run()
                now = transaction.now + transaction.elapsed  # an edit can take minutes to apply
                transaction.leases.save_heartbeat(self.me._replace(heartbeat_at=now))
                return transaction.now - run.began_at

        while self._store.with_retries(self._store.database.end_stalled_transactions):
            time.sleep(HEARTBEAT_SECONDS)
        if self._store.with_retries(may_settle):  # first, so that an edit applies to what a killed run has left too
            self._upkeep.load_models()
            self._upkeep.settle_all()
        age = self._store.with_retries(join)
        self._store.database.keep_temp_files_in_memory()
        self._heartbeat.config_digests = digests
        self._store.with_retries(self._heartbeat.beat)
        self._upkeep.load_models()
        return age

    def lease(self, ended: Sequence[Fetch], room: int, held: Set[int], reserved: Set[str] = frozenset()) -> Turn:
        """Update the sites of the `ended` fetches, then lease up to `room` links, but none on the `reserved` sites.

        `held` has the tokens of all this worker's leases. A fetch whose site is locked keeps `is_site_updated` False.
        """

        def lease() -> Turn:
            if self._store.outage:
                self._strays_due_at = 0.0
            if room > 0:
                self._heartbeat.beat_if_overdue()
            self._follow_heartbeat(held)
            pending = [fetch for fetch in ended if not fetch.is_site_updated]
            return self._lease(pending, LeaseBatch(0 if backlog else room, idle=not held, reserved=reserved))

        backlog = self._upkeep.backlog
        turn = self._store.with_retries(lease)
        if not all(fetch.is_site_updated for fetch in ended):
            return turn._replace(sleep=_MIN_POLL_SECONDS)
        return turn._replace(pause=Pause(HEARTBEAT_SECONDS, backlog)) if backlog and room > 0 else turn

    def lease_direct(self, urls: Sequence[Url], room: int) -> list[Lease | Pause | NoPage]:
        """Return, for each URL of a direct download, a lease, how long to wait for one, or a refusal.

        At most `room` get leases.
        """

        def lease() -> list[Lease | Pause | NoPage]:
            with self._store.write() as transaction:
                answers = self._access.lease_direct(transaction, urls, room)
            return [Pause(a.until - transaction.now, a.reason) if isinstance(a, Wait) else a for a in answers]

        return self._store.with_retries(lease)

    def leave(self) -> None:
        """Unregister this worker, and requeue its remaining leases."""

        def leave() -> None:
            with self._store.write() as transaction:
                liveness.remove_worker(transaction, self.me.id, died=False)
                if not transaction.leases.workers():
                    transaction.sites.apply_all_deltas()
                transaction.sites.save()
                ProgressSampler(self._store).take(transaction, leaving=True)

        self._store.with_retries(leave)

    def _lease(self, ended: Sequence[Fetch], batch: LeaseBatch) -> Turn:
        if not ended and batch.room <= 0:
            return Turn([])
        pause: Pause | None = None
        with self._store.write(pipelined=True) as transaction:
            ended, valid = self._open_sites(transaction, ended, batch)
            update_sites(self._site_steps, transaction, Batch([each for each in ended if each.lease.token in valid]))
            if batch.room > 0:
                self._leaser.fill(transaction, batch)
            if batch.halt:
                pause = Pause(batch.halt.until - transaction.now, batch.halt.reason)
            elif not batch.is_closed:
                pause = self._next_pause(transaction, self._ownership.site_filter(transaction.now))
        for fetch in ended:
            fetch.is_site_updated = True
        if batch.at_page_limit or batch.harvest_has_fallen:
            reason = FinishReason.PAGE_LIMIT if batch.at_page_limit else FinishReason.HARVEST_LIMIT
            return Turn([], finish_reason=reason)
        may_be_over = batch.idle and batch.room > 0 and not (batch.leases or self.watches)
        if may_be_over and (pause is None or pause.seconds > HORIZON_SECONDS):
            is_over, last_pause = self._is_over(pause if batch.halt else None)
            if is_over:
                return Turn([], last_pause, finish_reason=FinishReason.FINISHED)
        spare_in = batch.spare_at - transaction.now - transaction.elapsed
        return Turn(batch.leases, pause, min(self._sleep_seconds(pause, batch, fetched=bool(ended)), spare_in))

    def _open_sites(
        self, transaction: Transaction, ended: Sequence[Fetch], batch: LeaseBatch
    ) -> tuple[list[Fetch], set[int]]:
        """Open the free sites among those of `ended` and those that are ready.

        Return the fetches whose sites were free, and the tokens of those whose leases this worker still had.
        """
        # With other workers, take few sites, since each one is locked.
        count = _SITES_PER_BATCH if self._ownership.is_alone else min(batch.room + 2, _SITES_PER_BATCH)
        locked = transaction.sites.lock_for_leasing(
            {key for fetch in ended for key in (fetch.lease.site, fetch.lease.queue_site)},
            count if batch.room > 0 else 0,
            self._ownership.site_filter(transaction.now),
            all_deltas=batch.idle,
        )
        ended = [fetch for fetch in ended if {fetch.lease.site, fetch.lease.queue_site} <= locked]
        # First, so that the sites are read with these connections free.
        valid = transaction.leases.release_connections([fetch.lease.token for fetch in ended], transaction.now)
        transaction.leases.remove([fetch.lease.token for fetch in ended if not fetch.keeps_lease])
        transaction.sites.load(locked)
        return ended, valid

    def _follow_heartbeat(self, held: Set[int]) -> None:
        """After each heartbeat, recompute this worker's share, and reclaim stray leases if that is due."""
        if (workers := self._heartbeat.alive) is self._known_workers:
            return
        if not held or time.monotonic() >= self._strays_due_at:
            self._reclaim_strays(held)
        self._ownership.update(workers)
        self._known_workers = workers

    def _reclaim_strays(self, held: Set[int]) -> None:
        """Take back the leases that nobody knows of. A commit can succeed just as its connection breaks."""
        with self._store.write(pipelined=True) as transaction:
            leases = transaction.leases.held_by_or_orphaned(self.me.id)
            strays = [lease for lease, is_orphaned in leases if is_orphaned or lease.token not in held]
            liveness.reclaim_leases(transaction, strays, died=False)
        self._strays_due_at = time.monotonic() + _STRAYS_SECONDS

    def _next_pause(self, transaction: Transaction, only: SiteFilter | None) -> Pause | None:
        next_due = transaction.links.next_due()
        self._leaser.expect_due_link(next_due[1].until if next_due else inf)
        if not (waits := [each for each in (transaction.sites.next_wait(only), next_due) if each]):
            return None
        site, wait = min(waits, key=lambda each: each[1].until)
        return Pause(wait.until - transaction.now, f"{site_name(site)}: {wait.reason}")

    def _is_over(self, halt: Pause | None) -> tuple[bool, Pause | None]:
        """Return whether the run is over, and the next pause.

        Both are read from one snapshot, so that work passing from one worker to another is not missed.
        """
        with self._store.read() as transaction:
            pause = halt or self._next_pause(transaction, None)
            has_work = transaction.leases.count() or transaction.unsettled.count(1) or transaction.sites.has_deltas()
            return not has_work and (pause is None or pause.seconds > HORIZON_SECONDS), pause

    def _sleep_seconds(self, pause: Pause | None, batch: LeaseBatch, *, fetched: bool) -> float:
        seconds = min(pause.seconds, HEARTBEAT_SECONDS) if pause else HEARTBEAT_SECONDS
        if batch.is_closed and not batch.halt:  # the next fetch to end wakes the worker
            return HEARTBEAT_SECONDS
        if self.works_alone and (seconds > 0 or self._store.database.embedded):
            return seconds
        self._poll_seconds = (
            _MIN_POLL_SECONDS if fetched or batch.leases else min(1.5 * self._poll_seconds, _MAX_POLL_SECONDS)
        )
        if seconds > 0 or batch.leases or batch.moved_on:
            return min(seconds, self._poll_seconds)
        # The sites that are ready are locked, or wait for other workers.
        return min(self._poll_seconds, 3 * _MIN_POLL_SECONDS)
