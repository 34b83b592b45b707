"""The pool through which all untrusted HTML and documents are read."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager, nullcontext, suppress
from typing import TypeVar, TypeVarTuple

from silkline.readers.job_errors import NeedsReader
from silkline.readers.process_supply import ProcessSupply
from silkline.readers.reader_process import ReaderLost
from silkline.readers.sizing import PoolSize
from silkline.threads import ThreadPool

PAGE_SECONDS = 120.0
MAX_MEMORY_BYTES = 1_000_000_000

_MAX_BYTES_HELD = 100_000_000
_LOCAL_THREADS = 4  # so that one slow page does not hold up the rest
# A crawl is busy once it has read for this long, beyond this share of its time. Starting a reader then pays.
_BUSY_SECONDS, _BUSY_SHARE = 0.3, 0.05

_Result = TypeVar("_Result")
_Arguments = TypeVarTuple("_Arguments")


class ReaderPool:
    """Runs jobs that parse untrusted input, so that a hang, a crash or runaway memory use costs only that input.

    A job is a function and its arguments, which must pickle. Its result may hold only what `decode_reply` accepts.
    Its module is imported in the reader, and should import neither Scrapy, the stores nor the crawl file's schema.

    `run` and `call` first try the job in this process. If it comes to HTML that is not surely cheap, `parse_html`
    raises NeedsReader and the job begins again in a reader, so it must have no side effects.
    Every method raises the job's own NoPage, or a ReaderFailure.

    `interruptible` wraps each wait of the event loop.
    """

    def __init__(
        self,
        size: PoolSize | None = None,
        interruptible: Callable[[], AbstractAsyncContextManager[None]] = nullcontext,
        memory: int = MAX_MEMORY_BYTES,
    ) -> None:
        self.size = size or PoolSize()
        self.is_spreading = False  # the crawl has been busy and there are cores to spare: pages belong in the readers
        self._interruptible = interruptible
        self._processes = ProcessSupply(self.size.processes, memory)
        self._local_threads = ThreadPool("reading", _LOCAL_THREADS)
        self._waiting_threads = ThreadPool("reader", self.size.for_one_kind)
        self._bytes_held = 0
        self._busy_seconds, self._counted_at = 0.0, time.monotonic()

    async def run(
        self, job: Callable[[*_Arguments], _Result], *arguments: *_Arguments, is_quick: bool = False
    ) -> _Result:
        """Run a job in a thread, or on the event loop if it `is_quick`; and in a reader if it proves to need one."""
        with suppress(NeedsReader):
            return await self.run_here(lambda: job(*arguments), is_quick=is_quick)
        return await self.run_in_reader(job, *arguments)

    async def run_here(self, job: Callable[[], _Result], *, is_quick: bool) -> _Result:
        """Like `run`, but leave NeedsReader to the caller."""

        def call() -> _Result:
            began = time.thread_time()
            try:
                return job()
            finally:
                self._count(time.thread_time() - began)

        if is_quick:
            return call()
        async with self._interruptible():
            return await self._local_threads.run(call)

    async def run_in_reader(self, job: Callable[[*_Arguments], _Result], *arguments: *_Arguments) -> _Result:
        def call() -> _Result:
            began = time.monotonic()
            try:
                return self.call_in_reader(job, *arguments)
            finally:
                self._count(time.monotonic() - began)

        async with self._interruptible():
            return await self._waiting_threads.run(call)

    def call(self, job: Callable[[*_Arguments], _Result], *arguments: *_Arguments) -> _Result:
        """Like `run`, but block."""
        with suppress(NeedsReader):
            return job(*arguments)
        return self.call_in_reader(job, *arguments)

    def call_in_reader(
        self, job: Callable[[*_Arguments], _Result], *arguments: *_Arguments, seconds: float = PAGE_SECONDS
    ) -> _Result:
        """Run a job in a reader, for at most `seconds`, and block until it ends."""
        result: _Result
        try:
            with self._processes.borrowed() as reader:
                result = reader.call(job, arguments, seconds)
        except ReaderLost:
            with self._processes.borrowed() as reader:
                result = reader.call(job, arguments, seconds)
        return result

    @contextmanager
    def holding(self, size: int) -> Iterator[None]:
        """Count a body of `size` bytes toward `is_full` during the block. Use this only on the event loop."""
        self._bytes_held += size
        try:
            yield
        finally:
            self._bytes_held -= size

    def is_full(self) -> bool:
        """Decide whether so many bytes are waiting to be read that no more should be fetched."""
        return self._bytes_held > _MAX_BYTES_HELD

    def close(self) -> None:
        self._local_threads.close()
        self._waiting_threads.close()
        self._processes.close()

    def _count(self, seconds: float) -> None:
        """Add to the time spent reading. A lost update between threads does no harm."""
        now, seconds = time.monotonic(), min(seconds, _BUSY_SECONDS / 8)  # a few slow pages make no busy crawl
        self._busy_seconds = max(self._busy_seconds - _BUSY_SHARE * (now - self._counted_at), 0) + seconds
        self._counted_at = now
        if self.size.spreads and self._busy_seconds > _BUSY_SECONDS:
            self.is_spreading = True
