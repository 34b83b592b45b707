"""Splitting of plain text and Markdown into headings and paragraphs, and line diffs between texts."""

import re
from difflib import unified_diff
from itertools import islice

from silkline.model.readings import Block, Reading
from silkline.text import one_line

_HEADING = re.compile(r"(#{1,6})\s+(.*)")
_BOLD = re.compile(r"\*\*([^*]+)\*\*")
_LINK_TARGET = re.compile(r"\]\([^()\s]*\)")
_LIST_ITEM = re.compile(r"[-*+•|]|\d+[.)]\s")
_WRAPPED_LINE_LENGTHS = range(50, 121)

_MAX_DIFFLIB_LINES = 1000  # difflib takes quadratic time
_MAX_DIFF_LENGTH = 20_000


def read_plain_text(text: str, title: str = "") -> Reading:
    """Split plain text or Markdown into blocks, dropping the targets of Markdown links."""
    blocks = list(map(_block, split_paragraphs(_LINK_TARGET.sub("]", text.removeprefix("\ufeff")))))
    headline = blocks[0].text if blocks and blocks[0].level == 1 else ""
    return Reading(blocks=blocks, title=one_line(title), headline=headline)


def split_paragraphs(text: str) -> list[str]:
    """Return one paragraph for each line. If the text has blank lines, join lines that look hard-wrapped."""
    lines = [one_line(line) for line in text.strip().splitlines()]
    may_be_wrapped, continues = "" in lines, False
    paragraphs: list[list[str]] = []
    for line in lines:
        is_heading = bool(_HEADING.match(line))
        if line and continues and not (is_heading or _LIST_ITEM.match(line)):
            paragraphs[-1].append(line)
        elif line:
            paragraphs.append([line])
        continues = may_be_wrapped and len(line) in _WRAPPED_LINE_LENGTHS and not is_heading
    return [" ".join(paragraph) for paragraph in paragraphs]


def _block(paragraph: str) -> Block:
    if heading := _HEADING.match(paragraph):
        return Block(heading[2], len(heading[1]))
    bold = _BOLD.fullmatch(paragraph)
    return Block(bold[1], bold=True) if bold else Block(paragraph)


def text_diff(old: str, new: str) -> str:
    """Return a line diff, with `-` before each removed line and `+` before each added one."""
    before, after = old.splitlines(), new.splitlines()
    if max(len(before), len(after)) <= _MAX_DIFFLIB_LINES:
        lines = [line for line in islice(unified_diff(before, after, n=0, lineterm=""), 2, None) if line[0] != "@"]
    else:
        common = set(before).intersection(after)
        lines = [
            sign + line for sign, version in (("-", before), ("+", after)) for line in version if line not in common
        ]
    diff = "\n".join(lines)
    return diff if len(diff) <= _MAX_DIFF_LENGTH else diff[:_MAX_DIFF_LENGTH] + "\n(cut short)"
