"""Sanitises, hashes and serialises text from the web."""

import json
import re
from hashlib import blake2b

# Databases refuse NUL and lone surrogates, and terminals obey the other control codes.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_STARTS_A_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")


def printable(text: str) -> str:
    """Remove control codes from `text`, except tabs and line feeds."""
    return text if text.replace("\n", " ").isprintable() else _UNPRINTABLE.sub("", text)


def one_line(text: str) -> str:
    """Remove control codes from `text`, and collapse each run of white space to one space."""
    text = text.strip().replace("\n", " ")
    if "  " not in text and text.isprintable():  # fast path: only single spaces remain
        return text
    return printable(" ".join(text.split()))


def hash64(text: str) -> int:
    """Return a signed 64-bit hash that is stable across processes and releases."""
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)


def json_line(value: object) -> str:
    """Serialise `value` as a line of JSON Lines.

    Non-ASCII text stays readable; control codes and Unicode line separators are escaped.
    """
    line = json.dumps(value, ensure_ascii=False)
    return _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", line) + "\n"


def csv_cell(value: object) -> str:
    """Format `value` as a CSV cell that a spreadsheet will not run as a formula.

    The caller must quote the cell, because some spreadsheets also split at semicolons and tabs.
    """
    if value is None:
        return ""
    if not isinstance(value, str):
        return json_line(value).strip()
    text = printable(value)
    return f"'{text}" if _STARTS_A_FORMULA.match(text) else text
