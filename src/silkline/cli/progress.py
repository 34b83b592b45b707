"""Shows a running crawl's progress: a live line on a terminal, and periodic plain lines elsewhere."""

import logging
import textwrap
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from silkline.cli.output import err
from silkline.crawl.assembly import CrawlParts
from silkline.errors import StoreError
from silkline.model.links import State
from silkline.rules.units import format_duration
from silkline.text import printable

_PLAIN_INTERVAL_SECONDS = 5.0
_QUIET_SECONDS = 2.0  # after this long without a response, say what the crawl is waiting for


class ProgressDisplay:
    """Displays a crawl's counts and, when no responses arrive, what it is waiting for."""

    def __init__(self, parts: CrawlParts) -> None:
        self._worker, self._store, self._relay = parts.worker, parts.store, parts.relay
        self._began = time.monotonic()
        self._counts = dict.fromkeys(State, 0)
        self._stored = self._checks = self._unsent = 0
        self._refresh_at = 0.0

    def line(self) -> str:
        worker, elapsed = self._worker, time.monotonic() - self._began
        self._refresh_counts()
        stored, totals = self._stored, self._counts
        parts = [
            f"{format_duration(elapsed)}: {stored:,} stored ({stored / max(elapsed, 1):.1f}/s)",
            *([f"{self._checks:,} checked"] if self._checks else []),
            f"{totals[State.QUEUED] + totals[State.FETCHING]:,} queued",
            f"{totals[State.FAILED]:,} failed",
        ]
        quiet = time.monotonic() - worker.last_completion
        if self._relay and self._relay.problem:
            parts.append(f"{self._unsent:,} waiting for the search server ({self._relay.problem.rstrip('.')})")
        if outage := self._store.outage:
            parts.append(f"waiting for the store ({str(outage).rstrip('.')})")
        elif quiet >= _QUIET_SECONDS and time.monotonic() - self._store.database.locked_at < 1:
            parts.append("waiting for the store, which another program has locked")
        elif (pause := worker.pause) and quiet + pause.seconds >= _QUIET_SECONDS:
            parts.append(f"waiting {format_duration(pause.seconds)} for {pause.reason}")
        elif quiet >= _QUIET_SECONDS and (url := worker.oldest_request()):
            parts.append(f"waiting for an answer from {url}")
        return printable(", ".join(parts))

    @contextmanager
    def shown(self) -> Iterator[None]:
        """Display progress for the duration of the block."""
        if err.is_terminal:
            spinner = Spinner("dots")

            def render() -> Spinner:
                spinner.update(text=Text(textwrap.fill(self.line(), err.width - 3)))
                return spinner

            with Live(get_renderable=render, console=err, transient=True, refresh_per_second=8, redirect_stdout=False):
                yield
            return
        ended = threading.Event()
        threading.Thread(target=self._print_until, args=[ended], name="progress", daemon=True).start()
        try:
            yield
        finally:
            ended.set()

    def _refresh_counts(self) -> None:
        """Refresh the counts if they are due. The interval grows with the query's cost, which grows with the sites."""
        began = time.monotonic()
        if began >= self._refresh_at:
            with suppress(StoreError), self._store.read() as transaction:
                self._counts, run = transaction.reports.totals(), transaction.crawl.run()
                self._stored, self._checks = run.pages - run.checks, run.checks
                self._unsent = transaction.outbox.count_unsent() if self._relay else 0
            self._refresh_at = began + max(0.5, 50 * (time.monotonic() - began))

    def _print_until(self, ended: threading.Event) -> None:
        wait = _QUIET_SECONDS
        while not ended.wait(wait):
            err.print(self.line())
            wait = _PLAIN_INTERVAL_SECONDS


class ConsoleLogHandler(logging.Handler):
    """Prints log lines above the live progress line."""

    def emit(self, record: logging.LogRecord) -> None:
        err.print(printable(self.format(record)))
