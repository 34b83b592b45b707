"""Runs `silkline crawl` in a child process, because Twisted's reactor cannot restart or share a running event loop.

The child's standard input carries the configuration if that is a dict. It then stays open: one more byte, or its end
when the parent dies, stops the crawl. The child's standard output carries one line of JSON: the summary or the error.
"""

import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, TextIO

from silkline.errors import SilklineError, UsageError
from silkline.rules.crawl_file import CrawlFile

_CHILD_OPTION = "--for-library"
_LAST_OUTPUT_SECONDS = 2.0  # a process that a plugin left running may keep the pipe open


def run_in_child(crawl_file: CrawlFile, options: list[str]) -> dict[str, Any]:
    """Run the crawl with these command-line options. Return its summary, or raise the error that ended it."""
    if _CHILD_OPTION in sys.argv:  # each child would start another
        raise UsageError(
            "Crawl.run() was called in a crawl's own process. Put plugins in a module of their own, "
            'or call run() under `if __name__ == "__main__":`.'
        )
    child = _start([_CHILD_OPTION, *options, str(crawl_file.path)])
    assert child.stdin
    assert child.stdout
    forwarder = threading.Thread(target=_forward, args=[child.stderr, sys.stderr], name="crawl output", daemon=True)
    try:
        forwarder.start()
        with suppress(BrokenPipeError):  # its exit status says why
            child.stdin.write(crawl_file.for_child())
            child.stdin.flush()
        reply = child.stdout.readline()
        child.wait()
    finally:
        _stop(child)
        if forwarder.is_alive():
            forwarder.join(_LAST_OUTPUT_SECONDS)
    return _summary_in(reply, child.returncode)


def _start(arguments: list[str]) -> subprocess.Popen[bytes]:
    """Start the child in this process group, so that Ctrl-C reaches it even when `run` is not in the main thread."""
    # The environment passes `sys.path` on to the child's own children too.
    folders = [str(Path(each).absolute()) for each in sys.path if isinstance(each, str)]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(each for each in folders if os.pathsep not in each)}
    is_redirected = sys.stderr is None or sys.stderr is not sys.__stderr__
    if is_redirected:  # Jupyter sets FORCE_COLOR, which would fill a notebook with the live line's control codes
        environment |= {"PYTHONIOENCODING": "utf-8", "TTY_COMPATIBLE": "0"}
    command = [sys.executable, "-P", "-m", "silkline", "crawl", *arguments]
    pipe = subprocess.PIPE
    try:
        return subprocess.Popen(
            command, env=environment, stdin=pipe, stdout=pipe, stderr=pipe if is_redirected else None
        )
    except OSError as error:
        raise SilklineError(f"The crawl's process could not be started: {error}") from None


def _forward(source: IO[bytes] | None, target: TextIO) -> None:
    """Copy the child's log to a `sys.stderr` that has been replaced, as in a notebook."""
    if source:
        with source:
            for line in source:
                with suppress(Exception):  # keep reading, or the child would block
                    target.write(line.decode(errors="replace"))
                    target.flush()


def _stop(child: subprocess.Popen[bytes]) -> None:
    """Ask the child to stop if it is still running, and wait for it. A second KeyboardInterrupt kills it."""
    assert child.stdin
    assert child.stdout
    try:
        with suppress(OSError), child.stdin:
            if child.poll() is None:
                child.stdin.write(b".")  # closing is not enough if a fork of this process holds the pipe too
        child.stdout.close()  # or a long summary would block the child
        child.wait()
    finally:
        child.kill()
        child.wait()


def _summary_in(reply: bytes, status: int) -> dict[str, Any]:
    if not reply.endswith(b"\n"):
        if status == 0:
            raise SilklineError("Stopped before the crawl began.")
        cause = f"was killed by signal {-status}" if status < 0 else f"ended with exit status {status}"
        raise SilklineError(f"The crawl's process {cause}. What it had stored is kept, and the next run resumes.")
    found: dict[str, Any] = json.loads(reply)
    if "error" in found:
        error = (UsageError if found["is_usage_error"] else SilklineError)(found["error"])
        for note in found["notes"]:
            error.add_note(note)
        raise error
    return found
