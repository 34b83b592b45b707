"""Parsing a site's HTML, unless that would take time or memory out of all proportion.

A parse cannot be interrupted. So HTML that is not plainly cheap is first tried in another process, which may die of it.
"""

import atexit
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import psutil
import selectolax
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from silkline.content import trial_parse
from silkline.content.markup_costs import MOST_TAGS, is_surely_cheap
from silkline.model.fetches import NoPage
from silkline.model.links import State

DEEPEST = MOST_TAGS
# Ordinary pages take about 10 bytes and 10 ns for each byte.
_LEAST_MEMORY, _MEMORY_A_BYTE, _MOST_MEMORY = 40_000_000, 50, 250_000_000
_LEAST_SECONDS, _SECONDS_A_BYTE = 1.0, 200e-9
# Otherwise glibc hands it back after each page, and getting it again takes as long as the parse.
_KEEP_FREED_MEMORY = {"MALLOC_TRIM_THRESHOLD_": "20000000", "MALLOC_MMAP_THRESHOLD_": "4000000"}
_STOPS = (signal.SIGTERM, signal.SIGINT)  # a service manager sends one to every process


class CostlyMarkup(NoPage):
    def __init__(self, reason: str) -> None:
        super().__init__(State.SKIPPED, reason)


def parse_html(html: str) -> LexborHTMLParser:
    """Raises CostlyMarkup."""
    source = html.encode(errors="ignore")
    if not is_surely_cheap(source):
        _TRIALS.run(source)
    return LexborHTMLParser(source, options=LexborDocumentOptions.WO_EVENTS)


class _Trials:
    """One at a time. The process starts at first need, and ends when its input does."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None

    def run(self, source: bytes) -> None:
        memory = min(_LEAST_MEMORY + _MEMORY_A_BYTE * len(source), _MOST_MEMORY)
        depth = DEEPEST if source.count(b"<") > MOST_TAGS else 0  # measuring it takes half as long as the parse
        request = trial_parse.REQUEST.pack(len(source), depth, memory, _LEAST_SECONDS + _SECONDS_A_BYTE * len(source))
        with self._lock:
            child = self._child if self._child and self._child.poll() is None else self._start()
            if not (answer := self._ask(request, source)):
                status = child.wait()
                self.close()
                if -status in _STOPS:
                    raise OSError("the process that tries out HTML was stopped")
                raise CostlyMarkup("its HTML would take too much time or memory to parse")
            if psutil.Process(child.pid).memory_info().rss > _LEAST_MEMORY:  # the next page could use it unbounded
                self.close()
        if answer == trial_parse.TOO_DEEP:
            raise CostlyMarkup(f"its HTML nests more than {DEEPEST:,} elements deep")

    def close(self) -> None:
        if child := self._child:
            self._child = None
            with suppress(OSError), child:  # which closes its pipes, and waits for it
                child.kill()

    def _start(self) -> subprocess.Popen[bytes]:
        self.close()
        libraries = Path(selectolax.__file__).parents[1]
        self._child = child = subprocess.Popen(
            [sys.executable, "-P", "-S", trial_parse.__file__, libraries],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | _KEEP_FREED_MEMORY,
            start_new_session=True,  # Ctrl-C must not pass for a refusal
        )
        if not self._ask():
            self.close()
            raise OSError("the process that tries out HTML did not start")
        return child

    def _ask(self, *parts: bytes) -> bytes:
        """Empty if the process has died."""
        assert self._child
        assert self._child.stdin
        assert self._child.stdout
        with suppress(BrokenPipeError):
            self._child.stdin.writelines(parts)
            self._child.stdin.flush()
        return self._child.stdout.read(1)


_TRIALS = _Trials()
atexit.register(_TRIALS.close)
