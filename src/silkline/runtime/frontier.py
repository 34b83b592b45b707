"""A worker's whole dealings with the link store. Every method blocks, and one thread calls them all."""

import logging
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from silkline.errors import StoreError, describe
from silkline.fetches import Fetch, Lease, Outcome
from silkline.links import Retry, State
from silkline.plugins import LinkFilter
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.expansion import Expansion
from silkline.rules.plugin_loader import Loaded
from silkline.rules.seed_survey import SeedSurvey
from silkline.runtime import liveness
from silkline.runtime.completion import Completion
from silkline.runtime.discovery import Discovery
from silkline.runtime.editions import apply_edition
from silkline.runtime.leasing import Grant, Leasing
from silkline.stores.crawls import Edition
from silkline.stores.store import Store, Transaction
from silkline.urls import site_name

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 1.0
_LINKS_AT_ONCE = 2000
_EDGES_AT_ONCE = 5000


class Pause(NamedTuple):
    """How long until something can be leased, and why."""

    seconds: float
    reason: str


class Turn(NamedTuple):
    leases: list[Lease]
    pause: Pause | None  # None when nothing is waiting at all
    leases_out: bool  # with any worker of this crawl


class Frontier:
    def __init__(self, store: Store, crawl_file: CrawlFile, filters: Sequence[Loaded[LinkFilter]]) -> None:
        self._store = store
        self._crawl_file = crawl_file
        self._filters = filters
        self._me = liveness.this_worker()
        self._discovery = Discovery(crawl_file, Expansion(crawl_file, filters, time.time))
        self._completion = Completion(crawl_file, self._discovery)
        self._leasing = Leasing(crawl_file, self._me.id)
        self._next_heartbeat = 0.0

    def join(self, seeds: SeedSurvey) -> None:
        judging = self._crawl_file.judging_digest([loaded.digest for loaded in self._filters])
        edition = Edition(
            judging, self._crawl_file.access_digest(), self._crawl_file.reading_digest(), seeds.digest, seeds.count
        )
        with self._store.write() as transaction:
            alone = not liveness.remove_dead_workers(transaction)
            apply_edition(transaction, self._crawl_file, seeds, edition, self._discovery, alone=alone)
            if alone:
                _begin_run(transaction)
        self._beat()

    def exchange(self, fetches: Sequence[Fetch], room: int, idle: bool) -> Turn:
        """Record `fetches`, then lease up to `room` links."""
        if time.monotonic() >= self._next_heartbeat:
            self._beat()
        for batch in _batches(fetches):
            self._record(batch)
        if room <= 0:
            return Turn([], None, leases_out=True)
        with self._store.write() as transaction:
            grant = Grant(room, idle)
            self._leasing.fill(transaction, grant)
            pause = (
                Pause(grant.halt.until - transaction.now, grant.halt.reason) if grant.halt else _next_pause(transaction)
            )
            return Turn(grant.leases, pause, bool(grant.leases) or not idle or transaction.leases.any_out())

    def leave(self) -> None:
        with self._store.write() as transaction:
            liveness.remove_worker(transaction, self._me.id, died=False)

    def _beat(self) -> None:
        with self._store.write() as transaction:
            transaction.leases.beat(self._me._replace(heartbeat_at=transaction.now))
            liveness.remove_dead_workers(transaction)
        self._next_heartbeat = time.monotonic() + HEARTBEAT_SECONDS

    def _record(self, fetches: Sequence[Fetch], *, last_resort: bool = False) -> None:
        """A fetch that the store will not take costs its own URL, and not the batch."""
        try:
            with self._store.write() as transaction:
                self._completion.record(transaction, fetches)
        except Exception as error:
            if isinstance(error, StoreError) or last_resort:
                raise
            with self._store.read() as transaction:
                self._discovery.reload(transaction)
            if len(fetches) > 1:
                for fetch in fetches:
                    self._record([fetch])
                return
            lease = fetches[0].lease
            logger.debug("Could not store %s", lease.url.href, exc_info=True)
            if lease.visit:
                lease.visit.cookies_set = []
            outcome = Outcome(State.FAILED, f"could not be stored: {describe(error)}", Retry.NEXT_RUN)
            self._record([Fetch(lease, outcome)], last_resort=True)


def _batches(fetches: Sequence[Fetch]) -> Iterator[list[Fetch]]:
    """Runs of fetches with a bounded number of edges, since each edge takes a kilobyte while it is being judged."""
    batch, edges = [], 0
    for fetch in fetches:
        batch.append(fetch)
        edges += len(fetch.outcome.edges)
        if edges >= _EDGES_AT_ONCE or fetch is fetches[-1]:
            yield batch
            batch, edges = [], 0


def _begin_run(transaction: Transaction) -> None:
    """What an earlier run gave up on gets another try."""
    while left := transaction.links.left_for_next_run(_LINKS_AT_ONCE):
        transaction.sites.open(link.url.site for link in left)
        transaction.links.queue_again(left)
        transaction.sites.close()
    transaction.robots.forget_unread()
    transaction.sites.give_fresh_start(transaction.now)


def _next_pause(transaction: Transaction) -> Pause | None:
    waits = [each for each in (transaction.sites.next_wait(), transaction.links.next_due()) if each]
    if not waits:
        return None
    site, wait = min(waits, key=lambda each: each[1].until)
    return Pause(wait.until - transaction.now, f"{site_name(site)}: {wait.reason}")
