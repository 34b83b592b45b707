"""Telling what a body is: by its first bytes, then by its Content-Type, then by its file's name."""

import re
from functools import cache
from posixpath import splitext
from urllib.parse import unquote

HTML = frozenset({"text/html", "application/xhtml+xml"})
PDF = "application/pdf"
DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
PLAIN_TEXT = "text/plain"
MARKDOWN = "text/markdown"
BINARY = "application/octet-stream"

MEDIA_KINDS = {"image": "images", "audio": "audio", "video": "video"}
"""By the first half of a type, what the crawl file calls it."""

_UNKNOWN = frozenset(
    {"", "unknown/unknown", "application/unknown", "*/*", BINARY, "binary/octet-stream", "application/binary"}
    | {"application/download", "application/x-download", "application/force-download"}
)
_ALIASES = {
    "application/x-pdf": PDF,
    "application/acrobat": PDF,
    "text/x-markdown": MARKDOWN,
    "application/ogg": "audio/ogg",
}
_BY_EXTENSION = {  # that some Pythons lack, or have wrong
    ".docx": DOCX,
    ".md": MARKDOWN,
    ".markdown": MARKDOWN,
    ".webp": "image/webp",
    ".m4a": "audio/mp4",
    ".ogg": "audio/ogg",
    ".flac": "audio/flac",
    ".m4v": "video/mp4",
    ".mkv": "video/x-matroska",
    ".wmv": "video/x-ms-wmv",
}
_SNIFFED_BYTES = 1024
_LOOKS_LIKE_HTML = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?"
    rb"<(?:!--|(?:!doctype html|html|head|meta|script|iframe|h1|div|font|table|a|style|title|b|body|br|p)[\s>])",
    re.I,
)
_LOOKS_LIKE_SVG = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(?:<[?!][^>]*+>\s*+)*+<svg[\s>]")
_STARTS_A_PDF = re.compile(rb"(?:\xef\xbb\xbf)?\s*%PDF-\d")
_STARTS_A_TAG = re.compile(rb"(?:\xef\xbb\xbf)?\s*<")
_NEVER_IN_TEXT = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")
_UTF_16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_FILE_NAME = re.compile(r"""filename(\*?)\s*=\s*(?:"([^"]*)"|(?:[\w-]+'[\w-]*')?([^;\s]+))""", re.I)


def media_type(content_type: str) -> str:
    """`text/html` from `Text/HTML; charset=utf-8`."""
    declared = re.split("[;,]", content_type, maxsplit=1)[0].strip().lower()
    return _ALIASES.get(declared, declared)


def media_kind(of_type: str | None) -> str | None:
    """`images`, `audio` or `video`, for a type that is one of them."""
    return MEDIA_KINDS.get((of_type or "").partition("/")[0])


def may_be_html(content_type: str) -> bool:
    """Whether the header says HTML, or says nothing."""
    declared = media_type(content_type)
    return declared in HTML or declared in _UNKNOWN


def is_html(content_type: str, body: bytes) -> bool:
    return sniffed_type(content_type, body) in HTML


def file_name(path: str, content_disposition: str = "") -> str:
    """The name that a browser would save a response under."""
    offered = {star: quoted or bare for star, quoted, bare in _FILE_NAME.findall(content_disposition)}
    return unquote(offered.get("*") or offered.get("") or path).rpartition("/")[2]


def type_by_name(name: str) -> str | None:
    return _extensions().get(splitext(name)[1].lower())


def extension_for(of_type: str) -> str:
    """With its dot, or empty."""
    return next((extension for extension, each in _extensions().items() if each == of_type), "")


def sniffed_type(content_type: str, body: bytes, name: str = "") -> str:
    declared, start = media_type(content_type), body[:_SNIFFED_BYTES]
    if declared in HTML and _STARTS_A_TAG.match(start):
        return declared
    # A script's warnings can come before the file that it sends, and PDF viewers pass over them.
    if _STARTS_A_PDF.match(start) or (not declared.startswith("text/") and b"%PDF-1." in start):
        return PDF
    is_binary = bool(_NEVER_IN_TEXT.search(start)) and not start.startswith(_UTF_16_MARKS)
    if is_binary and (signed := _type_by_signature(body)):
        return signed
    may_be_markup = declared in _UNKNOWN or declared in (PDF, DOCX) or media_kind(declared)
    if may_be_markup and _LOOKS_LIKE_SVG.match(start):
        return "image/svg+xml"
    if may_be_markup and _LOOKS_LIKE_HTML.match(start):
        return "text/html"
    return _type_of_vague(declared, name, is_binary=is_binary) if declared in (*_UNKNOWN, PLAIN_TEXT) else declared


def _type_by_signature(body: bytes) -> str | None:
    if body.startswith(b"PK\3\4"):  # an archive's names are not compressed
        return DOCX if b"word/document" in body and b"[Content_Types].xml" in body else None
    import filetype

    found = filetype.image_match(body) or filetype.audio_match(body) or filetype.video_match(body)
    return str(found.mime) if found and media_kind(found.mime) else None


def _type_of_vague(declared: str, name: str, *, is_binary: bool) -> str:
    """Servers call whatever they do not know bytes, or plain text."""
    named = type_by_name(name) if name else None
    if is_binary:
        return named if named and not named.startswith("text/") else BINARY
    if declared == PLAIN_TEXT:
        return MARKDOWN if named == MARKDOWN else PLAIN_TEXT
    return named if named and named not in HTML else PLAIN_TEXT


@cache
def _extensions() -> dict[str, str]:
    """Python's own table and not the system's, so that all machines agree."""
    import mimetypes

    return mimetypes.MimeTypes().types_map[True] | _BY_EXTENSION
