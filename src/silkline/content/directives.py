"""Parsing of crawler directives in meta tags and headers: noindex, nofollow and refresh."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_DIRECTIVES_WITH_VALUE = frozenset({"max-snippet", "max-image-preview", "max-video-preview", "unavailable_after"})
_REFRESH = re.compile(r"""\s*(\d{1,9}|(?=\.))[\d.]*(?:[\s;,]\s*[;,]?\s*(?:url\s*=\s*)?(.*))?$""", re.I | re.S)


class Refresh(NamedTuple):
    """A client-side redirect, with its delay and its unresolved target."""

    seconds: int
    href: str


def robots_directives(values: Iterable[str], token: str) -> set[str]:
    """Return the directives that apply to `token`, from `<meta name=robots>` and X-Robots-Tag values."""
    directives: set[str] = set()
    for value in values:
        applies = True
        for part in value.lower().split(","):
            name, colon, rest = part.partition(":")
            name = name.strip()
            if colon and name not in _DIRECTIVES_WITH_VALUE and " " not in name:  # as in "otherbot: noindex, nofollow"
                applies, part = name in (token, "*"), rest
            elif colon:
                continue  # the "none" of "max-image-preview: none" is not the directive "none"
            if applies and ":" not in part:
                directives.update(part.replace(";", " ").split())
    return directives | {"noindex", "nofollow"} if "none" in directives else directives


def parse_refresh(content: str) -> Refresh | None:
    """Parse a Refresh header or meta element; return None if it has no URL."""
    found = _REFRESH.match(content)
    if not found or not (href := (found[2] or "").strip()):
        return None
    if href[0] in "'\"":
        href = href[1:].partition(href[0])[0]
    return Refresh(int(found[1] or 0), href)
