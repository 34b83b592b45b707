"""A pool of subprocesses for document readers, so that a hang, a crash or runaway memory use fails only one file."""

import json
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from silkline.plugins import DocumentFile, DocumentReader, DocumentText, TextBlock, UnreadableDocument

TIMEOUT_SECONDS = 30.0
MAX_MEMORY_BYTES = 1_000_000_000

_PROGRAM = "from silkline.documents.reading_process import serve; serve()"
_FILES_PER_PROCESS = 500  # restart before a library's leaks add up to the memory limit


class ReaderAborted(Exception):
    """The reader ran out of time or memory, or its process died."""


class ReaderRaised(Exception):
    """The reader raised an unexpected exception."""


class ReaderPool:
    """A pool of reader subprocesses, started on demand and reused. Each concurrent `read` has its own."""

    def __init__(self, seconds: float = TIMEOUT_SECONDS, memory: int = MAX_MEMORY_BYTES) -> None:
        self._seconds = seconds
        self._memory = memory
        self._lock = threading.Lock()
        self._idle: list[_ReaderProcess] = []
        self._all: set[_ReaderProcess] = set()

    def read(self, build: Callable[[], DocumentReader], file: DocumentFile) -> DocumentText:
        """Read `file` in a subprocess with the reader that `build` returns. Blocks until the reader finishes.

        Raises UnreadableDocument, ReaderAborted or ReaderRaised.
        """
        request = pickle.dumps((sys.path, pickle.dumps(build), file, self._seconds, self._memory))
        process = self._acquire()
        reply = {}
        try:
            reply = json.loads(process.exchange(request, self._seconds))
        finally:
            self._release(process, is_reusable="text" in reply or "unreadable" in reply)
        if "unreadable" in reply:
            raise UnreadableDocument(reply["unreadable"])
        if "out_of_memory" in reply:
            raise ReaderAborted(f"needed more than {self._memory // 10**6}MB of memory")
        if "raised" in reply:
            raise ReaderRaised(reply["raised"])
        text = reply["text"]
        return DocumentText(**text | {"blocks": [TextBlock(*block) for block in text["blocks"]]})

    def close(self) -> None:
        with self._lock:
            for process in self._all:
                process.kill()
            for process in self._idle:
                process.close()
            self._idle.clear()

    def _acquire(self) -> "_ReaderProcess":
        with self._lock:
            while self._idle:
                if not (process := self._idle.pop()).has_exited:  # an idle process's death must not fail the next file
                    return process
                self._all.discard(process)
                process.close()
            self._all.add(process := _ReaderProcess())
            return process

    def _release(self, process: "_ReaderProcess", *, is_reusable: bool) -> None:
        with self._lock:
            if is_reusable and process.files_read < _FILES_PER_PROCESS:
                self._idle.append(process)
                return
            self._all.discard(process)
        process.close()


class _ReaderProcess:
    def __init__(self) -> None:
        # A new session keeps Ctrl-C from reaching the child, which exits when its stdin closes.
        command = [sys.executable, "-P", "-c", _PROGRAM]
        self._child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
        self.files_read = 0

    @property
    def has_exited(self) -> bool:
        return self._child.poll() is not None

    def exchange(self, request: bytes, seconds: float) -> bytes:
        assert self._child.stdin
        assert self._child.stdout
        self.files_read += 1
        timed_out = threading.Event()

        def on_timeout() -> None:
            timed_out.set()
            self.kill()

        timer = threading.Timer(seconds, on_timeout)
        timer.daemon = True
        timer.start()
        try:
            with suppress(OSError):
                self._child.stdin.write(request)
                self._child.stdin.flush()
            if (reply := self._child.stdout.readline()).endswith(b"\n"):
                return reply
            status = self._child.wait()
        finally:
            timer.cancel()
        if timed_out.is_set():
            raise ReaderAborted(f"took more than {seconds:g}s")
        cause = f"signal {-status}" if status < 0 else f"exit status {status}"
        raise ReaderAborted(f"crashed or ran out of memory ({cause})")

    def kill(self) -> None:
        """Kill the process and any that the reader has started, which would keep the pipes open."""
        if sys.platform != "win32" and self._child.returncode is None:
            with suppress(OSError):
                os.killpg(self._child.pid, signal.SIGKILL)
        self._child.kill()

    def close(self) -> None:
        self.kill()
        with suppress(OSError), self._child:  # leaving the block closes the pipes and waits
            pass
