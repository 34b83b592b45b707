"""Streaming an access log, however it was saved."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from silkline.analytics.access_logs.log_lines import Request, parse_line
from silkline.decoding import UTF8_UNLESS_MARKED, detect_encoding
from silkline.errors import SilklineError, UsageError

LONGEST_LINE = 65_536
_LINES_TO_PROVE_ITSELF = 1000
_SEPARATOR = re.compile(r"[ \t]+")
_OTHER_KINDS = {
    r"PK\x03\x04": "a zip archive",
    r"BZh\d": "compressed with bzip2",
    r".7zXZ": "compressed with xz",
    r"\(./.": "compressed with Zstandard",
    r".{257}ustar": "a tar archive",
    r"%PDF": "a PDF",
    r"#(Software|Version|Fields)": "a W3C extended log",
    r'\[?\s*{|\[\s*"|\[$': "JSON",
    r"<": "HTML or XML",
    r"\[\w{3} \w{3} |\d{4}/\d\d/\d\d [\d:]+ \[": "an error log",
    r".*\x00": "binary data",
}


class DamagedLog(SilklineError):
    """The lines before the damage have been given."""


def read_log(path: Path, cookie_name: str | None = None) -> Iterator[tuple[str, Request | None]]:
    """Each line that is not blank, with None if it is bad. Raises UsageError for a file of another kind."""
    first, previous = "", None
    for number, (line, is_ended) in enumerate(_lines(path), 1):
        request, first = parse_line(line, cookie_name) if len(line) < LONGEST_LINE else None, first or line
        if request and previous and not is_ended and request.agent is None and previous.agent is not None:
            request = None  # the server is still writing it
        previous = request or previous
        if not previous and number == _LINES_TO_PROVE_ITSELF:
            break
        yield line, request
    if first and not previous:
        kind = next((f"{kind}, and " for start, kind in _OTHER_KINDS.items() if re.match(start, first)), "")
        raise UsageError(f"{path} is {kind}not an access log in the common or combined format, plain or gzip.")


def _lines(path: Path) -> Iterator[tuple[str, bool]]:
    """Each with whether it had a line end."""
    try:
        with path.open("rb") as file:
            text = _as_text(file)
            while line := text.readline(LONGEST_LINE):
                rest = line
                while len(rest) == LONGEST_LINE and not rest.endswith("\n"):
                    rest = text.readline(LONGEST_LINE)
                if stripped := line.lstrip("\ufeff\0").strip():  # joined files have marks within; truncated ones, NULs
                    yield _evenly_spaced(stripped) if rest is line else line, line.endswith("\n")
    except (EOFError, zlib.error, gzip.BadGzipFile, UnicodeError):
        raise DamagedLog(f"{path} is damaged or cut short. The lines before that point were read.") from None
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None


def _evenly_spaced(line: str) -> str:
    """Servers escape a tab within a field, so a bare one parts two fields."""
    return _SEPARATOR.sub(" ", line) if "\t" in line or "  " in line else line


def _as_text(file: io.BufferedReader) -> TextIO:
    content = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    return io.TextIOWrapper(content, detect_encoding(content.peek(2), UTF8_UNLESS_MARKED), errors="surrogateescape")
