"""Decides when a worker's commits run, and in which thread."""

import asyncio
from collections.abc import Callable, Sequence
from math import inf

from silkline.model.fetches import Fetch
from silkline.model.links import LinkCandidate
from silkline.schedulers.backlog import Backlog
from silkline.threads import ThreadPool

_LOCKED_SITE_SECONDS = 0.005  # a fetch that is due may still wait for the update of its site


class Committer:
    """Commits the backlog's batches, each after the links that were added before it.

    On PostgreSQL a commit runs beside leasing, and only for fetches whose sites are updated: ending a lease frees its
    connection. SQLite has one writer, so there a commit goes before leasing, and updates the sites itself.
    """

    def __init__(
        self,
        thread: ThreadPool,
        commit: Callable[[Sequence[LinkCandidate], Sequence[Fetch]], None],
        after_commit: Callable[[Sequence[Fetch]], None],
        *,
        runs_beside_leasing: bool,
    ) -> None:
        self.fetches: Sequence[Fetch] = ()  # being committed
        self._thread = thread
        self._commit = commit
        self._after_commit = after_commit
        self._runs_beside_leasing = runs_beside_leasing
        self._candidates: list[LinkCandidate] = []
        self._running: asyncio.Task[None] | None = None

    @property
    def is_busy(self) -> bool:
        return bool(self._running or self._candidates)

    def add_link(self, candidate: LinkCandidate) -> None:
        self._candidates.append(candidate)

    def seconds_until_due(self, backlog: Backlog) -> float:
        """Return the seconds until the worker must take a turn for the sake of a commit."""
        if self._running:  # its end wakes the worker
            return inf
        return max(backlog.seconds_left(), _LOCKED_SITE_SECONDS * self._runs_beside_leasing)

    async def before_leasing(self, backlog: Backlog) -> None:
        """Raise the error of an earlier commit, if it had one."""
        if self._running and self._running.done():
            running, self._running = self._running, None
            running.result()
        if not self._runs_beside_leasing:
            self.fetches = backlog.take_if_due(only_with_updated_sites=False)
            await self._run(self._take_candidates())

    def after_leasing(self, backlog: Backlog, on_done: Callable[[], None]) -> None:
        backlog.drop_finished()
        if self._runs_beside_leasing and not self._running:
            self.fetches = backlog.take_if_due(only_with_updated_sites=True)
            if self.fetches or self._candidates:
                self._running = asyncio.create_task(self._run(self._take_candidates()))
                self._running.add_done_callback(lambda _: on_done())

    def _take_candidates(self) -> list[LinkCandidate]:
        candidates, self._candidates = self._candidates, []
        return candidates

    async def _run(self, candidates: Sequence[LinkCandidate]) -> None:
        if candidates or self.fetches:
            await self._thread.run(self._commit, candidates, self.fetches)
            committed, self.fetches = self.fetches, ()
            self._after_commit(committed)
