"""HTML parsing with limits on time and memory.

A parse cannot be interrupted, so HTML that is not surely cheap is parsed only in a reader process.
"""

import re

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, SelectolaxError

from silkline.readers.confinement import confined
from silkline.readers.job_errors import CostlyMarkup

MAX_DEPTH = 10_000
MAX_CHEAP_BYTES = 150_000  # time is quadratic in the attributes of a tag

_MAX_COPIED_BYTES = 250_000_000
_MEMORY_PER_TAG_BYTE = 100
_UNUSUALLY_DEEP = "*>" * 100 + ":first-child"  # quicker to rule out than measuring the depth is
# Ordinary pages need about 10 bytes of memory and 10 ns per byte of HTML.
_BASE_MEMORY, _MEMORY_PER_BYTE, _MAX_MEMORY = 40_000_000, 50, 250_000_000
_BASE_SECONDS, _SECONDS_PER_BYTE = 1.0, 200e-9
# A formatting element's start tag with attributes, delimited as the HTML standard does it. "_" stands for white space.
_FORMATTING_TAG = re.compile(
    rb"""<(?:(a)|b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)(?=[_/])
    ((?:[_/]*+[^_/>][^_/>=]*+(?:[_]*+=[_]*+(?:"[^"]*+"?|'[^']*+'?|[^_>]*+))?)*+)""".replace(b"_", rb"\t\n\f\r\x20"),
    re.I | re.X,
)


def parse_html(html: str) -> LexborHTMLParser:
    """Parse HTML, or raise CostlyMarkup. Call this only in a job of a `ReaderPool`, which handles NeedsReader."""
    source = html.encode(errors="ignore")
    if is_surely_cheap(source):
        return LexborHTMLParser(source, options=LexborDocumentOptions.WO_EVENTS)
    memory = min(_BASE_MEMORY + _MEMORY_PER_BYTE * len(source), _MAX_MEMORY)
    try:
        with confined(memory, _BASE_SECONDS + _SECONDS_PER_BYTE * len(source)):
            tree = LexborHTMLParser(source, options=LexborDocumentOptions.WO_EVENTS)
            may_be_too_deep = source.count(b"<") > MAX_DEPTH and tree.css_first(_UNUSUALLY_DEEP)
    except (MemoryError, SelectolaxError):
        raise CostlyMarkup from None
    if may_be_too_deep and _depth_of(tree) > MAX_DEPTH:
        raise CostlyMarkup(f"its HTML nests more than {MAX_DEPTH:,} elements deep")
    return tree


def is_surely_cheap(source: bytes) -> bool:
    """Decide whether the HTML is so small that no arrangement of it could be costly to parse.

    At each tag the parser may copy the text so far, and every formatting element that is still open, with its
    attributes. Of those it keeps one <a> and three of any that are identical, so only tags with attributes add up.
    Every "<" counts as a tag, even in a script or a comment, so that nothing can be hidden there.
    """
    if len(source) > MAX_CHEAP_BYTES:
        return False
    spare = (_MAX_COPIED_BYTES // (source.count(b"<") + 1) - len(source)) // _MEMORY_PER_TAG_BYTE
    if spare < 0 or spare >= len(source):
        return spare >= 0
    tags = _FORMATTING_TAG.findall(source)
    if b"<" in b"".join([attributes for _, attributes in tags]):  # it may begin a tag that the search passed over
        return False
    longest_link = max([len(attributes) for is_link, attributes in tags if is_link], default=0)
    return longest_link + sum([len(b"<b>") + len(attributes) for is_link, attributes in tags if not is_link]) <= spare


def _depth_of(tree: LexborHTMLParser) -> int:
    depth, level = 0, [tree.root] if tree.root else []
    while level := [child for node in level for child in node.iter()]:
        depth += 1
    return depth
