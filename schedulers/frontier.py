"""A worker's whole dealings with the link store. Every method blocks, and one thread calls them all."""

import logging
import time
from collections import Counter
from collections.abc import Sequence, Set
from enum import StrEnum
from random import Random
from typing import NamedTuple

from silkline.batching import batched_by_size
from silkline.crawl.edits import apply_crawl_file, begin_run, config_digests_of
from silkline.errors import StoreError, describe
from silkline.model.fetches import Fetch, Lease, Outcome
from silkline.model.links import LinkCandidate, Retry, State
from silkline.model.urls import site_name
from silkline.plugins import LinkFilter
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.expansion import Expansion
from silkline.rules.plugin_loader import Loaded, load_revisit_policy
from silkline.rules.seed_survey import SeedSurvey
from silkline.schedulers.cluster import liveness
from silkline.schedulers.cluster.heartbeat import HEARTBEAT_SECONDS, Heartbeat
from silkline.schedulers.cluster.ownership import Ownership
from silkline.schedulers.discovery.routes import Discovery
from silkline.schedulers.grading.learning import LinkLearner
from silkline.schedulers.grading.model_upkeep import ModelUpkeep
from silkline.schedulers.grading.plugin_guards import GuardedPolicy
from silkline.schedulers.progress_samples import Sampler
from silkline.schedulers.queues.leasing import LeaseBatch, Leaser
from silkline.schedulers.queues.link_states import Completion
from silkline.schedulers.rank_uptake import RankUptake
from silkline.schedulers.revisits.planner import RevisitPlanner
from silkline.stores.site_table import SiteFilter
from silkline.stores.store import Store, Transaction

logger = logging.getLogger(__name__)

HORIZON = 60.0
"""A run ends when nothing is due within this many seconds."""

OUTBOX_LIMIT = 2000
_EDGES_AT_ONCE = 5000  # each takes a kilobyte while it is being judged
_POLL_SOON, _POLL_IDLE = 0.01, 0.2  # for what other workers do, which wakes nobody here


class FinishReason(StrEnum):
    FINISHED = "finished"
    PAGE_LIMIT = "stop_after.pages"
    TIME_LIMIT = "stop_after.time"
    HARVEST_LIMIT = "stop_after.harvest_rate"
    INTERRUPTED = "interrupted"
    FAILED = "failed"


class Pause(NamedTuple):
    """How long until something can be leased, and why."""

    seconds: float
    reason: str


class Turn(NamedTuple):
    leases: list[Lease]
    pause: Pause | None = None  # None when nothing is waiting for this worker
    sleep: float = HEARTBEAT_SECONDS  # until the next turn, unless a fetch ends sooner
    finish_reason: FinishReason | None = None  # of the run, for every worker


