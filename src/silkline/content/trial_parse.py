"""A subprocess that test-parses HTML under time and memory limits.

The script is run by path and imports nothing from silkline, so it starts quickly. For each page it replies with one
byte, or dies if the page exceeds a limit.
"""

import os
import signal
import struct
import sys
from contextlib import suppress

REQUEST = struct.Struct("QQQd")  # length of the HTML that follows; maximum depth or 0; memory in bytes; seconds
PASSED, TOO_DEEP = b"+", b"v"
_UNUSUAL_DEPTH = 100  # checked first, since the selector for the full limit is slow to compile


def _serve() -> None:
    from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

    os.write(1, PASSED)  # report readiness
    while len(request := sys.stdin.buffer.read(REQUEST.size)) == REQUEST.size:
        size, depth, memory, seconds = REQUEST.unpack(request)
        _set_limits(memory, seconds)
        tree = LexborHTMLParser(sys.stdin.buffer.read(size), options=LexborDocumentOptions.WO_EVENTS)
        is_too_deep = depth and all(tree.css_first("*>" * each + ":first-child") for each in (_UNUSUAL_DEPTH, depth))
        del tree
        os.write(1, TOO_DEEP if is_too_deep else PASSED)


def _set_limits(memory: int, seconds: float) -> None:
    if sys.platform != "win32":
        import resource

        signal.setitimer(signal.ITIMER_PROF, seconds)  # CPU time, so that machine load does not affect the result
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError, OSError):  # the system's hard limit is lower
            resource.setrlimit(resource.RLIMIT_DATA, (memory, resource.getrlimit(resource.RLIMIT_DATA)[1]))


if __name__ == "__main__":
    sys.path += sys.argv[1:]
    _serve()
