"""Grouping of a PDF's printed lines into headings and paragraphs, which the format does not mark."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from statistics import median_high, median_low
from typing import NamedTuple

from silkline.plugins import TextBlock

_MIN_HEADING_SCALE = 1.15  # font size relative to the body text
_SIZE_TOLERANCE = 0.08
_HEIGHT_TOLERANCE = 0.2  # as a share of the font size
_PARAGRAPH_GAP = 1.25  # relative to the usual line spacing
_DEFAULT_LEADING = 1.2
_MAX_LEADING = 2.5
_MIN_FULL_LINE_SHARE = 0.8  # as a share of the median line length
_MIN_WRAPPED_LENGTH = 20
_MAX_HEADING_LENGTH = 200
_MAX_LINE_LENGTH = 1000
_MIN_REPEATS = 3
_PAGE_NUMBER = re.compile(r"[-– ]*(?:\d{1,4}|[ivx]{1,5})[-– ]*")
_LEADER = re.compile(r"(?: ?\.){6,} ?")
_TOC_ENTRY = re.compile(r"… \w{1,5}$")
_NUMBERING = re.compile(r"^(?:\d+(?:\.\d+)*\.?|[A-Z](?:\.\d+)+)\s+")
_LIST_ITEM = re.compile(r"[•◦▪‣●■\uf0b7]|[-*]\s|\d{1,2}[.)]\s")
_SENTENCE_END = re.compile(r"""[.!?:。！？：]["'”’)）]?$""")
_UNSPACED = re.compile("[\u2e80-\u9fff\uff00-\uffef]")


class PdfLine(NamedTuple):
    """A printed line, with its font size and vertical position."""

    text: str
    size: float
    top: float  # the y coordinate of the first character; `bottom` is that of the last
    bottom: float


def group_into_blocks(pages: Sequence[Sequence[PdfLine]], bookmarks: Mapping[str, int]) -> list[TextBlock]:
    """Group lines into headings and paragraphs. `bookmarks` maps each title in the PDF's outline to its level."""
    lines = _without_headers_and_footers(list(map(_rejoin_lines, pages)))
    if not lines:
        return []
    layout = _Layout(lines, bookmarks)
    paragraphs = [[lines[0]]]
    for line in lines[1:]:
        if layout.continues(paragraphs[-1][-1], line):
            paragraphs[-1].append(line)
        else:
            paragraphs.append([line])
    texts = [(_join_lines(each), each[0].size) for each in paragraphs]
    sizes = sorted({size for text, size in texts if layout.is_heading(text, size)}, reverse=True)
    levels = {size: min(level, 6) for level, size in enumerate(sizes, 1)}
    return [
        TextBlock(text, levels[size] if layout.is_heading(text, size) else layout.bookmark_level(text))
        for text, size in texts
    ]


class _Layout:
    """The typical font size, line spacing and line length of one PDF."""

    def __init__(self, lines: Sequence[PdfLine], bookmarks: Mapping[str, int]) -> None:
        characters: Counter[float] = Counter()
        for line in lines:
            characters[line.size] += len(line.text)
        self._size = characters.most_common(1)[0][0]
        body = [line for line in lines if line.size == self._size]
        gaps = ((upper.bottom - lower.top) / (self._size or 1) for upper, lower in pairwise(body))
        self._leading = median_low([gap for gap in gaps if 0.8 < gap < _MAX_LEADING] or [_DEFAULT_LEADING])
        self._length = max(median_high(len(line.text) for line in body), _MIN_WRAPPED_LENGTH)
        self._bookmarks = {_normalise_title(title): min(level, 6) for title, level in bookmarks.items()}

    def is_heading(self, text: str, size: float) -> bool:
        stands_out = size >= _MIN_HEADING_SCALE * self._size and 1 < len(text) <= _MAX_HEADING_LENGTH
        return stands_out and any(map(str.isalpha, text)) and not _TOC_ENTRY.search(text)

    def bookmark_level(self, text: str) -> int:
        """Return the heading level of `text` in the PDF's outline, or 0 if it is not there."""
        return self._bookmarks.get(_normalise_title(text), 0) if self._bookmarks else 0

    def continues(self, upper: PdfLine, lower: PdfLine) -> bool:
        """Decide whether `lower` continues the paragraph of `upper`."""
        if abs(upper.size - lower.size) > _SIZE_TOLERANCE * upper.size or _LIST_ITEM.match(lower.text):
            return False
        if _TOC_ENTRY.search(upper.text):
            return False
        gap = upper.bottom - lower.top
        if (
            gap > _PARAGRAPH_GAP * self._leading * upper.size
            or self.bookmark_level(lower.text)
            or self.bookmark_level(upper.text)
        ):
            return False
        if self.is_heading(upper.text, upper.size):
            return gap > 0 and not _NUMBERING.match(lower.text)
        has_ended, is_full = _SENTENCE_END.search(upper.text), len(upper.text) >= _MIN_FULL_LINE_SHARE * self._length
        if gap < -upper.size:  # the next column or page
            return is_full and not has_ended
        return is_full or (not has_ended and lower.text[:1].islower())


def _rejoin_lines(pieces: Sequence[PdfLine]) -> list[PdfLine]:
    """Rejoin lines that PDFium splits after a superscript or subscript, and shorten dot leaders to an ellipsis."""
    lines: list[PdfLine] = []
    for piece in pieces:
        piece = piece._replace(text=_LEADER.sub(" … ", piece.text))
        if (
            lines
            and abs(lines[-1].top - piece.top) < _HEIGHT_TOLERANCE * piece.size
            and len(lines[-1].text) < _MAX_LINE_LENGTH
        ):
            space = "" if piece.text[0] in ".,;:)" else " "
            piece = lines[-1]._replace(text=lines[-1].text + space + piece.text, bottom=piece.bottom)
            del lines[-1]
        lines.append(piece)
    return lines


def _without_headers_and_footers(pages: Sequence[Sequence[PdfLine]]) -> list[PdfLine]:
    """Remove page numbers and running headers and footers, which would break up paragraphs."""

    def shape(line: PdfLine) -> tuple[str, int]:
        return re.sub(r"\d+", "0", line.text), round(line.top)

    outer = [{*lines[:1], *lines[-1:]} if len(lines) > 1 else set() for lines in pages]
    counts = Counter(shape(line) for lines in outer for line in lines)
    min_count = max(len(pages) / 2, _MIN_REPEATS)
    return [
        line
        for lines, ends in zip(pages, outer, strict=True)
        for line in lines
        if not (line in ends and (counts[shape(line)] >= min_count or _PAGE_NUMBER.fullmatch(line.text)))
    ]


def _join_lines(lines: Sequence[PdfLine]) -> str:
    parts = [lines[0].text]
    for upper, lower in pairwise(lines):
        is_unspaced = _UNSPACED.match(upper.text[-1:]) and _UNSPACED.match(lower.text)
        parts += [lower.text] if is_unspaced else [" ", lower.text]
    return " ".join("".join(parts).replace("\uf0b7", "•").split())  # Word's bullet is a private-use character


def _normalise_title(title: str) -> str:
    return _NUMBERING.sub("", " ".join(title.split())).casefold()
