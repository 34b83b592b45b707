"""A worker's blocking operations on the link store."""

import time
from collections import Counter
from collections.abc import Callable, Sequence, Set
from typing import NamedTuple

from silkline.fetching.shutdown import FinishReason
from silkline.model.fetches import Fetch, Lease, NoPage
from silkline.model.links import LinkCandidate
from silkline.model.sites import Wait
from silkline.model.urls import Url, site_name
from silkline.schedulers.cluster import liveness
from silkline.schedulers.cluster.heartbeat import HEARTBEAT_SECONDS, Heartbeat
from silkline.schedulers.cluster.ownership import Ownership
from silkline.schedulers.discovery.routes import Discovery
from silkline.schedulers.grading.model_updater import ModelUpdater
from silkline.schedulers.progress_samples import ProgressSampler
from silkline.schedulers.queues.leasing import LeaseBatch, Leaser
from silkline.schedulers.queues.site_access import SiteAccess
from silkline.schedulers.standings import StandingsUpdater
from silkline.stores.crawl_row import ConfigDigests
from silkline.stores.site_table import SiteFilter
from silkline.stores.store import Store, Transaction

HORIZON_SECONDS = 60.0
"""A run ends when nothing is due within this many seconds."""

OUTBOX_LIMIT = 2000
"""Leasing pauses while this many pages are waiting for the search server."""

_MIN_POLL_SECONDS, _MAX_POLL_SECONDS = 0.01, 0.2  # other workers' commits do not wake this one


class Pause(NamedTuple):
    """How long until something can be leased, and why."""

    seconds: float
    reason: str


class Turn(NamedTuple):
    """The result of one `Frontier.exchange`: the new leases, and what the worker should do next."""

    leases: list[Lease]
    pause: Pause | None = None  # None when nothing is waiting for this worker
    sleep: float = HEARTBEAT_SECONDS  # until the next turn, unless a fetch ends sooner
    finish_reason: FinishReason | None = None  # of the run, for every worker


