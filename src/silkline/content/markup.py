"""HTML parsing with limits on time and memory.

A parse cannot be interrupted, so HTML that is not clearly cheap is first test-parsed in a subprocess, which dies if it
exceeds the limits.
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
from silkline.content.markup_costs import MAX_TAGS, is_surely_cheap
from silkline.model.fetches import NoPage
from silkline.model.links import State

MAX_DEPTH = MAX_TAGS
# Ordinary pages need about 10 bytes of memory and 10 ns per byte of HTML.
_BASE_MEMORY, _MEMORY_PER_BYTE, _MAX_MEMORY = 40_000_000, 50, 250_000_000
_BASE_SECONDS, _SECONDS_PER_BYTE = 1.0, 200e-9
# Otherwise glibc releases memory after each page, and reallocating it takes as long as the parse.
_KEEP_FREED_MEMORY = {"MALLOC_TRIM_THRESHOLD_": "20000000", "MALLOC_MMAP_THRESHOLD_": "4000000"}
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)  # a service manager sends these to every process


class CostlyMarkup(NoPage):
    """The HTML is too deeply nested, or would take too much time or memory to parse."""

    def __init__(self, reason: str) -> None:
        super().__init__(State.SKIPPED, reason)


def parse_html(html: str) -> LexborHTMLParser:
    """Parse HTML, or raise CostlyMarkup. May block while a subprocess test-parses the HTML."""
    source = html.encode(errors="ignore")
    if not is_surely_cheap(source):
        _TRIAL_PARSER.run(source)
    return LexborHTMLParser(source, options=LexborDocumentOptions.WO_EVENTS)


class _TrialParser:
    """Runs test parses, one at a time, in a subprocess that starts on demand and exits when its stdin closes."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None

    def run(self, source: bytes) -> None:
        memory = min(_BASE_MEMORY + _MEMORY_PER_BYTE * len(source), _MAX_MEMORY)
        depth = MAX_DEPTH if source.count(b"<") > MAX_TAGS else 0  # checking depth adds half to the parse time
        request = trial_parse.REQUEST.pack(len(source), depth, memory, _BASE_SECONDS + _SECONDS_PER_BYTE * len(source))
        with self._lock:
            child = self._child if self._child and self._child.poll() is None else self._start()
            if not (reply := self._exchange(request, source)):
                status = child.wait()
                self.close()
                if -status in _STOP_SIGNALS:
                    raise OSError("the process that tries out HTML was stopped")
                raise CostlyMarkup("its HTML would take too much time or memory to parse")
            if (
                psutil.Process(child.pid).memory_info().rss > _BASE_MEMORY
            ):  # the next page could reuse this, evading its limit
                self.close()
        if reply == trial_parse.TOO_DEEP:
            raise CostlyMarkup(f"its HTML nests more than {MAX_DEPTH:,} elements deep")

    def close(self) -> None:
        if child := self._child:
            self._child = None
            with suppress(OSError), child:  # leaving the block closes the pipes and waits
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
            start_new_session=True,  # so that Ctrl-C is not mistaken for an exceeded limit
        )
        if not self._exchange():
            self.close()
            raise OSError("the process that tries out HTML did not start")
        return child

    def _exchange(self, *parts: bytes) -> bytes:
        """Send `parts` and return the one-byte reply, or b"" if the subprocess has died."""
        assert self._child
        assert self._child.stdin
        assert self._child.stdout
        with suppress(BrokenPipeError):
            self._child.stdin.writelines(parts)
            self._child.stdin.flush()
        return self._child.stdout.read(1)


_TRIAL_PARSER = _TrialParser()
atexit.register(_TRIAL_PARSER.close)
