"""Telling at a glance that some HTML will be cheap to parse, as nearly all is.

HTML's parsing rules take time in the square of the depth, and of a tag's attributes. They also copy each formatting
element that is left open, with its attributes, into every later paragraph. Of those, a parser keeps one <a> and three
alike of any other, so only tags with attributes can pile up. And lexbor copies a text whenever it adds to it.

Every "<" is taken for a tag, even in a script or a comment, so that nothing can be hidden there.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import re2
from numpy.typing import NDArray

MOST_TAGS = 10_000
_MOST_BYTES = 1_000_000
_MOST_WORDS = 30_000  # each could be an attribute of one tag
_MOST_COPIED = 250_000_000  # bytes
_MOST_ATTRIBUTES = 16  # of a formatting tag
_FORMATTING = ("b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong", "tt", "u")
_INLINE = ("a", "b", "br", "code", "em", "i", "img", "span", "strong")  # none keeps another's end tag from working

_NAME = r"[^\s/<>][^\s/<>=]*"
_IS, _QUOTED, _BARE = r"\s*=\s*", r"""(?:"[^"<]*"|'[^'<]*')""", r"""[^\s<>"'][^\s<>]*"""
_ATTRIBUTE = rf"(?:{_NAME}(?:[\s/]+|{_IS}(?:{_QUOTED}[\s/]*|{_BARE}\s+)))"
_ALL_ATTRIBUTES = rf"[\s/]+{_ATTRIBUTE}*(?:{_NAME}(?:{_IS}(?:{_BARE})?)?)?"
_HOLDS_A_BRACKET = rf"""(?:{_ALL_ATTRIBUTES}|[\s/]+{_ATTRIBUTE}*{_NAME}{_IS}(?:"[^"<]*|'[^'<]*))<"""


def is_surely_cheap(source: bytes) -> bool:
    """If not, it is most likely only large or untidy."""
    codes = np.frombuffer(source, np.uint8)
    brackets = codes == ord("<")
    if len(source) > _MOST_BYTES or (tags := np.count_nonzero(brackets)) > MOST_TAGS:
        return False
    if len(source) * tags > _MOST_COPIED and _most_copied(source, codes, brackets.nonzero()[0]) > _MOST_COPIED:
        return False
    if len(source) > 3 * _MOST_WORDS:
        between_words = (codes <= ord(" ")) | (codes == ord("/")) | (codes == ord("="))
        if np.count_nonzero(between_words[1:] > between_words[:-1]) > _MOST_WORDS:
            return False
    return not _may_pile_up()(source)


def _most_copied(source: bytes, codes: NDArray[Any], starts: NDArray[Any]) -> int:
    """If each piece of text were added to all the text before it, and the longest tag were repeated for every other.

    What stands between a "<" with a letter or a slash and the next ">" is no such text, unless it is in CDATA.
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
    """A pattern for what starts with none of `words`. RE2 has no look-ahead. A final space is a tag name's end."""
    rests = {word[0]: {each[1:] for each in words if each[0] == word[0]} for word in sorted(words)}
    classes = {first: r"\s/>" if first == " " else first for first in rests}
    longer = [f"[{classes[first]}]{_none_of(rest)}" for first, rest in rests.items() if "" not in rest]
    other = f"[^{''.join(classes.values())}]"
    return f"(?:{'|'.join([other, *longer])})"


def _left_open(tag: str) -> str:
    """A start tag with attributes, and after it something else than inline markup and then its end tag."""
    others = [name for name in _INLINE if name != tag]
    inline = "|".join(others)
    harmless = {f"/{tag}>", *(f"{name} " for name in others), *(f"/{name}>" for name in others)}
    inside = rf"(?:[^<]|<(?:{inline})(?:{_ALL_ATTRIBUTES})?>|</(?:{inline})>)*"
    return rf"{tag}{_ALL_ATTRIBUTES}>{inside}<(?:{_none_of(harmless)}|(?:{inline}){_HOLDS_A_BRACKET})"


@cache
def _may_pile_up() -> Callable[[bytes], object]:
    """A search for a formatting tag that may be left open, has many attributes, or has a "<" that could hide them."""
    options = re2.Options()
    options.encoding, options.log_errors = re2.Options.Encoding.LATIN1, False
    heavy = rf"(?:a|{'|'.join(_FORMATTING)})(?:[\s/]+{_ATTRIBUTE}{{{_MOST_ATTRIBUTES}}}|{_HOLDS_A_BRACKET})"
    pattern = f"<(?i:{'|'.join([heavy, *map(_left_open, _FORMATTING)])})"
    search: Callable[[bytes], object] = re2.compile(pattern.encode(), options).search
    return search
