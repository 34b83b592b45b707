"""Telling HTML from other things."""

import re

_HTML = frozenset({"text/html", "application/xhtml+xml"})
_UNKNOWN = frozenset({"", "unknown/unknown", "application/unknown", "*/*", "application/octet-stream"})
_LOOKS_LIKE_HTML = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?"
    rb"<(?:!--|(?:!doctype html|html|head|meta|script|iframe|h1|div|font|table|a|style|title|b|body|br|p)[\s>])",
    re.I,
)


def media_type(content_type: str) -> str:
    """`text/html` from `Text/HTML; charset=utf-8`."""
    return re.split("[;,]", content_type, maxsplit=1)[0].strip().lower()


def may_be_html(content_type: str) -> bool:
    """Whether a body with this header is worth downloading."""
    declared = media_type(content_type)
    return declared in _HTML or declared in _UNKNOWN


def is_html(content_type: str, body: bytes) -> bool:
    declared = media_type(content_type)
    return declared in _HTML or (declared in _UNKNOWN and bool(_LOOKS_LIKE_HTML.match(body[:1024])))
