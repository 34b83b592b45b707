"""Running document readers in other processes, where one that hangs, swells or crashes costs a single file."""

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

LONGEST_READING = 30.0  # seconds
MOST_MEMORY = 1_000_000_000

_PROGRAM = "from silkline.documents.reading_process import serve; serve()"
_FILES_PER_PROCESS = 500  # what a library leaks must not add up to the bound on memory


class ReadingCutShort(Exception):
    """The reader ran out of time or memory, or its process died."""


class ReaderRaised(Exception):
    """The reader raised an error that it did not mean to."""


class ReadingProcesses:
    """`read` blocks. Each thread that is in it has a process to itself; they start at need, and are used again."""

    def __init__(self, seconds: float = LONGEST_READING, memory: int = MOST_MEMORY) -> None:
        self._seconds = seconds
        self._memory = memory
        self._lock = threading.Lock()
        self._idle: list[_Process] = []
        self._all: set[_Process] = set()

    def read(self, build: Callable[[], DocumentReader], file: DocumentFile) -> DocumentText:
        request = pickle.dumps((sys.path, pickle.dumps(build), file, self._seconds, self._memory))
        process = self._take()
        answer = {}
        try:
            answer = json.loads(process.ask(request, self._seconds))
        finally:
            self._give_back(process, is_sound="text" in answer or "unreadable" in answer)
        if "unreadable" in answer:
            raise UnreadableDocument(answer["unreadable"])
        if "out_of_memory" in answer:
            raise ReadingCutShort(f"needed more than {self._memory // 10**6}MB of memory")
        if "raised" in answer:
            raise ReaderRaised(answer["raised"])
        text = answer["text"]
        return DocumentText(**text | {"blocks": [TextBlock(*block) for block in text["blocks"]]})

    def close(self) -> None:
        with self._lock:
            for process in self._all:
                process.kill()
            for process in self._idle:
                process.close()
            self._idle.clear()

    def _take(self) -> "_Process":
        with self._lock:
            while self._idle:
                if not (process := self._idle.pop()).has_ended:  # if it died waiting, the next file is not to blame
                    return process
                self._all.discard(process)
                process.close()
            self._all.add(process := _Process())
            return process

    def _give_back(self, process: "_Process", *, is_sound: bool) -> None:
        with self._lock:
            if is_sound and process.files < _FILES_PER_PROCESS:
                self._idle.append(process)
                return
            self._all.discard(process)
        process.close()


class _Process:
    def __init__(self) -> None:
        # In a session of its own, which Ctrl-C does not reach. It ends when its input does.
        command = [sys.executable, "-P", "-c", _PROGRAM]
        self._child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
        self.files = 0

    @property
    def has_ended(self) -> bool:
        return self._child.poll() is not None

    def ask(self, request: bytes, seconds: float) -> bytes:
        assert self._child.stdin
        assert self._child.stdout
        self.files += 1
        overdue = threading.Event()

        def give_up() -> None:
            overdue.set()
            self.kill()

        timer = threading.Timer(seconds, give_up)
        timer.daemon = True
        timer.start()
        try:
            with suppress(OSError):
                self._child.stdin.write(request)
                self._child.stdin.flush()
            if (answer := self._child.stdout.readline()).endswith(b"\n"):
                return answer
            status = self._child.wait()
        finally:
            timer.cancel()
        if overdue.is_set():
            raise ReadingCutShort(f"took more than {seconds:g}s")
        how = f"signal {-status}" if status < 0 else f"exit status {status}"
        raise ReadingCutShort(f"crashed or ran out of memory ({how})")

    def kill(self) -> None:
        """With any program that the reader has started, which would keep the pipes open."""
        if sys.platform != "win32" and self._child.returncode is None:
            with suppress(OSError):
                os.killpg(self._child.pid, signal.SIGKILL)
        self._child.kill()

    def close(self) -> None:
        self.kill()
        with suppress(OSError), self._child:  # which closes the pipes, and waits
            pass
