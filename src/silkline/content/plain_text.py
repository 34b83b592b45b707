"""Plain text and Markdown, cut into headings and paragraphs."""

import re

from silkline.model.readings import Block, Reading
from silkline.text import one_line

_HEADING = re.compile(r"(#{1,6})\s+(.*)")
_BOLD = re.compile(r"\*\*([^*]+)\*\*")
_LINK_TARGET = re.compile(r"\]\([^()\s]*\)")
_LIST_ITEM = re.compile(r"[-*+•|]|\d+[.)]\s")
_WRAPPED_LINE = range(50, 121)


def read_plain_text(text: str, title: str = "") -> Reading:
    blocks = list(map(_block, paragraphs_of(_LINK_TARGET.sub("]", text.removeprefix("\ufeff")))))
    headline = blocks[0].text if blocks and blocks[0].level == 1 else ""
    return Reading(blocks=blocks, title=one_line(title), headline=headline)


def paragraphs_of(text: str) -> list[str]:
    """Each line is a paragraph. In a text with blank lines, lines that look wrapped are joined."""
    lines = [one_line(line) for line in text.strip().splitlines()]
    may_be_wrapped, continues = "" in lines, False
    paragraphs: list[list[str]] = []
    for line in lines:
        is_heading = bool(_HEADING.match(line))
        if line and continues and not (is_heading or _LIST_ITEM.match(line)):
            paragraphs[-1].append(line)
        elif line:
            paragraphs.append([line])
        continues = may_be_wrapped and len(line) in _WRAPPED_LINE and not is_heading
    return [" ".join(paragraph) for paragraph in paragraphs]


def _block(paragraph: str) -> Block:
    if heading := _HEADING.match(paragraph):
        return Block(heading[2], len(heading[1]))
    bold = _BOLD.fullmatch(paragraph)
    return Block(bold[1], bold=True) if bold else Block(paragraph)
