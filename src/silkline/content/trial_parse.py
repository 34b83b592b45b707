"""A process that parses HTML within bounds on time and memory, only to see whether that can be done.

It is run by its path and imports nothing of silkline, so that it starts at once. It answers each page with one byte,
or by dying.
"""

import os
import signal
import struct
import sys
from contextlib import suppress

REQUEST = struct.Struct("QQQd")  # the page's bytes, which follow; its greatest depth, or 0; bytes of memory; seconds
PASSED, TOO_DEEP = b"+", b"v"
_UNUSUAL_DEPTH = 100  # asked first, since a selector for the limit takes long to compile


def _serve() -> None:
    from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

    os.write(1, PASSED)  # it has started
    while len(request := sys.stdin.buffer.read(REQUEST.size)) == REQUEST.size:
        size, depth, memory, seconds = REQUEST.unpack(request)
        _set_bounds(memory, seconds)
        tree = LexborHTMLParser(sys.stdin.buffer.read(size), options=LexborDocumentOptions.WO_EVENTS)
        is_too_deep = depth and all(tree.css_first("*>" * each + ":first-child") for each in (_UNUSUAL_DEPTH, depth))
        del tree
        os.write(1, TOO_DEEP if is_too_deep else PASSED)


def _set_bounds(memory: int, seconds: float) -> None:
    if sys.platform != "win32":
        import resource

        signal.setitimer(signal.ITIMER_PROF, seconds)  # CPU time, so that a busy machine refuses no more
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError, OSError):  # the system's own bound is lower
            resource.setrlimit(resource.RLIMIT_DATA, (memory, resource.getrlimit(resource.RLIMIT_DATA)[1]))


if __name__ == "__main__":
    sys.path += sys.argv[1:]
    _serve()
