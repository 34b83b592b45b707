"""Flattening a tree into lines of text, and the boxes that hold them.

Gathering text node by node in Python is slow. So marks are put around blocks and links, lexbor gives the whole
text in one call, and the structure is read back from the marks.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from selectolax.lexbor import LexborNode

from silkline.content.elements import Elements, count_under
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
_OPEN, _CLOSE, _LINK, _UNLINK, _BREAK = "{}[]|"
_MARKS = {mark: f"\0{mark}\0".encode() for mark in (_OPEN, _CLOSE, _LINK, _UNLINK)}
_BR = "\u2028"  # white space that can be told from the line feeds of the source
_BLANK_LINE = re.compile(rf"{_BR}[^\S{_BR}]*{_BR}")
_PERMALINK_SIGNS = frozenset("¶#§🔗")

# A table row with a longer cell than this lays out the page, and is not data.
_MAX_CELL_SIZE = 500


@dataclass(slots=True)
class Line:
    """The text between two block boundaries. Sizes are in UTF-8 bytes, so an ideograph outweighs a letter."""

    text: str
    size: int
    linked: int  # how much of the size is inside links
    box: "Box"  # the innermost one


@dataclass(slots=True, eq=False)
class Box:
    """A block element, which holds `lines[start:end]`."""

    tag: str
    attributes: dict[str, str | None]
    parent: "Box | None" = None
    start: int = 0
    end: int = 0
    bold: str = ""  # the last text in <b> or <strong> that followed its opening

    def __len__(self) -> int:
        return self.end - self.start

    def holds(self, other: "Box") -> bool:
        return self.start <= other.start and other.end <= self.end

    def ancestry(self) -> list["Box"]:
        """This box and those around it, from the inside out."""
        boxes = [self]
        while (parent := boxes[-1].parent) is not None:
            boxes.append(parent)
        return boxes


def flatten(elements: Elements, root: LexborNode) -> tuple[list[Line], list[Box]]:
    """The lines of `root`, and the boxes that hold any: children before parents, `root` last. Spoils the tree."""
    boxes = _insert_marks(root, elements.under(root))
    text = root.text()
    if _BR in text:
        text = _BLANK_LINE.sub(f"\0{_BREAK}\0", text)
    pieces = iter([_BREAK, *text.split("\0"), _BREAK, ""])
    return _read_marks(zip(pieces, pieces, strict=True), iter(boxes))


def _insert_marks(root: LexborNode, elements: Iterator[tuple[str, LexborNode]]) -> list[Box]:
    """Mark the boxes and links, and remove what is never text. The boxes come back empty, in document order."""
    open_mark, close_mark, link_mark, unlink_mark = _MARKS.values()
    boxes = [Box(root.tag or "", root.attributes)]
    bold: dict[Box, LexborNode] = {}
    for tag, node in elements:
        if tag in _BOX_TAGS:
            boxes.append(Box(tag, node.attributes))
            node.insert_before(open_mark)
            node.insert_after(close_mark)
        elif tag == "a":  # only those with an href are listed
            node.insert_before(link_mark)
            node.insert_after(unlink_mark)
        elif tag in _TEXTLESS_TAGS or (tag == "span" and _is_hidden(node.attributes)):
            for _ in islice(elements, count_under(node)):
                pass
            node.decompose(recursive=False)  # unlinking is enough
        elif tag in ("b", "strong"):
            bold[boxes[-1]] = node
        elif tag == "br":
            node.insert_before(_BR)
    for box, node in bold.items():  # only now is it rid of what is never text
        box.bold = "".join(node.text().split("\0")[::2]).replace(_BR, "").strip()
    return boxes


def _is_hidden(span: dict[str, str | None]) -> bool:
    """Hidden boxes, unlike spans, are only suspect: a script may reveal the whole page."""
    return "hidden" in span or "display:none" in (span.get("style") or "").replace(" ", "")


def _read_marks(pieces: Iterator[tuple[str, str]], upcoming: Iterator[Box]) -> tuple[list[Line], list[Box]]:  # noqa: C901
    """Each piece is a mark and the text after it. This is one function because calls would slow it."""
    lines: list[Line] = []
    boxes: list[Box] = []
    box = page = next(upcoming)
    text = ""
    count = linked = open_links = 0
    for mark, following in pieces:
        if mark == _LINK:
            open_links += 1
            if len(following) == 1 and following in _PERMALINK_SIGNS:
                continue
            text += following
        elif mark == _UNLINK:
            open_links -= 1
            text += following
        else:
            if text and not text.isspace() and (text := one_line(text)):
                size = len(text) if text.isascii() else len(text.encode())
                lines.append(Line(text, size, linked if linked < size else size, box))
                count += 1
            if mark == _OPEN:
                parent, box = box, next(upcoming)
                box.parent, box.start = parent, count
                if box.tag == "pre":
                    code, following = _read_code(following, pieces, upcoming)
                    if code:
                        lines.append(Line(code, len(code.encode()), 0, box))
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


def _read_code(opening: str, pieces: Iterator[tuple[str, str]], upcoming: Iterator[Box]) -> tuple[str, str]:
    """The text of the <pre> that has just opened, and the text that follows it. Boxes within it are its lines."""
    parts, depth = [opening], 1
    following = ""
    for mark, following in pieces:
        if mark == _OPEN:
            next(upcoming)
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


def _join_cells(row: Box, lines: list[Line], boxes: list[Box]) -> None:
    """Make one line of the row that has just ended, if it is a row of data."""
    first = len(boxes)
    while first and (inner := boxes[first - 1]).start >= row.start:
        if inner.end - inner.start > 1 or inner.tag in HEADING_LEVELS or inner.tag in ("pre", "tr"):
            return
        first -= 1
    cells = lines[row.start :]
    if all(cell.size <= _MAX_CELL_SIZE for cell in cells):
        text = " ".join([cell.text for cell in cells])
        lines[row.start :] = [Line(text, len(text.encode()), sum([cell.linked for cell in cells]), row)]
        del boxes[first:]
