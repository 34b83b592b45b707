"""The worker's loop: it leases links, starts them, and has the fetches that have ended committed."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import replace
from math import inf

from silkline.errors import describe
from silkline.fetching.shutdown import FinishReason, Shutdown
from silkline.fetching.store_thread import StoreThread
from silkline.model.fetches import Fetch, Lease, NoPage, Outcome
from silkline.model.links import LinkCandidate, Retry, State
from silkline.rules.units import format_duration
from silkline.schedulers.backlog import Backlog
from silkline.schedulers.cluster.heartbeat import Heartbeat
from silkline.schedulers.committer import Committer
from silkline.schedulers.direct_downloads import DirectDownloads
from silkline.schedulers.frontier import Frontier, Pause
from silkline.schedulers.queues.leasing import TRIED_ALONE_AFTER

logger = logging.getLogger(__name__)

STUCK_SECONDS = 300.0

_MAX_SET_ASIDE = 4  # times the capacity
_MAX_UNCOMMITTED = 40  # or the capacity. Each would be fetched again after a crash
_STOP_SECONDS = 0.8  # after a stop, fetches that are still in flight by then are abandoned
_BURST_GAP_SECONDS, _MAX_BURST_SECONDS = 0.002, 0.25


class Worker:
    """Tracks one process's leases on the event loop. `Frontier` does its blocking work, in the store's thread."""

    def __init__(
        self,
        frontier: Frontier,
        heartbeat: Heartbeat,
        backlog: Backlog,
        committer: Committer,
        store_thread: StoreThread,
        shutdown: Shutdown,
    ) -> None:
        self.pause: Pause | None = None  # set while nothing is being fetched
        self.last_completion = time.monotonic()
        self.is_idle = False  # nothing is in flight or due soon, for any worker
        self._is_held = False
        self.is_backed_up: Callable[[], bool] = lambda: False  # while true, nothing more is leased
        self._frontier = frontier
        self._heartbeat = heartbeat
        self._backlog = backlog
        self._store_thread = store_thread
        self._shutdown = shutdown
        self._committer = committer
        self._may_lease_links = False
        self._in_flight: dict[int, Lease] = {}  # by token
        self._set_aside: set[int] = set()
        self._wake_up = asyncio.Event()
        self.direct_downloads = DirectDownloads(shutdown, self._wake_up.set, self.complete)
        shutdown.on_stop(self._wake_up.set)

    async def run(self, start: Callable[[Lease], None], on_idle: Callable[[], None], seconds: float | None) -> None:
        """Lease links until a stop, or for `seconds`. `start` must lead to a call of `complete` for each.

        `on_idle` is called when there is nothing left to fetch. The caller then decides whether to stop.
        """
        loop = asyncio.get_running_loop()
        timer = None if seconds is None else loop.call_later(seconds, self._shutdown.stop, FinishReason.TIME_LIMIT)
        try:
            while not self._is_over():
                was_idle = self.is_idle
                sleep = await self._take_turn(start)
                if self.is_idle and not was_idle and self._shutdown.reason is None:
                    on_idle()
                await self._sleep(sleep)
        finally:
            if timer:
                timer.cancel()

    @asynccontextmanager
    async def leaving_at_end(self) -> AsyncIterator[None]:
        """Leave the crawl when the block ends without an error. Any leases that are left return to their queues."""
        yield
        await self._store_thread.run(self._frontier.leave)

    def wake(self) -> None:
        """Take a turn soon, since the store may have something new to lease."""
        self._wake_up.set()

    def start_leasing_links(self) -> None:
        """Until this is called, only direct downloads are leased."""
        if not self._may_lease_links:
            self._may_lease_links = True
            self._wake_up.set()

    def add_link(self, candidate: LinkCandidate) -> None:
        """Add a link. It is stored no later than any fetch that is completed after this call."""
        self._committer.add_link(candidate)
        self.is_idle = False
        self._wake_up.set()

    def complete(self, fetch: Fetch) -> None:
        """End a lease, and queue its fetch to be recorded. A second call for the same lease does nothing."""
        if self._in_flight.pop(fetch.lease.token, None) is None:
            return
        if fetch.lease.is_direct and fetch.outcome.state is State.QUEUED and self._shutdown.reason:
            self.direct_downloads.were_cut_short = True
        if fetch.lease.link and self.direct_downloads.were_cut_short:  # its item may lack its files
            fetch = Fetch(fetch.lease, NoPage.put_back().outcome)
        self._backlog.add(fetch)
        self._heartbeat.fetches += 1
        self.is_idle = False
        self.last_completion = time.monotonic()
        self._wake_up.set()
        logger.debug("%s %s: %s", fetch.outcome.state, fetch.lease.url.href, fetch.outcome.reason)

    def hold_queue(self, is_held: bool) -> None:
        """Stop leasing links, or go on with it. Direct downloads are leased either way."""
        self._is_held = is_held
        self._wake_up.set()

    def oldest_request(self) -> str | None:
        """Return the URL that has been in flight for longest. Any thread may call this."""
        return next((lease.url.href for lease in self._in_flight.copy().values()), None)

    @contextmanager
    def set_aside(self, lease: Lease) -> Iterator[None]:
        """Wrap a wait for the browser, during which the lease uses no capacity and does not count as stuck."""
        self._set_aside.add(lease.token)
        self._wake_up.set()
        try:
            yield
        finally:
            self._set_aside.discard(lease.token)
            if lease.download:
                lease.download.ended = time.monotonic()

    async def _take_turn(self, start: Callable[[Lease], None]) -> float:
        """Record what is due, and start what can be leased. Return the seconds until the next turn."""
        self._fail_stuck_leases()
        self._wake_up.clear()
        if reserved := self.direct_downloads.sites():
            for lease in self.direct_downloads.in_the_way(self._in_flight.values()):
                self._release_connection(lease)
        if self._shutdown.reason:
            self._backlog.mark_due()
        await self._committer.before_leasing(self._backlog)
        # With no await in between: a lease that is not held would be taken back.
        ended, room = self._backlog.fetches, self._room()
        held = {*self._in_flight, *(fetch.lease.token for fetch in (*ended, *self._committer.fetches))}
        was_committing = self._committer.is_busy
        turn = await self._store_thread.run(self._frontier.lease, ended, room, held, reserved)
        if room > 0 and not turn.leases:  # their links may be all that there is to fetch
            is_starved = turn.pause is None or turn.pause.seconds > self._backlog.seconds_left()
            self._backlog.mark_due(within_delay=not is_starved)
        self._committer.after_leasing(self._backlog, self._wake_up.set)
        if held and not (turn.leases or self._in_flight or self._backlog or self._committer.is_busy):
            self._wake_up.set()  # the run may be over
        if self._shutdown.reason is None:  # otherwise `Frontier.leave` puts these back
            self._start_all(turn.leases, start)
            self.pause = None if self._in_flight else turn.pause
        has_work = was_committing or self._committer.is_busy or bool(reserved)
        self.is_idle = turn.finish_reason is FinishReason.FINISHED and not has_work
        if turn.finish_reason and turn.finish_reason is not FinishReason.FINISHED:
            self._shutdown.stop(turn.finish_reason)
        if reserved and self._shutdown.reason is None:
            return min(turn.sleep, await self._lease_direct_downloads(start))
        return turn.sleep

    async def _sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            if self._shutdown.reason:
                seconds = (
                    0.05 if self._in_flight or self._committer.is_busy else min(seconds, 0.01 * len(self._backlog))
                )
            async with asyncio.timeout(min(seconds, self._committer.seconds_until_due(self._backlog))):
                await self._wake_up.wait()
        await self._wait_for_burst()

    def _release_connection(self, lease: Lease) -> None:
        """Record the lease's use of its connection now, and keep only the claim on its link."""
        connection = replace(lease, link=None, check=None, is_direct=True)
        lease.is_released = True
        self._backlog.add(Fetch(connection, Outcome(State.SKIPPED, "its connection was released"), ends_lease=False))

    async def _lease_direct_downloads(self, start: Callable[[Lease], None]) -> float:
        """Lease the direct downloads that can start. Return the seconds until another one may."""
        room = self._frontier.me.capacity - sum(lease.is_direct for lease in self._in_flight.values())
        tried = self.direct_downloads.next_to_try()
        answers = await self._store_thread.run(self._frontier.lease_direct, [each.url for each in tried], room)
        leases = [each for each in answers if isinstance(each, Lease)]
        self._in_flight |= {lease.token: lease for lease in leases}
        self._start_all([lease for lease in leases if lease.is_for_robots], start)
        self.direct_downloads.answer(tried, answers)
        self.direct_downloads.refuse_circular(self._in_flight.values())
        return min((each.seconds for each in answers if isinstance(each, Pause)), default=inf)

    def _start_all(self, leases: Sequence[Lease], start: Callable[[Lease], None]) -> None:
        for lease in leases:
            self._in_flight[lease.token] = lease
            try:
                start(lease)
            except Exception as error:
                self._fail_lease(lease, f"could not be requested: {describe(error)}")

    async def _wait_for_burst(self) -> None:
        """Wait while responses that have arrived are being read, so that one transaction records them all."""
        until = time.monotonic() + _MAX_BURST_SECONDS
        while self._in_flight and time.monotonic() < until:
            await asyncio.sleep(_BURST_GAP_SECONDS)
            if self.direct_downloads.sites() or not any(map(_is_being_read, self._in_flight.values())):
                break

    def _fail_stuck_leases(self) -> None:
        """Fail the leases on which a parser, a plugin or a pipeline hangs. A download has its own timeout."""
        long_ago = time.monotonic() - STUCK_SECONDS
        if self.direct_downloads.last_granted > long_ago:  # a page may be waiting for its many files
            return
        late = [lease for lease in self._in_flight.values() if lease.download and lease.download.ended < long_ago]
        for lease in (lease for lease in late if lease.token not in self._set_aside):
            self._fail_lease(lease, f"was still being handled {format_duration(STUCK_SECONDS)} after it was fetched")

    def _fail_lease(self, lease: Lease, reason: str) -> None:
        self.complete(Fetch(lease, Outcome(State.FAILED, reason, Retry.NEXT_RUN)))

    def _room(self) -> int:
        """Return how many more leases may start."""
        leases = self._in_flight.values()
        ended = [fetch.lease for fetch in (*self._backlog.fetches, *self._committer.fetches)]
        has_suspect = any(lease.link and lease.link.lost >= TRIED_ALONE_AFTER for lease in (*leases, *ended))
        if self._shutdown.reason or has_suspect or self._is_held or not self._may_lease_links:
            return 0
        capacity = self._frontier.me.capacity
        if self.is_backed_up() or len(self._backlog) >= max(capacity, _MAX_UNCOMMITTED):
            return 0
        in_use = len(leases) + sum(lease.is_own_request for lease in ended)  # a crash would repeat their callbacks
        return max(capacity + min(len(self._set_aside), _MAX_SET_ASIDE * capacity) - in_use, 0)

    def _is_over(self) -> bool:
        if self._shutdown.reason is None or self._backlog or self._committer.is_busy:
            return False
        return not self._in_flight or time.monotonic() > self._shutdown.began_at + _STOP_SECONDS


def _is_being_read(lease: Lease) -> bool:
    return bool(lease.download and not (lease.download.is_lengthy or lease.is_released))
