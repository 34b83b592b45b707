"""Reads ratings from a file saved by a spreadsheet, with a visitor, a URL and a number in each row."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from silkline.errors import UsageError
from silkline.model.urls import Url
from silkline.rules.saved_text import open_text
from silkline.rules.seeds import SEPARATORS, Line, nonblank_lines, parse_seed, split_cells

_HEADERS = {
    "visitor": r"(visitor|user|reader)([ _]?(id|name))?",
    "url": r"(page[ _]?)?url|page|link",
    "rating": r"rating|score|stars|value",
}
_NUMBER = re.compile(r"[-+]?(\d{1,9}([.,]\d*)?|[.,]\d+)(e(\+?0?\d|-\d\d?))?", re.I)
_COMMENT = re.compile(r"\s*#( |$)")  # "#12" is a visitor
_MAX_TITLE_ROWS = 20


class RatedUrl(NamedTuple):
    """One visitor's rating of a URL."""

    visitor: str
    url: Url
    value: float


def read_ratings(path: Path) -> Iterator[RatedUrl]:
    """Yield the file's ratings, skipping rows whose rating is empty. Raises UsageError for a bad file.

    Without a header, the columns are visitor, URL and rating.
    """
    is_empty = True
    with open_text(path) as file:
        lines = nonblank_lines(path, file, _COMMENT)
        if first := _first_row(path, lines):
            (_, header), separator, named = first
            width = len(split_cells(header, separator)) if named else 3
            for number, line in chain(first[:1], lines):
                try:
                    rated = None if named and line == header else _parse_row(split_cells(line, separator), named, width)
                except (ValueError, csv.Error) as error:
                    raise UsageError(f"{path}:{number}: {error}") from None
                if rated:
                    is_empty = False
                    yield rated
    if is_empty:
        raise UsageError(f"{path}: there is no rating in this file.")


def _first_row(path: Path, lines: Iterator[Line]) -> tuple[Line, str, list[int] | None] | None:
    """Find the header or first data row; return the line, its separator and the columns that it names.

    Skips title lines and Excel's `sep=` hint, but never a row that may be a rating.
    """
    skipped: list[int] = []
    for number, line in islice(lines, _MAX_TITLE_ROWS):
        with suppress(csv.Error):
            if layout := _layout(line):
                return (number, line), *layout
        skipped.append(number)
        if "://" in line:
            break
    if skipped:
        header = ",".join(_HEADERS)
        raise UsageError(f"{path}:{skipped[0]}: cannot tell the columns. Begin the file with the header {header}.")
    return None


def _layout(line: str) -> tuple[str, list[int] | None] | None:
    """Detect the separator and, in a header, the three columns. Return None for neither a header nor a rating."""
    for separator in SEPARATORS:
        cells = split_cells(line, separator)
        found = [[n for n, cell in enumerate(cells) if re.fullmatch(name, cell, re.I)] for name in _HEADERS.values()]
        if all(found):
            return separator, [
                _best_column(name, columns, cells) for name, columns in zip(_HEADERS, found, strict=True)
            ]
        if len(cells) >= 3 and not any(cells[3:]) and _NUMBER.fullmatch(cells[2]):
            return separator, None
    return None


def _best_column(name: str, columns: list[int], cells: list[str]) -> int:
    """Choose among matching columns, preferring the one whose header contains `name`.

    Next to `url`, a `page` column is a title; next to `rating`, a `score` column is something else.
    """
    return next((column for column in columns if name in cells[column].lower()), columns[0])


def _parse_row(cells: list[str], named: list[int] | None, width: int) -> RatedUrl | None:
    if any(cells[width:]):
        raise ValueError("this row has more cells than the first. Put quotes around a cell that holds the separator.")
    visitor, url, value = ("".join(cells[column : column + 1]) for column in named or range(3))
    if not visitor or not url:
        raise ValueError("a row needs a visitor, a URL and a rating.")
    if value and not _NUMBER.fullmatch(value):
        raise ValueError(f'the rating "{value[:50]}" is not a number of up to nine digits.')
    return RatedUrl(visitor, parse_seed(url), float(value.replace(",", "."))) if value else None
