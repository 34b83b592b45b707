"""Streams the lines of an access log, plain or gzipped, in any detectable encoding."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from silkline.analytics.access_logs.log_lines import LogEntry, parse_line
from silkline.decoding import UTF8_UNLESS_MARKED, detect_encoding
from silkline.errors import SilklineError, UsageError

MAX_LINE_LENGTH = 65_536
_MAX_LINES_TO_DETECT = 1000  # a file with no valid entry in this many lines is not an access log
_SEPARATOR = re.compile(r"[ \t]+")
_OTHER_FORMATS = {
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
    """The log is corrupt or truncated. Raised after the lines before the damage have been yielded."""


def read_log(path: Path, cookie_name: str | None = None) -> Iterator[tuple[str, LogEntry | None]]:
    """Yield each non-blank line with its parsed entry, or with None if the line is malformed.

    Raises UsageError if the file is not an access log.
    """
    first, previous = "", None
    for number, (line, has_newline) in enumerate(_lines(path), 1):
        entry, first = parse_line(line, cookie_name) if len(line) < MAX_LINE_LENGTH else None, first or line
        if entry and previous and not has_newline and entry.agent is None and previous.agent is not None:
            entry = None  # a partial last line, which the server is still writing
        previous = entry or previous
        if not previous and number == _MAX_LINES_TO_DETECT:
            break
        yield line, entry
    if first and not previous:
        kind = next((f"{kind}, and " for start, kind in _OTHER_FORMATS.items() if re.match(start, first)), "")
        raise UsageError(f"{path} is {kind}not an access log in the common or combined format, plain or gzip.")


def _lines(path: Path) -> Iterator[tuple[str, bool]]:
    """Yield each non-blank line, and whether it ended with a newline."""
    try:
        with path.open("rb") as file:
            text = _as_text(file)
            while line := text.readline(MAX_LINE_LENGTH):
                rest = line
                while len(rest) == MAX_LINE_LENGTH and not rest.endswith("\n"):
                    rest = text.readline(MAX_LINE_LENGTH)
                # Concatenated files have byte order marks in the middle, and truncated files have NULs.
                if stripped := line.lstrip("\ufeff\0").strip():
                    yield _collapse_spaces(stripped) if rest is line else line, line.endswith("\n")
    except (EOFError, zlib.error, gzip.BadGzipFile, UnicodeError):
        raise DamagedLog(f"{path} is damaged or cut short. The lines before that point were read.") from None
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None


def _collapse_spaces(line: str) -> str:
    """Collapse runs of spaces and tabs. Servers escape a tab inside a field, so a bare tab is a separator."""
    return _SEPARATOR.sub(" ", line) if "\t" in line or "  " in line else line


def _as_text(file: io.BufferedReader) -> TextIO:
    content = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    return io.TextIOWrapper(content, detect_encoding(content.peek(2), UTF8_UNLESS_MARKED), errors="surrogateescape")
