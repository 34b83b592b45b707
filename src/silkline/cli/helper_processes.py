"""Runs the extra worker processes of `crawl --workers N`, which stop when the parent process does."""

import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

logger = logging.getLogger(__name__)

_EXIT_TIMEOUT_SECONDS = 10.0
_RESTART_DELAY_SECONDS = 1.0


@contextmanager
def running_helpers(count: int, arguments: list[str], interrupted: threading.Event) -> Iterator[None]:
    """Run `count` helper processes during the block, and restart any that a signal kills.

    Their standard input is a pipe from this process. It closes to stop them, or when this process dies.
    """
    read_end, write_end = os.pipe()
    ending = threading.Event()
    command = [sys.executable, "-P", "-m", "silkline", "crawl", "--helper", *arguments]

    def supervise() -> None:
        while (status := subprocess.call(command, stdin=read_end, stdout=sys.__stderr__)) < 0:
            if ending.wait(_RESTART_DELAY_SECONDS) or interrupted.is_set():
                return
            logger.warning("A worker was killed by signal %d. Starting another.", -status)

    def close_pipe() -> None:
        interrupted.wait()
        os.close(write_end)

    supervisors = [threading.Thread(target=supervise, name="helper", daemon=True) for _ in range(count)]
    for thread in (*supervisors, threading.Thread(target=close_pipe, name="helpers' pipe", daemon=True)):
        thread.start()
    try:
        yield
    finally:
        ending.set()
        for _ in range(2):  # wait for the helpers to finish, then tell them to stop and wait again
            deadline = time.monotonic() + _EXIT_TIMEOUT_SECONDS
            for supervisor in supervisors:
                supervisor.join(max(deadline - time.monotonic(), 0))
            interrupted.set()


def parent_gone() -> threading.Event:
    """In a helper process, return an event that is set when the parent closes the pipe or dies."""
    gone = threading.Event()

    def watch() -> None:
        with suppress(OSError):
            os.read(sys.stdin.fileno(), 1)
        gone.set()

    threading.Thread(target=watch, name="parent", daemon=True).start()
    return gone
