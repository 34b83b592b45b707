"""Making text from the web safe to store and to show."""

import re

# Databases refuse NUL and lone surrogates, and terminals obey the other control codes.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` without control codes. Tabs and line feeds stay."""
    return text if text.isprintable() else _UNPRINTABLE.sub("", text)


def one_line(text: str) -> str:
    """Printable `text` with each run of white space made one space."""
    return printable(" ".join(text.split()))
