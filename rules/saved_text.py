"""Opens user-supplied text files in whatever encoding an editor or a spreadsheet saved them."""

from pathlib import Path
from typing import TextIO

from silkline.decoding import decode_file, decode_keeping_bytes
from silkline.errors import UsageError

_NON_TEXT_SIGNATURES = {
    b"PK\x03\x04": "a spreadsheet, a document or a zip archive",
    b"\xd0\xcf\x11\xe0": "a spreadsheet or a document",
    b"\x1f\x8b": "compressed",
    b"{\\rtf": "rich text",
    b"%PDF": "a PDF",
}
_SNIFF_BYTES = 64


def open_text(path: Path) -> TextIO:
    """Open a text file in the encoding that it was saved in. Every kind of line end reads as a line feed."""
    try:
        _refuse_other_formats(path)
        return decode_file(path.open("rb"))
    except FileNotFoundError:
        raise UsageError(f"{path}: no such file.") from None
    except OSError as error:
        raise UsageError(f"{path}: cannot be read: {error.strerror}.") from None


def _refuse_other_formats(path: Path) -> None:
    with path.open("rb") as file:
        start = file.read(_SNIFF_BYTES)
    for signature, kind in _NON_TEXT_SIGNATURES.items():
        if start.startswith(signature):
            raise UsageError(f"{path}: this file is {kind}. Save it as plain text or CSV.")
    if (text := decode_keeping_bytes(start)).count("\0") > len(text) // 4:
        raise UsageError(f"{path}: this file is binary, UTF-32, or UTF-16 with no byte-order mark. Save it as UTF-8.")
