"""A fast check that HTML will be cheap to parse, as nearly all HTML is.

HTML parsing takes time quadratic in the nesting depth and in the number of attributes of a tag. The parser also copies
each unclosed formatting element, with its attributes, into every later paragraph. It keeps only one <a> and three
identical copies of any other such element, so only tags with attributes can accumulate. In addition, lexbor copies a
text node each time it appends to the node.

Every "<" counts as a tag, even in a script or a comment, so that costly markup cannot be hidden there.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import re2
from numpy.typing import NDArray

MAX_TAGS = 10_000
_MAX_BYTES = 1_000_000
_MAX_WORDS = 30_000  # each could be an attribute of one tag
_MAX_COPIED_BYTES = 250_000_000
_MAX_ATTRIBUTES = 16  # of a formatting tag
_FORMATTING = ("b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong", "tt", "u")
_INLINE = ("a", "b", "br", "code", "em", "i", "img", "span", "strong")  # none of these blocks another's end tag

_NAME = r"[^\s/<>][^\s/<>=]*"
_EQUALS, _QUOTED, _BARE = r"\s*=\s*", r"""(?:"[^"<]*"|'[^'<]*')""", r"""[^\s<>"'][^\s<>]*"""
_ATTRIBUTE = rf"(?:{_NAME}(?:[\s/]+|{_EQUALS}(?:{_QUOTED}[\s/]*|{_BARE}\s+)))"
_ALL_ATTRIBUTES = rf"[\s/]+{_ATTRIBUTE}*(?:{_NAME}(?:{_EQUALS}(?:{_BARE})?)?)?"
_CONTAINS_BRACKET = rf"""(?:{_ALL_ATTRIBUTES}|[\s/]+{_ATTRIBUTE}*{_NAME}{_EQUALS}(?:"[^"<]*|'[^'<]*))<"""


def is_surely_cheap(source: bytes) -> bool:
    """Return True if the HTML is certain to be cheap to parse. False usually means only large or untidy HTML."""
    codes = np.frombuffer(source, np.uint8)
    brackets = codes == ord("<")
    if len(source) > _MAX_BYTES or (tags := np.count_nonzero(brackets)) > MAX_TAGS:
        return False
    if (
        len(source) * tags > _MAX_COPIED_BYTES
        and _copied_bytes_bound(source, codes, brackets.nonzero()[0]) > _MAX_COPIED_BYTES
    ):
        return False
    if len(source) > 3 * _MAX_WORDS:
        between_words = (codes <= ord(" ")) | (codes == ord("/")) | (codes == ord("="))
        if np.count_nonzero(between_words[1:] > between_words[:-1]) > _MAX_WORDS:
            return False
    return not _costly_tag_search()(source)


def _copied_bytes_bound(source: bytes, codes: NDArray[Any], starts: NDArray[Any]) -> int:
    """Return an upper bound on the bytes that the parser copies.

    The bound assumes that each piece of text is appended to all the text before it, and that the longest tag is
    repeated for every other tag. Anything from a "<" followed by a letter or slash to the next ">" is not text, except
    in CDATA.
    """
    if b"<![CDATA[" in source:
        return int(starts.sum())
    closers = np.append((codes == ord(">")).nonzero()[0], len(source))
    following = codes.take(starts + 1, mode="clip")
    is_tag = (following == ord("/")) | ((following | 0x20) - ord("a") < 26)
    text_starts = np.where(is_tag, closers[closers.searchsorted(starts)] + 1, starts)
    ends = np.append(starts[1:], len(source))
    lengths = ends - text_starts
    return int((starts[0] + lengths[lengths > 0].cumsum()).sum() + (ends - starts).max() * len(starts))


def _none_of(words: set[str]) -> str:
    """Return a pattern for text that starts with none of `words`, since RE2 has no look-ahead.

    A trailing space in a word stands for the end of a tag name.
    """
    suffixes = {word[0]: {each[1:] for each in words if each[0] == word[0]} for word in sorted(words)}
    classes = {first: r"\s/>" if first == " " else first for first in suffixes}
    longer = [f"[{classes[first]}]{_none_of(rest)}" for first, rest in suffixes.items() if "" not in rest]
    other = f"[^{''.join(classes.values())}]"
    return f"(?:{'|'.join([other, *longer])})"


def _left_open(tag: str) -> str:
    """Return a pattern for a start tag with attributes that is not followed by just inline markup and its end tag."""
    others = [name for name in _INLINE if name != tag]
    inline = "|".join(others)
    harmless = {f"/{tag}>", *(f"{name} " for name in others), *(f"/{name}>" for name in others)}
    inside = rf"(?:[^<]|<(?:{inline})(?:{_ALL_ATTRIBUTES})?>|</(?:{inline})>)*"
    return rf"{tag}{_ALL_ATTRIBUTES}>{inside}<(?:{_none_of(harmless)}|(?:{inline}){_CONTAINS_BRACKET})"


@cache
def _costly_tag_search() -> Callable[[bytes], object]:
    """Return a search function for formatting tags that may be costly.

    Such a tag may be left open, has many attributes, or contains a "<" that could hide attributes.
    """
    options = re2.Options()
    options.encoding, options.log_errors = re2.Options.Encoding.LATIN1, False
    heavy = rf"(?:a|{'|'.join(_FORMATTING)})(?:[\s/]+{_ATTRIBUTE}{{{_MAX_ATTRIBUTES}}}|{_CONTAINS_BRACKET})"
    pattern = f"<(?i:{'|'.join([heavy, *map(_left_open, _FORMATTING)])})"
    search: Callable[[bytes], object] = re2.compile(pattern.encode(), options).search
    return search
