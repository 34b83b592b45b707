"""Prints text, tables and JSON. Text from sites and files is never interpreted as markup or control codes."""

import shlex
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from silkline.rules.units import format_duration
from silkline.text import json_line, printable

_PIPED_WIDTH = 1000  # lines that go to a file or a pipe are not wrapped


class _SafeConsole(Console):
    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(printable(text), **options)


out = _SafeConsole(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = _SafeConsole(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def print_json(value: object) -> None:
    sys.stdout.buffer.write(json_line(value).encode())


def print_table(console: Console, rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> None:
    """Print `rows`, which must not be empty, as a table with integer columns right-aligned."""
    rows = list(rows)
    table = Table(box=None, show_header=bool(header), pad_edge=False, header_style="bold")
    for position, cell in enumerate(rows[0]):
        numeric = isinstance(cell, int)
        table.add_column(header[position] if header else "", justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(f"{cell:,}" if isinstance(cell, int) else printable(str(cell or ""))) for cell in row))
    if console.is_terminal:
        console.print(table, soft_wrap=False)
        return
    piped = Console(width=_PIPED_WIDTH, color_system=None)
    with piped.capture() as captured:
        piped.print(table)
    console.print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def counted(count: int, noun: str) -> str:
    """Format a count with its noun, such as `1 page` or `1,200 pages`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def ago(timestamp: float | None, now: float) -> str:
    return "never" if timestamp is None else f"{format_duration(max(now - timestamp, 0))} ago"


def command(verb: str, file: Path, rest: str = "") -> str:
    """Format a silkline command line that the user can paste into a shell."""
    return f"silkline {verb} {shlex.quote(str(file))} {rest}".strip()
