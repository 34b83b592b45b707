"""Making text from the web safe to store and to show."""

import json
import re
from hashlib import blake2b

# Databases refuse NUL and lone surrogates, and terminals obey the other control codes.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_STARTS_A_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")


def printable(text: str) -> str:
    """`text` without control codes. Tabs and line feeds stay."""
    return text if text.replace("\n", " ").isprintable() else _UNPRINTABLE.sub("", text)


def one_line(text: str) -> str:
    """Printable `text` with each run of white space made one space."""
    text = text.strip().replace("\n", " ")
    if "  " not in text and text.isprintable():  # then it has no other white space than single spaces
        return text
    return printable(" ".join(text.split()))


def hash64(text: str) -> int:
    """A hash that fits a signed 64-bit column, and is the same in every process and release."""
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)


def json_line(value: object) -> str:
    """A line of JSON Lines. Other scripts stay readable; control codes and look-alike line ends are escaped."""
    line = json.dumps(value, ensure_ascii=False)
    return _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", line) + "\n"


def csv_cell(value: object) -> str:
    """What a spreadsheet shows and does not run. Write it in quotes: some also split at a semicolon or a tab."""
    if value is None:
        return ""
    if not isinstance(value, str):
        return json_line(value).strip()
    text = printable(value)
    return f"'{text}" if _STARTS_A_FORMULA.match(text) else text
