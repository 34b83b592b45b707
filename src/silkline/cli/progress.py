"""A running crawl's progress: a live line on a terminal, and a plain one now and then elsewhere."""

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

_PLAIN_EVERY = 5.0
_WORTH_EXPLAINING = 2.0  # seconds without an answer


class Progress:
    def __init__(self, parts: CrawlParts) -> None:
        self._worker, self._store, self._relay = parts.worker, parts.store, parts.relay
        self._began = time.monotonic()
        self._counts = dict.fromkeys(State, 0)
        self._stored = self._checks = self._unsent = 0
        self._count_again_at = 0.0

    def line(self) -> str:
        worker, elapsed = self._worker, time.monotonic() - self._began
        self._count()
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
        elif quiet >= _WORTH_EXPLAINING and time.monotonic() - self._store.database.locked_at < 1:
            parts.append("waiting for the store, which another program has locked")
        elif (pause := worker.pause) and quiet + pause.seconds >= _WORTH_EXPLAINING:
            parts.append(f"waiting {format_duration(pause.seconds)} for {pause.reason}")
        elif quiet >= _WORTH_EXPLAINING and (url := worker.oldest_request()):
            parts.append(f"waiting for an answer from {url}")
        return printable(", ".join(parts))

    @contextmanager
    def shown(self) -> Iterator[None]:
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

    def _count(self) -> None:
        """Counting takes longer with more sites, so it is done less often."""
        began = time.monotonic()
        if began >= self._count_again_at:
            with suppress(StoreError), self._store.read() as transaction:
                self._counts, run = transaction.reports.totals(), transaction.crawl.run()
                self._stored, self._checks = run.pages - run.checks, run.checks
                self._unsent = transaction.outbox.count_unsent() if self._relay else 0
            self._count_again_at = began + max(0.5, 50 * (time.monotonic() - began))

    def _print_until(self, ended: threading.Event) -> None:
        wait = _WORTH_EXPLAINING
        while not ended.wait(wait):
            err.print(self.line())
            wait = _PLAIN_EVERY


class LogToConsole(logging.Handler):
    """Log lines appear above the live line."""

    def emit(self, record: logging.LogRecord) -> None:
        err.print(printable(self.format(record)))
