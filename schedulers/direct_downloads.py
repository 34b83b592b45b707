"""Queues the downloads that bypass the scheduler until their sites may be asked.

Media pipelines make such direct downloads. A request that a middleware resends, or moves to another origin, is one too.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence, Set
from itertools import islice
from typing import NamedTuple

from silkline.fetching.shutdown import Shutdown
from silkline.model.fetches import Fetch, Lease, NoPage
from silkline.model.links import Retry, State
from silkline.model.urls import Url
from silkline.rules.units import format_duration
from silkline.schedulers.frontier import Pause
from silkline.schedulers.queues.site_access import MAX_DIRECT_WAIT_SECONDS

_MAX_TRIED_PER_SITE = 8
_CIRCULAR_SECONDS = 5.0
_IDLE_SECONDS = 1.0  # a request that stays in the middlewares for this long may be waiting for a direct download


class WaitingDownload(NamedTuple):
    """A direct download that has no lease yet."""

    url: Url
    lease: asyncio.Future[Lease]
    since: float


class DirectDownloads:
    """The event loop's side of leasing direct downloads. They have no rows in the link store, and go before links.

    A page that waits for one may hold its site's only connection, so such pages give up their connections early.
    """

    def __init__(self, shutdown: Shutdown, wake_worker: Callable[[], None], complete: Callable[[Fetch], None]) -> None:
        self.last_granted = 0.0  # time.monotonic()
        self.were_cut_short = False  # by a stop
        self._shutdown = shutdown
        self._wake_worker = wake_worker
        self._complete = complete
        self._waiting: dict[str, deque[WaitingDownload]] = {}  # by site
        self._replaced: set[int] = set()
        self._granted_at: dict[str, float] = {}

    async def lease(self, url: Url, instead_of: Lease | None) -> Lease:
        """Wait for a lease for `url`. Raise NoPage if the site will not take it, or the run stops.

        `instead_of` is a lease that the request can no longer use.
        """
        waiting = WaitingDownload(url, asyncio.get_running_loop().create_future(), time.monotonic())
        self._waiting.setdefault(url.site, deque()).append(waiting)
        if instead_of:
            self._replaced.add(instead_of.token)
        self._wake_worker()
        try:
            async with self._shutdown.interruptible():
                return await waiting.lease
        except asyncio.CancelledError:  # by the caller, perhaps just as the lease came
            if not waiting.lease.cancelled() and not waiting.lease.exception():
                self._put_back(waiting.lease.result())
            raise
        finally:
            self.were_cut_short |= waiting.lease.cancelled() and self._shutdown.reason is not None

    def sites(self) -> Set[str]:
        """Return the sites on which downloads are waiting."""
        for site, queue in list(self._waiting.items()):
            while queue and queue[0].lease.done():
                queue.popleft()
            if not queue:
                del self._waiting[site]
                self._granted_at.pop(site, None)
        return set(self._waiting)

    def in_the_way(self, leases: Iterable[Lease]) -> list[Lease]:
        """Return the leases that hold a connection which they do not use, while downloads are waiting."""
        replaced, self._replaced = self._replaced, set()
        holding = (each for each in leases if not (each.is_released or each.is_direct))
        return [each for each in holding if each.token in replaced or (each.link and _is_idle(each))]

    def next_to_try(self) -> list[WaitingDownload]:
        """Return the first few downloads of each site, the oldest first."""
        heads = (each for queue in self._waiting.values() for each in islice(queue, _MAX_TRIED_PER_SITE))
        return sorted((each for each in heads if not each.lease.done()), key=lambda each: each.since)

    def answer(self, tried: Sequence[WaitingDownload], answers: Sequence[Lease | Pause | NoPage]) -> None:
        """Pass the link store's answers to the downloads."""
        now = time.monotonic()
        for waiting, answer in zip(tried, answers, strict=True):
            waited = now - max(waiting.since, self._granted_at.get(waiting.url.site, 0.0))
            if isinstance(answer, Lease):
                self.last_granted = self._granted_at[waiting.url.site] = now
                if answer.is_direct and waiting.lease.done():
                    self._put_back(answer)
                elif answer.is_direct:
                    waiting.lease.set_result(answer)
            elif waiting.lease.done():
                continue
            elif isinstance(answer, NoPage):
                waiting.lease.set_exception(answer)
            elif waited > MAX_DIRECT_WAIT_SECONDS:
                reason = f"it waited {format_duration(waited)} for {answer.reason}"
                waiting.lease.set_exception(NoPage(State.FAILED, reason, Retry.NEXT_RUN))

    def refuse_circular(self, leases: Iterable[Lease]) -> None:
        """Fail the downloads that wait for a robots.txt whose own request seems to be waiting for them."""
        long_ago = time.monotonic() - _CIRCULAR_SECONDS
        for lease in leases:
            if lease.is_for_robots and not (lease.is_sent or lease.is_released) and lease.granted < long_ago:
                for waiting in self._waiting.get(lease.site, ()):
                    if waiting.url.origin == lease.robots.origin and not waiting.lease.done():
                        reason = "it needs robots.txt, whose request is held up by a middleware that waits for it"
                        waiting.lease.set_exception(NoPage(State.FAILED, reason, Retry.NEXT_RUN))

    def _put_back(self, lease: Lease) -> None:
        self._complete(Fetch(lease, NoPage.put_back().outcome))


def _is_idle(lease: Lease) -> bool:
    if lease.handling.outcome:
        return True
    if lease.download:
        return not lease.download.is_lengthy and time.monotonic() > lease.download.ended + _IDLE_SECONDS
    return not lease.is_sent and time.monotonic() > lease.granted + _IDLE_SECONDS
