"""A thread pool for running blocking work off the event loop."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar, TypeVarTuple

_Result = TypeVar("_Result")
_Arguments = TypeVarTuple("_Arguments")


class ThreadPool:
    """A pool of daemon threads that start on demand. With one thread, jobs run in order.

    The standard pool joins its threads at exit, so one stuck in DNS or in a plugin would delay Ctrl-C.
    """

    def __init__(self, name: str, size: int = 1) -> None:
        self._name = name
        self._size = size
        self._started = 0
        self._began: dict[int, float] = {}  # the running jobs, by thread
        self._idle = threading.Semaphore(0)
        self._jobs: SimpleQueue[tuple[Future[Any], Callable[..., Any], tuple[Any, ...]] | None] = SimpleQueue()

    def run(self, function: Callable[[*_Arguments], _Result], *arguments: *_Arguments) -> asyncio.Future[_Result]:
        future: Future[_Result] = Future()
        self._jobs.put((future, function, arguments))
        if self._started < self._size and not self._idle.acquire(blocking=False):
            self._started += 1
            threading.Thread(target=self._work, name=self._name, daemon=True).start()
        return asyncio.wrap_future(future)

    def longest_job_seconds(self) -> float:
        """Return for how long the oldest of the running jobs has run."""
        return max((time.monotonic() - began for began in self._began.copy().values()), default=0.0)

    def close(self) -> None:
        """Let the threads exit after the queued jobs, without waiting for them."""
        for _ in range(self._started):
            self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            future, function, arguments = job
            if future.set_running_or_notify_cancel():
                self._began[threading.get_ident()] = time.monotonic()
                try:
                    future.set_result(function(*arguments))
                except Exception as error:
                    future.set_exception(error)
                except BaseException as error:  # sys.exit() in a plugin, or a panic in a Rust library
                    future.set_exception(RuntimeError(repr(error)))
                del self._began[threading.get_ident()]
            del job, future, function, arguments
            self._idle.release()
