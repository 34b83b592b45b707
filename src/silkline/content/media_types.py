"""Media type detection: by a body's first bytes, then its Content-Type, then its file name."""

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
"""The crawl file's name for each top-level media type."""

_GENERIC_TYPES = frozenset(
    {"", "unknown/unknown", "application/unknown", "*/*", BINARY, "binary/octet-stream", "application/binary"}
    | {"application/download", "application/x-download", "application/force-download"}
)
_ALIASES = {
    "application/x-pdf": PDF,
    "application/acrobat": PDF,
    "text/x-markdown": MARKDOWN,
    "application/ogg": "audio/ogg",
}
_BY_EXTENSION = {  # missing or wrong in some Python versions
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
_BINARY_BYTES = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")
_UTF_16_BOMS = (b"\xff\xfe", b"\xfe\xff")
_FILE_NAME = re.compile(r"""filename(\*?)\s*=\s*(?:"([^"]*)"|(?:[\w-]+'[\w-]*')?([^;\s]+))""", re.I)


def media_type(content_type: str) -> str:
    """Normalise a Content-Type value: `Text/HTML; charset=utf-8` becomes `text/html`."""
    declared = re.split("[;,]", content_type, maxsplit=1)[0].strip().lower()
    return _ALIASES.get(declared, declared)


def media_kind(mime_type: str | None) -> str | None:
    """Return `images`, `audio` or `video` for such a media type, or else None."""
    return MEDIA_KINDS.get((mime_type or "").partition("/")[0])


def may_be_html(content_type: str) -> bool:
    """Decide whether the Content-Type is HTML, missing or generic."""
    declared = media_type(content_type)
    return declared in HTML or declared in _GENERIC_TYPES


def is_html(content_type: str, body: bytes) -> bool:
    return sniffed_type(content_type, body) in HTML


def file_name(path: str, content_disposition: str = "") -> str:
    """Return the name under which a browser would save the response."""
    names = {star: quoted or bare for star, quoted, bare in _FILE_NAME.findall(content_disposition)}
    return unquote(names.get("*") or names.get("") or path).rpartition("/")[2]


def type_by_name(name: str) -> str | None:
    """Return the media type for a file name's extension, if known."""
    return _extensions().get(splitext(name)[1].lower())


def extension_for(mime_type: str) -> str:
    """Return the file extension for a media type, with its dot, or "" if unknown."""
    return next((extension for extension, each in _extensions().items() if each == mime_type), "")


def sniffed_type(content_type: str, body: bytes, name: str = "") -> str:
    """Detect the media type from the body, the Content-Type and the file name."""
    declared, start = media_type(content_type), body[:_SNIFFED_BYTES]
    if declared in HTML and _STARTS_A_TAG.match(start):
        return declared
    # Warnings from a server script can precede the PDF header, and PDF viewers skip them.
    if _STARTS_A_PDF.match(start) or (not declared.startswith("text/") and b"%PDF-1." in start):
        return PDF
    is_binary = bool(_BINARY_BYTES.search(start)) and not start.startswith(_UTF_16_BOMS)
    if is_binary and (by_signature := _type_by_signature(body)):
        return by_signature
    may_be_markup = declared in _GENERIC_TYPES or declared in (PDF, DOCX) or media_kind(declared)
    if may_be_markup and _LOOKS_LIKE_SVG.match(start):
        return "image/svg+xml"
    if may_be_markup and _LOOKS_LIKE_HTML.match(start):
        return "text/html"
    return (
        _refine_generic_type(declared, name, is_binary=is_binary)
        if declared in (*_GENERIC_TYPES, PLAIN_TEXT)
        else declared
    )


def _type_by_signature(body: bytes) -> str | None:
    if body.startswith(b"PK\3\4"):  # file names in a ZIP archive are not compressed
        return DOCX if b"word/document" in body and b"[Content_Types].xml" in body else None
    import filetype

    found = filetype.image_match(body) or filetype.audio_match(body) or filetype.video_match(body)
    return str(found.mime) if found and media_kind(found.mime) else None


def _refine_generic_type(declared: str, name: str, *, is_binary: bool) -> str:
    """Refine a generic type by file name. Servers send unknown files as octet-stream or plain text."""
    named = type_by_name(name) if name else None
    if is_binary:
        return named if named and not named.startswith("text/") else BINARY
    if declared == PLAIN_TEXT:
        return MARKDOWN if named == MARKDOWN else PLAIN_TEXT
    return named if named and named not in HTML else PLAIN_TEXT


@cache
def _extensions() -> dict[str, str]:
    """Return the media type of each extension, from Python's table and not the system's, so all machines agree."""
    import mimetypes

    return mimetypes.MimeTypes().types_map[True] | _BY_EXTENSION
