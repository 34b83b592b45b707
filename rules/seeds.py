"""Parses seed URLs, and seed files in plain-list or CSV form."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from silkline.errors import UsageError
from silkline.model.addresses import literal_address
from silkline.model.urls import MAX_HOST_LENGTH, Url, has_overlong_host, is_plain_host, parse
from silkline.rules.saved_text import open_text

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060\x1a\x00"))
_QUOTE_PAIRS = ("''", '""', "<>", "‘’", "“”")
_HAS_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.I)
_BARE_HOST = re.compile(
    r"(?:localhost|\[[\da-f:]+]|\d+(?:\.\d+){3}|(?:[\w-]+\.)+[^\W\d_][\w-]+\.?)(?::\d+)?(?:[/?#]|$)", re.I
)
SEPARATORS = "\t;,|"
_URL_HEADERS = (r"urls?", r".*\burls?\b.*|.*_url|url_.*", r"(links?|address|web ?sites?|sites?|seeds?|domains?|uri)")
_OPEN_CELL = re.compile(r'(?:^|[\t;,|])"(?:[^"]|"")*+$')
_COMMENT = re.compile(r"\s*#(?![,;\t])")  # "#" can also head a column
_SAMPLE_LINES = 100
_MAX_ROW_LENGTH = 100_000
_UNCLOSED_QUOTE = "a quote is opened here and never closed."

Line = tuple[int, str]


def parse_seed(text: str) -> Url:
    """Parse a URL as a user types it. Raises ValueError with the cause.

    A missing scheme defaults to https, or to http for localhost, an IP address or a port other than 443.
    """
    text = _trim(text)
    if len(text) > MAX_HOST_LENGTH or not text.isascii():  # Punycode lengthens a name
        _check_host_length(text if _HAS_SCHEME.match(text) else f"https://{text}")
    if _HAS_SCHEME.match(text):
        url = parse(text)
        if url is None:
            shown = re.sub(r"(?<![^/])[^/]*@", "", text)[:200]
            raise ValueError(f'"{shown}" is not a valid http or https URL.')
        if re.match(r"\w+:/*[^/?#]*@", text):
            raise ValueError(f"the URL on {url.host} holds a login. Send it as Authorization in network.headers.")
    else:
        text = text.removeprefix("//")
        url = parse(f"https://{text}") if _BARE_HOST.match(text) else None
        if url is None:
            raise ValueError(f'"{text[:200]}" is not a URL. Write it in full, as in https://example.com/.')
        has_port = url.origin != f"https://{url.host}"
        if has_port or url.host == "localhost" or literal_address(url.host):
            url = url if re.match(r"[^/]*:443\b", text) else parse(f"http://{text}") or url
    if not is_plain_host(url.host) or re.search(r"\shttps?://", text):
        raise ValueError(f'"{text[:200]}" is not one URL. Give each seed a line of its own.')
    return url


def _check_host_length(url: str) -> None:
    if has_overlong_host(url):
        raise ValueError(f"the URL's host has over {MAX_HOST_LENGTH} characters, which DNS does not allow.")


def url_argument(text: str) -> Url:
    """Parse a URL that was given to a command or a method. Raises UsageError if it is invalid."""
    try:
        return parse_seed(text)
    except ValueError as error:
        raise UsageError(str(error)) from None


def read_seed_file(path: Path) -> Iterator[Url]:
    """Yield the URLs of a plain list, or of a table's URL column. The file is streamed, so it can be any length."""
    with open_text(path) as file:
        lines = nonblank_lines(path, file)
        sample = list(islice(lines, _SAMPLE_LINES))
        first = next((n for n, (_, line) in enumerate(sample) if _mentions_url(line)), None)
        if first is None:
            raise UsageError(f"{path}: there is no URL in this file. List one a line, or in a CSV column named url.")
        header = sample[first - 1][1] if first else ""
        read_cell = _cell_reader(path, header, sample[first:])
        for number, line in chain(sample[first:], lines):
            try:
                if line != header and (cell := read_cell(line)):
                    yield parse_seed(cell)
            except (ValueError, csv.Error) as error:
                raise UsageError(f"{path}:{number}: {error}") from None


