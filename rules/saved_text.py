"""Opening a text file however an editor or a spreadsheet saved it."""

import codecs
from pathlib import Path
from typing import TextIO

from silkline.content.charset import guess_encoding, python_codec
from silkline.errors import UsageError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_NOT_TEXT = {
    b"PK\x03\x04": "a spreadsheet, a document or a zip archive",
    b"\xd0\xcf\x11\xe0": "a spreadsheet or a document",
    b"\x1f\x8b": "compressed",
    b"{\\rtf": "rich text",
    b"%PDF": "a PDF",
}
_SAMPLE_BYTES = 65_536


def open_text(path: Path) -> TextIO:
    """Every kind of line end reads as a line feed."""
    try:
        return path.open(encoding=_encoding_of(path), errors="replace")
    except FileNotFoundError:
        raise UsageError(f"{path}: no such file.") from None
    except OSError as error:
        raise UsageError(f"{path}: cannot be read: {error.strerror}.") from None


def _encoding_of(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(64)
        for signature, kind in _NOT_TEXT.items():
            if start.startswith(signature):
                raise UsageError(f"{path}: this file is {kind}. Save it as plain text or CSV.")
        if marked := next((encoding for mark, encoding in _MARKS if start.startswith(mark)), None):
            return marked
        if start.count(0) > len(start) // 4:
            return "utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"
        file.seek(0)
        sample = bytearray()
        for line in file:  # only the lines beyond ASCII tell encodings apart, and they may come late
            if not line.isascii():
                sample += line
                if len(sample) > _SAMPLE_BYTES:
                    break
    return python_codec(guess_encoding(bytes(sample))).name
