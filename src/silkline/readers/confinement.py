"""The limits that a reader process puts on itself. Only Linux enforces those on memory."""

import mmap
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from silkline.readers.job_errors import NeedsReader

_is_allowed = False


def allow_confining() -> None:
    """Declare that this process is a reader: it runs one job at a time, and may be killed for exceeding a limit."""
    global _is_allowed
    _is_allowed = True


def cap_memory(limit: int) -> None:
    """Limit this process to `limit` bytes from now on, and forbid core dumps."""
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError, OSError):  # the system's hard limit is lower
            resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))


@contextmanager
def confined(memory: int, seconds: float) -> Iterator[None]:
    """Let the block allocate `memory` more bytes, and kill the process with SIGPROF after `seconds` of CPU time.

    Raise NeedsReader in any process but a reader.
    """
    if not _is_allowed:
        raise NeedsReader
    if sys.platform == "win32":
        yield
        return
    import resource

    before = resource.getrlimit(resource.RLIMIT_DATA)
    with suppress(ValueError, OSError):  # the hard limit is lower
        resource.setrlimit(resource.RLIMIT_DATA, (memory_in_use() + memory, before[1]))
    signal.setitimer(signal.ITIMER_PROF, seconds)  # CPU time, so that the machine's load does not affect the result
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)
        signal.setitimer(signal.ITIMER_PROF, 0)


def memory_in_use() -> int:
    """Return the bytes that count toward this process's limit on memory. Outside Linux, its resident size."""
    if sys.platform == "linux":
        with open("/proc/self/statm", "rb", buffering=0) as sizes:  # noqa: PTH123
            return int(sizes.read(200).split()[5]) * mmap.PAGESIZE
    import psutil

    return int(psutil.Process().memory_info().rss)
