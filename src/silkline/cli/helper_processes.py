"""Runs the extra worker processes of `crawl --workers N`, which stop when the parent process does."""

import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from silkline.rules.crawl_dict import DICT_PATH, CrawlDict
from silkline.rules.crawl_file import CrawlFile

logger = logging.getLogger(__name__)

_EXIT_TIMEOUT_SECONDS = 10.0
_RESTART_DELAY_SECONDS = 1.0


@contextmanager
def running_helpers(
    count: int, options: list[str], crawl_file: CrawlFile, interrupted: threading.Event
) -> Iterator[None]:
    """Run `count` helper processes during the block, and restart any that a signal kills.

    Each one's standard input is a pipe from this process. It closes to stop the helper, or when this process dies.
    """
    ending = threading.Event()
    path = crawl_file.path if crawl_file.path == DICT_PATH else crawl_file.path.absolute()
    command = [sys.executable, "-P", "-m", "silkline", "crawl", "--helper", *options, str(path)]

    def hold_pipe(pipe: IO[bytes] | None) -> None:
        assert pipe
        with suppress(OSError), pipe:
            pipe.write(crawl_file.for_child())
            pipe.flush()
            interrupted.wait()

    def run_one() -> int:
        helper = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=sys.__stderr__)
        threading.Thread(target=hold_pipe, args=[helper.stdin], name="helper's pipe", daemon=True).start()
        return helper.wait()

    def supervise() -> None:
        while (status := run_one()) < 0:
            if ending.wait(_RESTART_DELAY_SECONDS) or interrupted.is_set():
                return
            logger.warning("A worker was killed by signal %d. Starting another.", -status)

    supervisors = [threading.Thread(target=supervise, name="helper", daemon=True) for _ in range(count)]
    for thread in supervisors:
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


def crawl_file_from_parent(path: Path) -> CrawlFile:
    """In a child process, load the crawl file, or the dict that the parent sends in its place."""
    if path != DICT_PATH:
        return CrawlFile(path)
    if not (line := sys.stdin.buffer.readline()).endswith(b"\n"):
        raise KeyboardInterrupt  # the parent was stopped while sending it
    return CrawlDict.from_line(line)


def parent_gone() -> threading.Event:
    """In a child process, return an event that is set when the parent writes to the pipe, closes it or dies."""
    gone = threading.Event()

    def watch() -> None:
        with suppress(OSError):
            os.read(sys.stdin.fileno(), 1)
        gone.set()

    threading.Thread(target=watch, name="parent", daemon=True).start()
    return gone
