"""One process's part in a crawl: the object that all Scrapy components of a crawler share."""

import asyncio
import logging
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from random import Random
from typing import TypeVar

from silkline.crawl.storage import open_store
from silkline.errors import SilklineError, describe
from silkline.middlewares.alerts import Alerts
from silkline.model.fetches import Fetch, Lease, NoPage, Outcome
from silkline.model.links import LinkCandidate, Retry, State
from silkline.pipelines.storing.indexing import BackgroundIndexer
from silkline.pipelines.storing.relay import PATIENCE, PATIENCE_AT_THE_END, Relay
from silkline.pipelines.storing.sinks import Sinks
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.plugin_loader import load_link_filters, load_listeners, load_page_sinks
from silkline.rules.seed_survey import SeedSurvey
from silkline.rules.units import format_duration
from silkline.schedulers.backlog import Backlog
from silkline.schedulers.frontier import FinishReason, Frontier, Pause
from silkline.schedulers.queues.leasing import TRIED_ALONE_AFTER
from silkline.stores.store import Transaction
from silkline.threads import ThreadPool

logger = logging.getLogger(__name__)

_Result = TypeVar("_Result")

DEFAULT_CAPACITY = 64
STUCK_SECONDS = 300.0
_MOST_ASIDE = 4  # times the capacity
_GRACE = 0.4  # for fetches under way, after a stop
_LAST_CALL = 0.8
_LULL, _LONGEST_BURST = 0.002, 0.25