class Frontier:
    """Joins a crawl, records fetches, leases links and writes heartbeats. Every method blocks; one thread calls all."""

    def __init__(
        self,
        store: Store,
        ownership: Ownership,
        access: SiteAccess,
        leaser: Leaser,
        discovery: Discovery,
        record: Callable[[Sequence[Fetch]], None],
        model_updater: ModelUpdater,
        standings_updater: StandingsUpdater,
    ) -> None:
        self.me = ownership.me
        self._store = store
        self._ownership = ownership
        self._access = access
        self._leaser = leaser
        self._discovery = discovery
        self._record = record
        self._model_updater = model_updater
        self._standings_updater = standings_updater
        self._sampler = ProgressSampler(store)
        self._fetch_count = 0
        self._poll_seconds = _MIN_POLL_SECONDS
        self._outbox_is_full = False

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

        def join() -> float:
            with self._store.write(exclusive=True) as transaction:
                is_alone = not liveness.remove_dead_workers(transaction)
                self._standings_updater.check_for_ranking(transaction)
                prepare(transaction, is_alone)
                self._leaser.run = run = transaction.crawl.run()
                now = transaction.now + time.monotonic() - transaction.began  # an edit can take minutes to apply
                transaction.leases.save_heartbeat(self.me._replace(heartbeat_at=now))
                return transaction.now - run.began_at

        age = self._store.with_retries(join)
        self._store.database.keep_temp_files_in_memory()
        self._heartbeat = Heartbeat(self._store, self.me, digests)
        return age

    def add(self, candidates: Sequence[LinkCandidate]) -> None:
        """Add links in a transaction of their own."""

        def add() -> None:
            with self._store.write() as transaction:
                self._discovery.add(transaction, candidates)

        self._store.with_retries(add)

    def exchange(
        self,
        fetches: Sequence[Fetch],
        room: int,
        held: Set[int],
        answered: Sequence[Lease] = (),
        reserved: Set[str] = frozenset(),
    ) -> Turn:
        """Record `fetches`, then lease up to `room` links, but none on the `reserved` sites.

        `held` has the tokens of the leases that the worker keeps. Of those, the `answered` already have their
        responses, and use no connection.
        """
        self._fetch_count += sum(fetch.ends_lease for fetch in fetches)
        free = Counter(lease.site for lease in answered if not lease.is_released)

        def exchange() -> Turn:
            return self._exchange(fetches, held, LeaseBatch(room, idle=not held, answered=free, reserved=reserved))

        return self._store.with_retries(exchange)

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
            self._model_updater.sync_weights(len(self._ownership.workers))
            with self._store.write() as transaction:
                liveness.remove_worker(transaction, self.me.id, died=False)
                transaction.sites.save()
                self._sampler.take(transaction, leaving=True)

        self._store.with_retries(leave)

    def _exchange(self, fetches: Sequence[Fetch], held: Set[int], batch: LeaseBatch) -> Turn:
        self._model_updater.prepare_for(fetches)
        self._record(fetches)
        if time.monotonic() >= self._heartbeat.due_at or self._store.outage:
            self._send_heartbeat(held)
        self._sampler.take_if_due()
        if batch.room <= 0:
            return Turn([])
        if self._outbox_is_full:
            return Turn([], Pause(HEARTBEAT_SECONDS, "the search server to catch up"))
        with self._store.write() as transaction:
            if self._ownership.hands_off:
                self._ownership.update(transaction.leases.all_workers())  # their load changes constantly
            self._leaser.fill(transaction, batch)
            if batch.halt:
                pause: Pause | None = Pause(batch.halt.until - transaction.now, batch.halt.reason)
            else:
                pause = _next_pause(transaction, self._ownership.site_filter(transaction.now))
        if batch.at_page_limit or batch.harvest_has_fallen:
            return Turn(
                [], finish_reason=FinishReason.PAGE_LIMIT if batch.at_page_limit else FinishReason.HARVEST_LIMIT
            )
        if not (held or batch.leases or self.watches) and (pause is None or pause.seconds > HORIZON_SECONDS):
            is_over, last_pause = self._is_over(pause if batch.halt else None)
            if is_over:
                return Turn([], last_pause, finish_reason=FinishReason.FINISHED)
        spare_in = batch.spare_at - transaction.now - (time.monotonic() - transaction.began)
        return Turn(batch.leases, pause, min(self._sleep_seconds(pause, batch, fetched=bool(fetches)), spare_in))

    def _is_over(self, halt: Pause | None) -> tuple[bool, Pause | None]:
        """Return whether the run is over, and the next pause.

        Both are read from one snapshot, so that work passing from one worker to another is not missed.
        """
        with self._store.read() as transaction:
            pause = halt or _next_pause(transaction, None)
            return not transaction.leases.count() and (pause is None or pause.seconds > HORIZON_SECONDS), pause

    def _sleep_seconds(self, pause: Pause | None, batch: LeaseBatch, *, fetched: bool) -> float:
        seconds = min(pause.seconds, HEARTBEAT_SECONDS) if pause else HEARTBEAT_SECONDS
        if self.works_alone:
            return seconds
        self._poll_seconds = (
            _MIN_POLL_SECONDS if fetched or batch.leases else min(1.5 * self._poll_seconds, _MAX_POLL_SECONDS)
        )
        if seconds > 0 or batch.leases or batch.moved_on:
            return min(seconds, self._poll_seconds)
        # The sites that are ready are locked, or wait for other workers.
        return min(self._poll_seconds, 3 * _MIN_POLL_SECONDS)

    def _send_heartbeat(self, held: Set[int]) -> None:
        self._ownership.update(self._heartbeat.beat(held, self._fetch_count))
        self._model_updater.catch_up(len(self._ownership.workers))
        self._standings_updater.catch_up(is_leader=self.me.id == min(self._ownership.workers))
        if self._store.search:
            with self._store.read() as transaction:
                self._outbox_is_full = transaction.outbox.count_unsent(OUTBOX_LIMIT) >= OUTBOX_LIMIT


def _next_pause(transaction: Transaction, only: SiteFilter | None) -> Pause | None:
    waits = [each for each in (transaction.sites.next_wait(only), transaction.links.next_due()) if each]
    if not waits:
        return None
    site, wait = min(waits, key=lambda each: each[1].until)
    return Pause(wait.until - transaction.now, f"{site_name(site)}: {wait.reason}")
