"""`silkline crawl --for-library`: the child process of `Crawl.run`. `library/child_process.py` describes the pipes."""

import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from silkline.cli.crawl import crawl
from silkline.cli.helper_processes import crawl_file_from_parent, parent_gone
from silkline.errors import SilklineError, UsageError
from silkline.text import json_line, printable

_STOP_TIMEOUT_SECONDS = 25.0  # longer than the wait for the helpers of --workers


def run_for_library(path: Path, *, workers: int, capacity: int | None, watch: bool, verbose: bool) -> None:
    """Run a crawl, and send its summary or its error to the parent process."""
    reply_pipe = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # keep plugins' output out of the reply
    sys.stdout = sys.stderr
    try:
        crawl_file, interrupt = crawl_file_from_parent(path), threading.Event()
        threading.Thread(target=_stop_when_asked, args=[interrupt], name="stop", daemon=True).start()
        summary = crawl(
            crawl_file, workers=workers, capacity=capacity, watch=watch, verbose=verbose, interrupt=interrupt
        )
        summary.print()
        summary.require_a_seed()
        reply = summary.run.record()
    except SilklineError as error:
        notes = [*map(printable, getattr(error, "__notes__", []))]
        reply = {"error": printable(str(error)), "is_usage_error": isinstance(error, UsageError), "notes": notes}
    with suppress(BrokenPipeError), reply_pipe:
        reply_pipe.write(json_line(reply).encode())


def _stop_when_asked(interrupt: threading.Event) -> None:
    """Interrupt the crawl when the parent asks or dies, and exit if the crawl is stuck, as when a plugin hangs."""
    parent_gone().wait()
    interrupt.set()
    time.sleep(_STOP_TIMEOUT_SECONDS)
    os._exit(1)  # the store survives this, as it does a kill
