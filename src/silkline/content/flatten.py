"""Flattening of a DOM tree into lines of text and the block elements (boxes) that contain them.

Collecting text node by node in Python is slow. Instead, marks are inserted around blocks and links, lexbor returns the
whole text in one call, and the structure is rebuilt from the marks.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from selectolax.lexbor import LexborNode

from silkline.content.elements import ElementIndex, count_descendants
from silkline.text import one_line, printable

HEADING_LEVELS = {f"h{level}": level for level in range(1, 7)}
_BOX_TAGS = {
    *HEADING_LEVELS,
    *("article", "aside", "center", "div", "footer", "header", "hgroup", "main", "nav", "section"),
    *("address", "blockquote", "figcaption", "figure", "hr", "p", "pre"),
    *("dd", "dl", "dt", "li", "menu", "ol", "ul"),
    *("caption", "table", "td", "th", "tr"),
    *("details", "dialog", "fieldset", "form", "legend", "summary"),
}
_TEXTLESS_TAGS = {
    *("noembed", "noframes", "noscript", "script", "style", "title"),
    *("audio", "canvas", "iframe", "svg", "video"),
    *("button", "datalist", "select", "textarea"),
    *("annotation", "rp", "rt"),  # these repeat a formula or a word in another notation
}

# A mark is one character between two NULs. No page can forge one, since HTML parsers drop or replace NUL.
_OPEN, _CLOSE, _LINK, _LINK_END, _BREAK = "{}[]|"
_MARKS = {mark: f"\0{mark}\0".encode() for mark in (_OPEN, _CLOSE, _LINK, _LINK_END)}
_BR = "\u2028"  # white space that is distinct from the source's line feeds
_BLANK_LINE = re.compile(rf"{_BR}[^\S{_BR}]*{_BR}")
_PERMALINK_SIGNS = frozenset("¶#§🔗")

# A table row with a longer cell than this is page layout, not data.
_MAX_CELL_SIZE = 500


@dataclass(slots=True)
class TextLine:
    """The text between two block boundaries. Sizes are in UTF-8 bytes, so an ideograph outweighs a letter."""

    text: str
    size: int
    linked: int  # bytes inside links
    box: "Box"  # the innermost box around the line


@dataclass(slots=True, eq=False)
class Box:
    """A block element that contains `lines[start:end]`."""

    tag: str
    attributes: dict[str, str | None]
    parent: "Box | None" = None
    start: int = 0
    end: int = 0
    bold: str = ""  # the last <b> or <strong> text between this box's start tag and the next box's

    def __len__(self) -> int:
        return self.end - self.start

    def contains(self, other: "Box") -> bool:
        return self.start <= other.start and other.end <= self.end

    def ancestry(self) -> list["Box"]:
        """Return this box and its ancestors, innermost first."""
        boxes = [self]
        while (parent := boxes[-1].parent) is not None:
            boxes.append(parent)
        return boxes


def flatten(elements: ElementIndex, root: LexborNode) -> tuple[list[TextLine], list[Box]]:
    """Return the lines of `root` and its non-empty boxes. Modifies the tree.

    Children come before their parents, so `root` is the last box.
    """
    boxes = _insert_marks(root, elements.descendants(root))
    text = root.text()
    if _BR in text:
        text = _BLANK_LINE.sub(f"\0{_BREAK}\0", text)
    pieces = iter([_BREAK, *text.split("\0"), _BREAK, ""])
    return _read_marks(zip(pieces, pieces, strict=True), iter(boxes))


def _insert_marks(root: LexborNode, elements: Iterator[tuple[str, LexborNode]]) -> list[Box]:
    """Mark boxes and links, and remove non-text elements. Return the boxes, unfilled, in document order."""
    open_mark, close_mark, link_mark, link_end_mark = _MARKS.values()
    boxes = [Box(root.tag or "", root.attributes)]
    bold: dict[Box, LexborNode] = {}
    for tag, node in elements:
        if tag in _BOX_TAGS:
            boxes.append(Box(tag, node.attributes))
            node.insert_before(open_mark)
            node.insert_after(close_mark)
        elif tag == "a":  # only anchors with an href are indexed
            node.insert_before(link_mark)
            node.insert_after(link_end_mark)
        elif tag in _TEXTLESS_TAGS or (tag == "span" and _is_hidden(node.attributes)):
            for _ in islice(elements, count_descendants(node)):
                pass
            node.decompose(recursive=False)  # unlinking is enough
        elif tag in ("b", "strong"):
            bold[boxes[-1]] = node
        elif tag == "br":
            node.insert_before(_BR)
    for box, node in bold.items():  # read last, after non-text elements have been removed
        box.bold = "".join(node.text().split("\0")[::2]).replace(_BR, "").strip()
    return boxes


def _is_hidden(span: dict[str, str | None]) -> bool:
    """Decide whether a span is hidden. Hidden boxes are kept as suspects: a script may reveal the whole page."""
    return "hidden" in span or "display:none" in (span.get("style") or "").replace(" ", "")


def _read_marks(pieces: Iterator[tuple[str, str]], next_boxes: Iterator[Box]) -> tuple[list[TextLine], list[Box]]:  # noqa: C901
    """Build lines and boxes from (mark, following text) pairs. Kept as one function to avoid call overhead."""
    lines: list[TextLine] = []
    boxes: list[Box] = []
    box = page = next(next_boxes)
    text = ""
    count = linked = open_links = 0
    for mark, following in pieces:
        if mark == _LINK:
            open_links += 1
            if len(following) == 1 and following in _PERMALINK_SIGNS:
                continue
            text += following
        elif mark == _LINK_END:
            open_links -= 1
            text += following
        else:
            if text and not text.isspace() and (text := one_line(text)):
                size = len(text) if text.isascii() else len(text.encode())
                lines.append(TextLine(text, size, linked if linked < size else size, box))
                count += 1
            if mark == _OPEN:
                parent, box = box, next(next_boxes)
                box.parent, box.start = parent, count
                if box.tag == "pre":
                    code, following = _read_code(following, pieces, next_boxes)
                    if code:
                        lines.append(TextLine(code, len(code.encode()), 0, box))
                        count += 1
                    mark = _CLOSE
            if mark == _CLOSE:
                if box.start < count:
                    if box.tag == "tr":
                        _join_cells(box, lines, boxes)
                        count = len(lines)
                    box.end = count
                    boxes.append(box)
                box = page if box.parent is None else box.parent
            text, linked = following, 0
        if open_links:
            linked += len(following.strip().encode())
    page.end = count
    return lines, [*boxes, page]


def _read_code(opening: str, pieces: Iterator[tuple[str, str]], next_boxes: Iterator[Box]) -> tuple[str, str]:
    """Return the text of the <pre> just opened, and the text after it. Nested boxes become line breaks."""
    parts, depth = [opening], 1
    following = ""
    for mark, following in pieces:
        if mark == _OPEN:
            next(next_boxes)
            depth += 1
        elif mark == _CLOSE and not (depth := depth - 1):
            break
        if mark == _BREAK:
            parts.append("\n\n")
        elif mark in (_OPEN, _CLOSE) and not parts[-1].endswith(("\n", _BR)):
            parts.append("\n")
        if following and not (mark == _LINK and following in _PERMALINK_SIGNS):
            parts.append(following)
    return printable("".join(parts).replace(_BR, "\n")).rstrip().lstrip("\n"), following


def _join_cells(row: Box, lines: list[TextLine], boxes: list[Box]) -> None:
    """Join the cells of the row just closed into one line, if the row is data and not layout."""
    first = len(boxes)
    while first and (inner := boxes[first - 1]).start >= row.start:
        if inner.end - inner.start > 1 or inner.tag in HEADING_LEVELS or inner.tag in ("pre", "tr"):
            return
        first -= 1
    cells = lines[row.start :]
    if all(cell.size <= _MAX_CELL_SIZE for cell in cells):
        text = " ".join([cell.text for cell in cells])
        lines[row.start :] = [TextLine(text, len(text.encode()), sum([cell.linked for cell in cells]), row)]
        del boxes[first:]
