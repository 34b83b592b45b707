"""Starts, lends out and ends a pool's reader processes."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from silkline.model.fetches import NoPage
from silkline.readers.reader_process import ReaderProcess

_PATIENCE_SECONDS = 0.1  # a job waits this long for a busy reader before another is started
_IDLE_SECONDS = 120.0  # an unused reader is then ended
_START_SECONDS = 60.0
_TICK_SECONDS = 0.25


class ProcessSupply:
    """Keeps at most `size` readers. They start one at a time, and only while jobs have to wait."""

    def __init__(self, size: int, memory: int) -> None:
        self._size = size
        self._memory = memory
        self._changed = threading.Condition()
        self._all: set[ReaderProcess] = set()
        self._idle: list[ReaderProcess] = []  # the last is reused first, so that spare ones expire
        self._is_watched = False
        self._closed = threading.Event()

    @contextmanager
    def borrowed(self) -> Iterator[ReaderProcess]:
        """Wait for a reader, and have it for the block."""
        reader = self._acquire()
        try:
            if not reader.is_ready:
                reader.wait_until_ready()
            yield reader
        finally:
            self._release(reader)

    def close(self) -> None:
        """End every reader, and wait until they are gone. Their jobs fail."""
        with self._changed:
            self._closed.set()
            for reader in self._all:
                reader.kill()
            while self._idle:
                self._discard(self._idle.pop())
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._all, timeout=_TICK_SECONDS)

    def _acquire(self) -> ReaderProcess:
        patient_until = time.monotonic() + _PATIENCE_SECONDS
        with self._changed:
            while not self._closed.is_set():
                if self._idle:
                    if (reader := self._idle.pop()).is_usable:
                        return reader
                    self._discard(reader)
                elif not self._all or (time.monotonic() >= patient_until and self._may_grow()):
                    return self._start()
                else:
                    self._changed.wait(_PATIENCE_SECONDS)
        raise NoPage.put_back()

    def _may_grow(self) -> bool:
        return len(self._all) < self._size and all(reader.is_ready for reader in self._all)

    def _start(self) -> ReaderProcess:
        self._all.add(reader := ReaderProcess(self._memory))
        reader.seconds_left = _START_SECONDS
        if not self._is_watched:
            threading.Thread(target=self._watch, name="reader clock", daemon=True).start()
            self._is_watched = True
        return reader

    def _release(self, reader: ReaderProcess) -> None:
        with self._changed:
            if reader.is_ready and reader.is_usable:
                reader.seconds_left = _IDLE_SECONDS
                self._idle.append(reader)
            else:
                self._discard(reader)
            self._changed.notify_all()

    def _discard(self, reader: ReaderProcess) -> None:
        self._all.remove(reader)
        reader.close()

    def _watch(self) -> None:
        """Kill the readers whose time is up. Counting ticks leaves out the time for which the worker was suspended."""
        while not self._closed.wait(_TICK_SECONDS):
            with self._changed:
                for reader in list(self._all):
                    reader.seconds_left -= _TICK_SECONDS
                    if reader.seconds_left <= 0 and reader in self._idle:
                        self._idle.remove(reader)
                        self._discard(reader)
                    elif reader.seconds_left <= 0:
                        reader.kill()
