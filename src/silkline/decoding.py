"""Decode pages, robots.txt and saved files into text.

w3lib chooses the encoding as browsers do: by byte-order mark, header, declaration in the page, or a guess.
"""

import io
from typing import BinaryIO, TextIO

UTF8_UNLESS_MARKED = "text/plain; charset=utf-8"
"""The content type for data that is UTF-8 unless a byte-order mark says otherwise."""

_SAMPLE_BYTES = 65_536
# Browsers read GBK as its superset. The other two are not in Python, and a stored page must decode anywhere.
_PYTHON_CODECS = {"gbk": "gb18030", "replacement": "utf-8", "x-user-defined": "utf-8"}


def detect_encoding(body: bytes, content_type: str) -> str:
    """Return the name of the Python codec that decodes `body`."""
    from w3lib.encoding import html_encoding

    name = html_encoding(content_type, body + b" " if breaks_encoding_detection(body) else body)
    return _PYTHON_CODECS.get(name, name)


def breaks_encoding_detection(body: bytes) -> bool:
    """Return True for the ending on which frostwork 0.2.2, which w3lib and so Scrapy call, panics."""
    return body[-5:].lower() == b"<meta"


def decode_html(body: bytes, content_type: str) -> tuple[str, str]:
    """Return the text of `body` without a byte-order mark, and the name of its Python codec."""
    encoding = detect_encoding(body, content_type)
    return body.decode(encoding, "replace").removeprefix("\ufeff"), encoding


def decode_keeping_bytes(body: bytes) -> str:
    """Decode UTF-8, or UTF-16 with a byte-order mark. Bytes that are not valid UTF-8 become surrogate escapes."""
    encoding = detect_encoding(body, UTF8_UNLESS_MARKED)
    return body.decode(encoding, "surrogateescape" if encoding == "utf-8" else "replace").removeprefix("\ufeff")


def decode_file(file: BinaryIO) -> TextIO:
    """Return a text stream over a seekable file of unknown encoding, positioned after any byte-order mark."""
    sample = bytearray()
    for line in file:  # only the lines beyond ASCII tell encodings apart, and they may come late
        if not line.isascii():
            sample += line
            if len(sample) > _SAMPLE_BYTES:
                break
    # Markup quoted in the file declares nothing. The line end stops a last byte from passing as truncated UTF-8.
    encoding = detect_encoding(bytes(sample).replace(b"<", b" ") + b"\n", "")
    file.seek(0)
    text = io.TextIOWrapper(file, encoding, errors="replace")
    if text.read(1) != "\ufeff":
        text.seek(0)
    return text


def browser_label(encoding: str) -> str:
    """Return the name that browsers know a codec from `detect_encoding` by."""
    from frostwork import resolve_label

    return resolve_label(encoding) or encoding