def nonblank_lines(path: Path, file: Iterable[str], comment: re.Pattern[str] = _COMMENT) -> Iterator[Line]:
    """Yield the numbered lines that are neither blank nor comments, joining quoted cells that span lines."""
    numbered = enumerate(file, 1)
    for number, raw in numbered:
        line = raw.translate(_INVISIBLE).rstrip()
        if comment.match(line):
            continue
        while line.count('"') % 2 and _OPEN_CELL.search(line):  # a spreadsheet's cell with a line break in it
            for _, following in numbered:
                line += " " + following.rstrip()
                if len(line) > _MAX_ROW_LENGTH or '"' in following.replace('""', ""):
                    break
            else:
                raise UsageError(f"{path}:{number}: {_UNCLOSED_QUOTE}")
            if len(line) > _MAX_ROW_LENGTH:
                raise UsageError(f"{path}:{number}: {_UNCLOSED_QUOTE}")
        if len(line) > _MAX_ROW_LENGTH:
            raise UsageError(
                f"{path}:{number}: this line has over {_MAX_ROW_LENGTH:,} characters. Put one row on a line."
            )
        if line.strip(SEPARATORS + '" '):
            yield number, line


def _cell_reader(path: Path, header: str, rows: list[Line]) -> Callable[[str], str]:
    """Return a function that extracts the URL from a line."""
    separator = _separator(path, header, rows)
    if separator is None:
        return lambda line: _trim(re.sub(r"(?<!\s)\s+#.*|(?<![,;\t])[,;\t]+$", "", line))
    column = _url_column(path, split_cells(header, separator), split_cells(rows[0][1], separator), rows[0][0])
    return lambda line: "".join(split_cells(line, separator)[column : column + 1])


def _separator(path: Path, header: str, rows: list[Line]) -> str | None:
    """Detect the column separator, or return None for a plain list. A URL may itself contain a comma or semicolon."""
    for separator in SEPARATORS:
        if sum(map(bool, split_cells(header, separator))) > 1 and len(split_cells(rows[0][1], separator)) > 1:
            return separator
    if _named_column(split_cells(header, ",")) is not None:
        return None
    for separator in SEPARATORS:
        table = [split_cells(line.strip().rstrip(separator), separator) for _, line in rows]
        if min(map(len, table)) < 2 or any("?" in cells[0] and separator != "\t" for cells in table):
            continue
        if separator == "\t" or not all(_reads_as_one_url(line) for _, line in rows):
            return separator
        if len(rows) > 1:
            raise UsageError(
                f'{path}:{rows[0][0]}: every line has a "{separator}", which may part columns or belong to the URL. '
                f'Add a header line: "url" for a plain list, or "url{separator}name" for a table.'
            )
    return None


def _url_column(path: Path, header: list[str], row: list[str], number: int) -> int:
    if (named := _named_column(header)) is not None:
        return named
    columns = [n for n, cell in enumerate(row) if "://" in cell] or [n for n, c in enumerate(row) if _looks_like_url(c)]
    if len(columns) != 1:
        raise UsageError(f"{path}:{number}: cannot tell which column holds the seeds. Give it the header url.")
    return columns[0]


def _named_column(header: list[str]) -> int | None:
    matches = (n for name in _URL_HEADERS for n, cell in enumerate(header) if re.fullmatch(name, cell, re.I))
    return next(matches, None)


def split_cells(line: str, separator: str) -> list[str]:
    return [_trim(cell) for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _mentions_url(line: str) -> bool:
    return "://" in line or any(_looks_like_url(_trim(cell).strip('"')) for cell in re.split(r"[\t;,|]|\s#", line))


def _looks_like_url(cell: str) -> bool:
    return bool(re.match(r"[\w+]*:?//|https?:", cell, re.I) or _BARE_HOST.match(cell))


def _reads_as_one_url(line: str) -> bool:
    if re.search(r'[\s"]|[,;|]https?://', line.strip()):
        return False
    try:
        parse_seed(line)
    except ValueError:
        return False
    return True


def _trim(text: str) -> str:
    text = text.translate(_INVISIBLE).strip()
    return text[1:-1].strip() if len(text) > 1 and text[0] + text[-1] in _QUOTE_PAIRS else text