class Frontier:
    def __init__(
        self, store: Store, crawl_file: CrawlFile, filters: Sequence[Loaded[LinkFilter]], capacity: int, random: Random
    ) -> None:
        self.me = liveness.this_worker(store.crawl, capacity)
        self._store = store
        self._crawl_file = crawl_file
        self._filters = filters
        self._ownership = Ownership(crawl_file.options.partition, self.me)
        self.learner = LinkLearner(crawl_file, random)
        self._model_upkeep = ModelUpkeep(store, self.learner)
        self.expansion = Expansion(crawl_file, filters, time.time)
        self._discovery = Discovery(crawl_file, self.expansion, self.learner.grader)
        self._planner = RevisitPlanner(
            crawl_file, GuardedPolicy(load_revisit_policy(crawl_file)), self.learner.standings
        )
        self._rank_uptake = RankUptake(store, self.learner, self._planner)
        self._completion = Completion(crawl_file, self._discovery, self._ownership, self._planner, self.learner)
        self._leasing = Leaser(crawl_file, self._ownership, random)
        self._sampler = Sampler(store)
        self._fetches = 0
        self._poll = _POLL_SOON
        self._outbox_is_full = False
        self._memory_is_stale = False

    @property
    def watches(self) -> bool:
        return self._leasing.run.watches

    @property
    def works_alone(self) -> bool:
        return self._ownership.is_alone and not self._ownership.other_crawls

    def join(self, seeds: SeedSurvey, *, as_helper: bool = False, watch: bool = False) -> float:
        """Gives the seconds for which the run has been going. Whoever begins a run says whether it watches."""
        config_digests = config_digests_of(self._crawl_file, seeds, self._filters, self.learner, self._store)

        def join() -> float:
            with self._store.write(exclusive=True) as transaction:
                alone = not liveness.remove_dead_workers(transaction) and not as_helper
                self._rank_uptake.notice(transaction)
                apply_crawl_file(
                    transaction, self._crawl_file, seeds, config_digests, self._discovery, self.learner, alone=alone
                )
                if alone:
                    begin_run(transaction, watch=watch)
                self._leasing.run = run = transaction.crawl.run()
                age = transaction.now - run.began_at
                now = transaction.now + time.monotonic() - transaction.began  # an edit can take minutes to apply
                transaction.leases.beat(self.me._replace(heartbeat_at=now))
                return age

        age = self._store.with_retries(join)
        self._store.database.expect_small_statements()
        self._planner.watches = self.watches
        if watch and not self.watches:
            logger.warning("This worker joins a run that was begun without --watch, and will end with it.")
        if self.watches and (budget := self._crawl_file.options.recrawl.budget):
            self._crawl_file.cap_rate(budget)
            self._planner.budget = self._crawl_file.policy("").rates[""]
        self._heartbeat = Heartbeat(self._store, self.me, config_digests)
        return age

    def add(self, candidates: Sequence[LinkCandidate]) -> None:
        def add() -> None:
            with self._store.write() as transaction:
                self._discovery.add(transaction, candidates)

        self._store.with_retries(add)

    def exchange(self, fetches: Sequence[Fetch], room: int, held: Set[int], answered: Sequence[Lease] = ()) -> Turn:
        """Record `fetches`, then lease up to `room` links.

        `held` are the tokens of the leases that the worker keeps. Of those, the `answered` use no connection.
        """
        self._fetches += len(fetches)
        return self._store.with_retries(lambda: self._exchange(fetches, room, held, answered))

    def leave(self) -> None:
        def leave() -> None:
            self._model_upkeep.share(len(self._ownership.workers))
            with self._store.write() as transaction:
                liveness.remove_worker(transaction, self.me.id, died=False)
                transaction.sites.save()
                self._sampler.take(transaction, leaving=True)

        self._store.with_retries(leave)

    def _exchange(self, fetches: Sequence[Fetch], room: int, held: Set[int], answered: Sequence[Lease]) -> Turn:
        self._model_upkeep.prepare_for(fetches)
        for some in batched_by_size(fetches, lambda fetch: len(fetch.outcome.edges), _EDGES_AT_ONCE):
            self._record(some)
        if time.monotonic() >= self._heartbeat.due_at or self._store.outage:
            self._beat(held)
        self._sampler.take_if_due()
        if room <= 0:
            return Turn([])
        if self._outbox_is_full:
            return Turn([], Pause(HEARTBEAT_SECONDS, "the search server to catch up"))
        with self._store.write() as transaction:
            if self._ownership.hands_off:
                self._ownership.update(transaction.leases.all_workers())  # their load changes by the moment
            batch = LeaseBatch(room, idle=not held, answered=Counter(lease.site for lease in answered))
            self._leasing.fill(transaction, batch)
            if batch.halt:
                pause: Pause | None = Pause(batch.halt.until - transaction.now, batch.halt.reason)
            else:
                pause = _next_pause(transaction, self._ownership.site_filter(transaction.now))
        if batch.at_page_limit or batch.harvest_has_fallen:
            return Turn(
                [], finish_reason=FinishReason.PAGE_LIMIT if batch.at_page_limit else FinishReason.HARVEST_LIMIT
            )
        if not (held or batch.leases or self.watches) and (pause is None or pause.seconds > HORIZON):
            is_over, last_pause = self._is_over(pause if batch.halt else None)
            if is_over:
                return Turn([], last_pause, finish_reason=FinishReason.FINISHED)
        spare_in = batch.spare_at - transaction.now - (time.monotonic() - transaction.began)
        return Turn(batch.leases, pause, min(self._sleep(pause, batch, fetched=bool(fetches)), spare_in))

    def _is_over(self, halt: Pause | None) -> tuple[bool, Pause | None]:
        """In one view of the store, so that work which is passing from one worker to another is not missed."""
        with self._store.read() as transaction:
            pause = halt or _next_pause(transaction, None)
            return not transaction.leases.count() and (pause is None or pause.seconds > HORIZON), pause

    def _sleep(self, pause: Pause | None, batch: LeaseBatch, *, fetched: bool) -> float:
        seconds = min(pause.seconds, HEARTBEAT_SECONDS) if pause else HEARTBEAT_SECONDS
        if self.works_alone:
            return seconds
        self._poll = _POLL_SOON if fetched or batch.leases else min(1.5 * self._poll, _POLL_IDLE)
        if seconds > 0 or batch.leases or batch.moved_on:
            return min(seconds, self._poll)
        return min(self._poll, 3 * _POLL_SOON)  # the sites that are ready are locked, or wait for other workers

    def _beat(self, held: Set[int]) -> None:
        self._ownership.update(self._heartbeat.beat(held, self._fetches))
        self._model_upkeep.catch_up(len(self._ownership.workers))
        self._rank_uptake.catch_up(leads=self.me.id == min(self._ownership.workers))
        if self._store.search:
            with self._store.read() as transaction:
                self._outbox_is_full = transaction.outbox.unsent(OUTBOX_LIMIT) >= OUTBOX_LIMIT

    def _record(self, fetches: Sequence[Fetch], *, last_resort: bool = False) -> None:
        """A fetch that the store will not take costs its own URL, and not the batch."""
        try:
            # If the last try was broken off, slow link filters may have made it look frozen.
            with self._store.write(may_pause=self._store.outage is not None) as transaction:
                if self._memory_is_stale:
                    self._discovery.reload(transaction)
                self._memory_is_stale = True  # until the commit
                self._completion.record(transaction, fetches)
            self._memory_is_stale = False
        except Exception as error:
            if isinstance(error, StoreError) or last_resort:
                raise
            if len(fetches) > 1:
                for fetch in fetches:
                    self._record([fetch])
                return
            lease = fetches[0].lease
            logger.debug("Could not store %s", lease.url.href, exc_info=True)
            if lease.download:
                lease.download.cookies_set = []
            outcome = Outcome(State.FAILED, f"could not be stored: {describe(error)}", Retry.NEXT_RUN)
            self._record([Fetch(lease, outcome)], last_resort=True)


def _next_pause(transaction: Transaction, only: SiteFilter | None) -> Pause | None:
    waits = [each for each in (transaction.sites.next_wait(only), transaction.links.next_due()) if each]
    if not waits:
        return None
    site, wait = min(waits, key=lambda each: each[1].until)
    return Pause(wait.until - transaction.now, f"{site_name(site)}: {wait.reason}")