class Worker:
    """Creating one blocks: it checks the seeds and plugins, opens the store and applies the crawl file to it."""

    def __init__(
        self,
        crawl_file: CrawlFile,
        capacity: int = DEFAULT_CAPACITY,
        *,
        as_helper: bool = False,
        ends_itself: bool = True,
        watch: bool = False,
    ) -> None:
        self._ends_itself = ends_itself  # a project's own spider may have more to offer when nothing is left
        self.crawl_file = crawl_file
        self.seeds = SeedSurvey(crawl_file)
        filters, self.sinks = load_link_filters(crawl_file), Sinks(load_page_sinks(crawl_file))
        self.alerts = Alerts(crawl_file.name, load_listeners(crawl_file))
        self.store = open_store(crawl_file)
        self.frontier = Frontier(self.store, crawl_file, filters, capacity, Random())
        self._run_age = self.frontier.join(self.seeds, as_helper=as_helper, watch=watch)
        self.relay = Relay(self.store, self.store.search, self.frontier.me.id) if self.store.search else None
        self.stop_requested = threading.Event()  # for other threads
        self.pause: Pause | None = None  # set while nothing is being fetched
        self.last_completion = time.monotonic()
        self.finish_reason: FinishReason | None = None
        self.error: Exception | None = None
        self._store_thread = ThreadPool("store")
        self._out: dict[int, Lease] = {}
        self._aside: set[int] = set()
        self._backlog = Backlog(crawl_file)
        self._candidates: list[LinkCandidate] = []
        self.is_idle = False  # nothing is under way or due soon, for any worker
        self._changed = asyncio.Event()
        self._deadlines: set[asyncio.Timeout] = set()
        self._stopped_at = float("inf")

    async def run(self, start: Callable[[Lease], None]) -> None:
        """Keep leases going until the run ends. `start` must lead to `complete` for each."""
        limit, loop = self.crawl_file.options.stop_after.time, asyncio.get_running_loop()
        timer = loop.call_later(limit - self._run_age, self.stop, FinishReason.TIME_LIMIT) if limit else None
        relaying = asyncio.create_task(self._keep_relaying(self.relay)) if self.relay else None
        indexer = BackgroundIndexer(self.crawl_file, self.store, self.stop_requested)
        try:
            async with self.sinks.opened():
                while not self._is_over():
                    await self._take_turn(start)
            if self.relay:
                await self._empty_outbox(self.relay)
            await self._store_thread.run(self.frontier.leave)
            if not self.stop_requested.is_set():
                await self.alerts.finish()
            if not self.error:
                await indexer.finish()
        except Exception as error:
            self.fail(error)
        finally:
            for pending in (timer, relaying):
                if pending:
                    pending.cancel()
            indexer.close()
            self._store_thread.close()

    def candidate(self, candidate: LinkCandidate) -> None:
        """Add a link. It is stored no later than any fetch that is completed after this call."""
        self._candidates.append(candidate)
        self.is_idle = False
        self._changed.set()

    def complete(self, fetch: Fetch) -> None:
        """The one way for a lease to end. A second call for the same lease does nothing."""
        if self._out.pop(fetch.lease.token, None) is None:
            return
        self._backlog.add(fetch)
        self.is_idle = False
        self.last_completion = time.monotonic()
        self._changed.set()
        logger.debug("%s %s: %s", fetch.outcome.state, fetch.lease.url.href, fetch.outcome.reason)

    async def in_store(self, work: Callable[[Transaction], _Result]) -> _Result:
        """Run `work` in a transaction of its own. It must be safe to do twice."""

        def attempt() -> _Result:
            with self.store.write() as transaction:
                return work(transaction)

        async with self.interruptible():
            return await self._store_thread.run(self.store.with_retries, attempt)

    def oldest_request(self) -> str | None:
        """The URL that has been under way for longest. Any thread may ask."""
        return next((lease.url.href for lease in self._out.copy().values()), None)

    def fail(self, error: Exception) -> None:
        """Stop, because no further page could be kept."""
        if not isinstance(error, SilklineError):
            logger.error("The crawl met an error in silkline itself", exc_info=error)
        self.stop(FinishReason.FAILED)
        self.finish_reason, self.error = FinishReason.FAILED, self.error or error

    def stop(self, finish_reason: FinishReason) -> None:
        """Lease no more. Fetches that do not end within a moment are cut short, and their links put back."""
        if finish_reason is FinishReason.INTERRUPTED:
            self.store.database.patience = 0
            self.stop_requested.set()
        if self.finish_reason is None:
            self.finish_reason, self._stopped_at = finish_reason, time.monotonic()
            self._changed.set()
            for deadline in self._deadlines:
                deadline.reschedule(asyncio.get_running_loop().time() + _GRACE)

    @asynccontextmanager
    async def interruptible(self) -> AsyncIterator[None]:
        """Around anything that a fetch may wait long for. Raises NoPage when a stop cuts it short."""
        try:
            async with asyncio.timeout(
                max(self._stopped_at + _GRACE - time.monotonic(), 0) if self.finish_reason else None
            ) as deadline:
                self._deadlines.add(deadline)
                try:
                    yield
                finally:
                    self._deadlines.discard(deadline)
        except TimeoutError:
            if deadline.expired():
                raise NoPage.put_back() from None
            raise

    @contextmanager
    def set_aside(self, lease: Lease) -> Iterator[None]:
        """Around a wait for the browser. Meanwhile the lease keeps no other from starting, and is not stuck."""
        self._aside.add(lease.token)
        self._changed.set()
        try:
            yield
        finally:
            self._aside.discard(lease.token)
            if lease.download:
                lease.download.ended = time.monotonic()

    async def _take_turn(self, start: Callable[[Lease], None]) -> None:
        self._give_up_on_stuck_leases()
        self._changed.clear()
        if self.finish_reason or not self.frontier.works_alone:
            self._backlog.hurry()
        fetches, answered = self._backlog.take_if_due(), [fetch.lease for fetch in self._backlog.fetches]
        candidates, self._candidates = self._candidates, []
        # At the same instant: a lease that is neither recorded nor held would be taken back.
        room, held = self._room(), {*self._out, *(lease.token for lease in answered)}
        if candidates:
            await self._store_thread.run(self.frontier.add, candidates)
        turn = await self._store_thread.run(self.frontier.exchange, fetches, room, held, answered)
        if answered and not turn.leases:  # their links may be all that there is to fetch
            self._backlog.hurry()
        self.alerts.announce(fetches)
        if self.finish_reason is None:  # otherwise `leave` puts these back
            for lease in turn.leases:
                self._out[lease.token] = lease
                try:
                    start(lease)
                except Exception as error:
                    self._fail_lease(lease, f"could not be requested: {describe(error)}")
        if self.finish_reason is None:
            self.pause = None if self._out else turn.pause
        self.is_idle = turn.finish_reason is not None and not self._candidates
        if turn.finish_reason and self._ends_itself:
            self.stop(turn.finish_reason)
        with suppress(TimeoutError):
            sleep = turn.sleep if self.finish_reason is None else 0.05 * bool(self._out)
            async with asyncio.timeout(min(sleep, self._backlog.seconds_left())):
                await self._changed.wait()
        await self._gather()

    async def _gather(self) -> None:
        """Let a burst of answers finish, so that one transaction records them all."""
        until = time.monotonic() + _LONGEST_BURST
        while self._out and time.monotonic() < until:
            await asyncio.sleep(_LULL)
            if not any(
                lease.download and not lease.download.has_subrequests for lease in self._out.values()
            ):  # still being read
                break

    def _give_up_on_stuck_leases(self) -> None:
        """A download has its own time-out. This is for a parser, a plugin or a pipeline that never returns."""
        long_ago = time.monotonic() - STUCK_SECONDS
        late = [lease for lease in self._out.values() if lease.download and lease.download.ended < long_ago]
        for lease in (lease for lease in late if lease.token not in self._aside):
            self._fail_lease(lease, f"was still being handled {format_duration(STUCK_SECONDS)} after it was fetched")

    def _fail_lease(self, lease: Lease, reason: str) -> None:
        self.complete(Fetch(lease, Outcome(State.FAILED, reason, Retry.NEXT_RUN)))

    async def _keep_relaying(self, relay: Relay) -> None:
        thread = ThreadPool("relay")
        try:
            while True:
                await asyncio.sleep(await thread.run(relay.send_some))
                relay.check_patience(PATIENCE if self.finish_reason is None else PATIENCE_AT_THE_END)
        except Exception as error:
            self.fail(error)
        finally:
            thread.close()

    async def _empty_outbox(self, relay: Relay) -> None:
        """So that the pages can be searched as soon as the crawl has ended."""
        while not (self.stop_requested.is_set() or self.error):
            await self._store_thread.run(self.frontier.exchange, [], 0, set(self._out))  # the heartbeat goes on
            if await self._store_thread.run(relay.finish):
                return
            await asyncio.sleep(0.1)

    def _room(self) -> int:
        if self.finish_reason or any(
            lease.link and lease.link.lost >= TRIED_ALONE_AFTER for lease in self._out.values()
        ):
            return 0
        capacity = self.frontier.me.capacity
        return max(capacity + min(len(self._aside), _MOST_ASIDE * capacity) - len(self._out), 0)

    def _is_over(self) -> bool:
        if self.finish_reason is None or self._backlog.fetches or self._candidates:
            return False
        return not self._out or time.monotonic() > self._stopped_at + _LAST_CALL
