"""Ratings, as spreadsheets save them: a visitor, a URL and a number in each row."""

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
from silkline.rules.seeds import SEPARATORS, Line, cells_of, filled_lines, parse_seed

_HEADERS = {
    "visitor": r"(visitor|user|reader)([ _]?(id|name))?",
    "url": r"(page[ _]?)?url|page|link",
    "rating": r"rating|score|stars|value",
}
_NUMBER = re.compile(r"[-+]?(\d{1,9}([.,]\d*)?|[.,]\d+)(e(\+?0?\d|-\d\d?))?", re.I)
_COMMENT = re.compile(r"\s*#( |$)")  # "#12" is a visitor
_MOST_TITLE_ROWS = 20


class RatedUrl(NamedTuple):
    visitor: str
    url: Url
    value: float


def read_ratings(path: Path) -> Iterator[RatedUrl]:
    """Without a header, the columns are visitor, URL and rating. A row with an empty rating is passed over."""
    is_empty = True
    with open_text(path) as file:
        lines = filled_lines(path, file, _COMMENT)
        if first := _first_row(path, lines):
            (_, header), separator, named = first
            width = len(cells_of(header, separator)) if named else 3
            for number, line in chain(first[:1], lines):
                try:
                    rated = None if named and line == header else _rating(cells_of(line, separator), named, width)
                except (ValueError, csv.Error) as error:
                    raise UsageError(f"{path}:{number}: {error}") from None
                if rated:
                    is_empty = False
                    yield rated
    if is_empty:
        raise UsageError(f"{path}: there is no rating in this file.")


def _first_row(path: Path, lines: Iterator[Line]) -> tuple[Line, str, list[int] | None] | None:
    """With its layout. Titles, and Excel's `sep=` hint, are passed over, but never a row that may be a rating."""
    passed: list[int] = []
    for number, line in islice(lines, _MOST_TITLE_ROWS):
        with suppress(csv.Error):
            if layout := _layout(line):
                return (number, line), *layout
        passed.append(number)
        if "://" in line:
            break
    if passed:
        header = ",".join(_HEADERS)
        raise UsageError(f"{path}:{passed[0]}: cannot tell the columns. Begin the file with the header {header}.")
    return None


def _layout(line: str) -> tuple[str, list[int] | None] | None:
    """The separator, and the three columns if the line names them."""
    for separator in SEPARATORS:
        cells = cells_of(line, separator)
        found = [[n for n, cell in enumerate(cells) if re.fullmatch(name, cell, re.I)] for name in _HEADERS.values()]
        if all(found):
            return separator, [_likeliest(name, columns, cells) for name, columns in zip(_HEADERS, found, strict=True)]
        if len(cells) >= 3 and not any(cells[3:]) and _NUMBER.fullmatch(cells[2]):
            return separator, None
    return None


def _likeliest(name: str, columns: list[int], cells: list[str]) -> int:
    """Beside `url`, a `page` is a title; beside `rating`, a `score` is something else."""
    return next((column for column in columns if name in cells[column].lower()), columns[0])


def _rating(cells: list[str], named: list[int] | None, width: int) -> RatedUrl | None:
    if any(cells[width:]):
        raise ValueError("this row has more cells than the first. Put quotes around a cell that holds the separator.")
    visitor, url, value = ("".join(cells[column : column + 1]) for column in named or range(3))
    if not visitor or not url:
        raise ValueError("a row needs a visitor, a URL and a rating.")
    if value and not _NUMBER.fullmatch(value):
        raise ValueError(f'the rating "{value[:50]}" is not a number of up to nine digits.')
    return RatedUrl(visitor, parse_seed(url), float(value.replace(",", "."))) if value else None
