"""From the printed lines of a PDF, which knows no more than that, to headings and paragraphs."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from statistics import median_high, median_low
from typing import NamedTuple

from silkline.plugins import TextBlock

_LARGER = 1.15  # than the body's type: a heading
_SAME_SIZE = 0.08
_SAME_HEIGHT = 0.2  # of the type's size
_WIDER_GAP = 1.25  # than the usual one between lines: a new paragraph
_USUAL_LEADING = 1.2
_WIDEST_LEADING = 2.5
_FULL_LINE = 0.8  # of a usual line's length
_SHORTEST_WRAPPED = 20
_LONGEST_HEADING = 200
_LONGEST_LINE = 1000
_LEAST_REPEATS = 3
_PAGE_NUMBER = re.compile(r"[-– ]*(?:\d{1,4}|[ivx]{1,5})[-– ]*")
_LEADER = re.compile(r"(?: ?\.){6,} ?")
_ENTRY_OF_CONTENTS = re.compile(r"… \w{1,5}$")
_NUMBERING = re.compile(r"^(?:\d+(?:\.\d+)*\.?|[A-Z](?:\.\d+)+)\s+")
_LIST_ITEM = re.compile(r"[•◦▪‣●■\uf0b7]|[-*]\s|\d{1,2}[.)]\s")
_SENTENCE_END = re.compile(r"""[.!?:。！？：]["'”’)）]?$""")
_UNSPACED = re.compile("[\u2e80-\u9fff\uff00-\uffef]")


class Line(NamedTuple):
    text: str
    size: float
    top: float  # how high on the page its first and its last character stand
    bottom: float


def blocks_of(pages: Sequence[Sequence[Line]], bookmarks: Mapping[str, int]) -> list[TextBlock]:
    """`bookmarks` gives the level of each title in the file's outline."""
    lines = _without_margins(list(map(_whole_lines, pages)))
    if not lines:
        return []
    layout = _Layout(lines, bookmarks)
    paragraphs = [[lines[0]]]
    for line in lines[1:]:
        if layout.continues(paragraphs[-1][-1], line):
            paragraphs[-1].append(line)
        else:
            paragraphs.append([line])
    texts = [(_joined(each), each[0].size) for each in paragraphs]
    sizes = sorted({size for text, size in texts if layout.is_heading(text, size)}, reverse=True)
    levels = {size: min(level, 6) for level, size in enumerate(sizes, 1)}
    return [
        TextBlock(text, levels[size] if layout.is_heading(text, size) else layout.bookmarked(text))
        for text, size in texts
    ]


class _Layout:
    """What is usual in one file."""

    def __init__(self, lines: Sequence[Line], bookmarks: Mapping[str, int]) -> None:
        characters: Counter[float] = Counter()
        for line in lines:
            characters[line.size] += len(line.text)
        self._size = characters.most_common(1)[0][0]
        body = [line for line in lines if line.size == self._size]
        gaps = ((upper.bottom - lower.top) / (self._size or 1) for upper, lower in pairwise(body))
        self._leading = median_low([gap for gap in gaps if 0.8 < gap < _WIDEST_LEADING] or [_USUAL_LEADING])
        self._length = max(median_high(len(line.text) for line in body), _SHORTEST_WRAPPED)
        self._bookmarks = {_plain(title): min(level, 6) for title, level in bookmarks.items()}

    def is_heading(self, text: str, size: float) -> bool:
        stands_out = size >= _LARGER * self._size and 1 < len(text) <= _LONGEST_HEADING
        return stands_out and any(map(str.isalpha, text)) and not _ENTRY_OF_CONTENTS.search(text)

    def bookmarked(self, text: str) -> int:
        """The level of a heading that only the outline shows to be one."""
        return self._bookmarks.get(_plain(text), 0) if self._bookmarks else 0

    def continues(self, upper: Line, lower: Line) -> bool:
        if abs(upper.size - lower.size) > _SAME_SIZE * upper.size or _LIST_ITEM.match(lower.text):
            return False
        if _ENTRY_OF_CONTENTS.search(upper.text):
            return False
        gap = upper.bottom - lower.top
        if gap > _WIDER_GAP * self._leading * upper.size or self.bookmarked(lower.text) or self.bookmarked(upper.text):
            return False
        if self.is_heading(upper.text, upper.size):
            return gap > 0 and not _NUMBERING.match(lower.text)
        has_ended, is_full = _SENTENCE_END.search(upper.text), len(upper.text) >= _FULL_LINE * self._length
        if gap < -upper.size:  # the next column or page
            return is_full and not has_ended
        return is_full or (not has_ended and lower.text[:1].islower())


def _whole_lines(pieces: Sequence[Line]) -> list[Line]:
    """PDFium begins a new line after raised or lowered text. The dots of a table of contents are cut to three."""
    lines: list[Line] = []
    for piece in pieces:
        piece = piece._replace(text=_LEADER.sub(" … ", piece.text))
        if lines and abs(lines[-1].top - piece.top) < _SAME_HEIGHT * piece.size and len(lines[-1].text) < _LONGEST_LINE:
            space = "" if piece.text[0] in ".,;:)" else " "
            piece = lines[-1]._replace(text=lines[-1].text + space + piece.text, bottom=piece.bottom)
            del lines[-1]
        lines.append(piece)
    return lines


def _without_margins(pages: Sequence[Sequence[Line]]) -> list[Line]:
    """Page numbers, and lines that head or end most pages, would break up the paragraphs."""

    def shape(line: Line) -> tuple[str, int]:
        return re.sub(r"\d+", "0", line.text), round(line.top)

    outer = [{*lines[:1], *lines[-1:]} if len(lines) > 1 else set() for lines in pages]
    counts = Counter(shape(line) for lines in outer for line in lines)
    often = max(len(pages) / 2, _LEAST_REPEATS)
    return [
        line
        for lines, ends in zip(pages, outer, strict=True)
        for line in lines
        if not (line in ends and (counts[shape(line)] >= often or _PAGE_NUMBER.fullmatch(line.text)))
    ]


def _joined(lines: Sequence[Line]) -> str:
    parts = [lines[0].text]
    for upper, lower in pairwise(lines):
        is_unspaced = _UNSPACED.match(upper.text[-1:]) and _UNSPACED.match(lower.text)
        parts += [lower.text] if is_unspaced else [" ", lower.text]
    return " ".join("".join(parts).replace("\uf0b7", "•").split())  # Word's bullet is in a font of its own


def _plain(title: str) -> str:
    return _NUMBERING.sub("", " ".join(title.split())).casefold()
