"""A worker's handle on one reader process."""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from math import inf
from typing import Any

from silkline.model.fetches import NoPage
from silkline.readers.job_errors import CostlyMarkup, ReaderAborted, ReaderRaised
from silkline.readers.replies import Ending, decode_reply, receive, send

_PROGRAM = "from silkline.readers.serving import serve; serve({memory}, {lifeline})"
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",  # each of numpy's threads would reserve memory
    # Otherwise glibc releases memory after each page, and reallocating it takes as long as the parse.
    "MALLOC_TRIM_THRESHOLD_": "20000000",
    "MALLOC_MMAP_THRESHOLD_": "4000000",
}
_PIPE_BYTES = 256 * 1024  # most pages then pass in one write


class ReaderLost(ReaderAborted):
    """Another program killed the reader, so its job may not be at fault."""


class ReaderProcess:
    """A reader, which starts when this object is made. One thread at a time may give it a job."""

    def __init__(self, memory: int) -> None:
        self.is_ready = False  # it has finished starting
        self.seconds_left = inf  # until it is killed; the pool counts this down
        self._memory = memory
        self._is_killed = False
        self._lifeline: int | None = None
        lifeline, inherited = os.getpid(), []
        if sys.platform == "linux":
            lifeline, self._lifeline = os.pipe()
            inherited.append(lifeline)
        try:
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM.format(memory=memory, lifeline=lifeline)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=_PIPE_BYTES,
                env=os.environ | _ENVIRONMENT,
                pass_fds=inherited,
                start_new_session=True,  # out of reach of Ctrl-C, and in a group with whatever it starts
            )
        except OSError:
            self._cut_lifeline()
            raise
        finally:
            for descriptor in inherited:
                os.close(descriptor)
        assert self._child.stdin
        assert self._child.stdout
        self._jobs, self._replies = self._child.stdin, self._child.stdout
        if sys.platform == "linux":
            import fcntl

            for pipe in (self._jobs, self._replies):
                with suppress(OSError):  # the user's quota for pipes is used up
                    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    @property
    def is_usable(self) -> bool:
        return not self._is_killed and self._child.poll() is None

    def wait_until_ready(self) -> None:
        try:
            receive(self._replies)
        except EOFError:
            self.kill()
            raise OSError("a reader process did not start") from None
        self.is_ready = True

    def call(self, function: Callable[..., Any], arguments: tuple[Any, ...], seconds: float) -> Any:
        """Return the function's result. Raise its NoPage, or a ReaderFailure."""
        job = pickle.dumps((sys.path, pickle.dumps((function, arguments), pickle.HIGHEST_PROTOCOL)))
        self.seconds_left, is_fit = seconds, False
        try:
            send(self._jobs, job)
            ending, value, is_fit = decode_reply(receive(self._replies))
        except (EOFError, OSError):
            raise self._cause_of_death(seconds) from None
        finally:
            self.seconds_left = inf
            if not is_fit:
                self.kill()
        match ending:
            case Ending.RETURNED:
                return value
            case Ending.NO_PAGE:
                raise NoPage.with_outcome(value)
            case Ending.TOO_COSTLY:
                raise CostlyMarkup(value)
            case Ending.OUT_OF_MEMORY:
                raise ReaderAborted(f"needed more than {self._memory // 10**6}MB of memory")
            case Ending.RAISED:
                raise ReaderRaised(value)

    def kill(self) -> None:
        """Kill the process, and any that a plugin has started in it. Any thread may call this."""
        self._is_killed = True
        if sys.platform != "win32" and self._child.returncode is None:
            with suppress(OSError):
                os.killpg(self._child.pid, signal.SIGKILL)
        self._child.kill()

    def close(self) -> None:
        self.kill()
        with suppress(OSError), self._child:  # leaving the block closes the pipes and waits
            self._cut_lifeline()

    def _cut_lifeline(self) -> None:
        if self._lifeline is not None:
            os.close(self._lifeline)
            self._lifeline = None

    def _cause_of_death(self, seconds: float) -> NoPage:
        status = self._child.wait()
        if self.seconds_left <= 0:
            return ReaderAborted(f"took more than {seconds:g}s")
        cause = f"crashed or ran out of memory ({f'signal {-status}' if status < 0 else f'exit status {status}'})"
        if sys.platform != "win32":
            if status == -signal.SIGPROF:  # see `confined`
                return CostlyMarkup()
            if status == -signal.SIGKILL and not self._is_killed:
                return ReaderLost(cause)
        return ReaderAborted(cause)
