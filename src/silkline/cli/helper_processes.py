"""The further processes of `crawl --workers N`. Each is a worker like any other, which stops when this process does."""

import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

logger = logging.getLogger(__name__)

_TIME_TO_FINISH = 10.0
_RESTART_AFTER = 1.0


@contextmanager
def running_helpers(count: int, arguments: list[str], interrupted: threading.Event) -> Iterator[None]:
    """Their standard input is a pipe from here. It closes when they are to stop, or when this process dies."""
    reading, writing = os.pipe()
    ending = threading.Event()
    command = [sys.executable, "-P", "-m", "silkline", "crawl", "--helper", *arguments]

    def keep_running() -> None:
        while (status := subprocess.call(command, stdin=reading, stdout=sys.__stderr__)) < 0:
            if ending.wait(_RESTART_AFTER) or interrupted.is_set():
                return
            logger.warning("A worker was killed by signal %d. Starting another.", -status)

    def close_pipe() -> None:
        interrupted.wait()
        os.close(writing)

    keepers = [threading.Thread(target=keep_running, name="helper", daemon=True) for _ in range(count)]
    for thread in (*keepers, threading.Thread(target=close_pipe, name="helpers' pipe", daemon=True)):
        thread.start()
    try:
        yield
    finally:
        ending.set()
        for _ in ("by themselves", "when told to"):
            deadline = time.monotonic() + _TIME_TO_FINISH
            for keeper in keepers:
                keeper.join(max(deadline - time.monotonic(), 0))
            interrupted.set()


def parent_gone() -> threading.Event:
    """In a helper: set when it is to stop."""
    gone = threading.Event()

    def watch() -> None:
        with suppress(OSError):
            os.read(sys.stdin.fileno(), 1)
        gone.set()

    threading.Thread(target=watch, name="parent", daemon=True).start()
    return gone
