"""Flattening a tree into lines of text, and the boxes that hold them.

Gathering text node by node in Python is slow. So marks are put around blocks and links, lexbor gives the whole
text in one call, and the structure is read back from the marks.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from selectolax.lexbor import LexborNode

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
# Most elements are these three. Leaving them out in lexbor is far quicker than listing the others.
_NOT_MERE_STYLING = ":not(code, em, span:not([hidden], [style]))"

# A mark is NUL and one character. No page can forge one, since HTML parsers drop or replace NUL.
_MARK = "\0"
_OPEN, _CLOSE, _LINK, _UNLINK, _BREAK = "{}[]|"
_BR = "\u2028"  # white space that can be told from the line feeds of the source
_BLANK_LINE = re.compile(rf"{_BR}[^\S{_BR}]*{_BR}")
_PERMALINK = re.compile(r"\0\[[¶#§🔗]\0\]")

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


def flatten(root: LexborNode) -> tuple[list[Line], list[Box]]:
    """The lines of `root`, and the boxes that hold any: children before parents, `root` last. Spoils the tree."""
    boxes = _insert_marks(root)
    text = _BLANK_LINE.sub(_MARK + _BREAK, _PERMALINK.sub("", root.text()))
    return _read_marks(f"{_BREAK}{text}{_MARK}{_BREAK}".split(_MARK), iter(boxes))


def _insert_marks(root: LexborNode) -> list[Box]:
    """Mark the boxes and links. The boxes come back empty, in document order."""
    open_mark, close_mark, link_mark, unlink_mark = ((_MARK + c).encode() for c in (_OPEN, _CLOSE, _LINK, _UNLINK))
    boxes = [Box(root.tag or "", root.attributes)]
    for tag, node in _notable_nodes(root):
        if tag in _BOX_TAGS:
            boxes.append(Box(tag, node.attributes))
            node.insert_before(open_mark)
            node.insert_after(close_mark)
        elif tag == "a" and "href" in node.attrs:
            node.insert_before(link_mark)
            node.insert_after(unlink_mark)
        elif tag in ("b", "strong"):
            boxes[-1].bold = node.text().strip()
        elif tag == "br":
            node.insert_before(_BR)
    return boxes


def _notable_nodes(root: LexborNode) -> list[tuple[str, LexborNode]]:
    """The elements under `root` that may matter, with their tags, after removing those that are never text."""
    while True:
        nodes = [(node.tag or "", node) for node in root.css(_NOT_MERE_STYLING)[1:]]
        textless = [node for tag, node in nodes if tag in _TEXTLESS_TAGS or (tag == "span" and _is_hidden(node))]
        if not textless:
            return nodes
        hold_elements = any(next(node.iter(), None) for node in textless)
        for node in textless:
            node.decompose(recursive=False)  # unlinking is enough, and leaves the later nodes valid
        if not hold_elements:  # none of those that are left in the list gets a mark
            return nodes


def _is_hidden(span: LexborNode) -> bool:
    """Hidden boxes, unlike spans, are only suspect: a script may reveal the whole page."""
    return "hidden" in span.attrs or "display:none" in span.attrs.sget("style").replace(" ", "")


def _read_marks(pieces: list[str], upcoming: Iterator[Box]) -> tuple[list[Line], list[Box]]:  # noqa: C901
    """Each piece is a mark's character and the text after it. This is one function because calls would slow it."""
    lines: list[Line] = []
    boxes: list[Box] = []
    box = page = next(upcoming)
    text = ""
    linked = open_links = 0
    remaining = iter(pieces)
    for piece in remaining:
        mark = piece[0]
        if mark == _LINK:
            open_links += 1
        elif mark == _UNLINK:
            open_links -= 1
        else:
            if text and not text.isspace() and (text := one_line(text)):
                size = len(text) if text.isascii() else len(text.encode())
                lines.append(Line(text, size, linked if linked < size else size, box))
            text, linked = "", 0
            if mark == _OPEN:
                parent, box = box, next(upcoming)
                box.parent, box.start = parent, len(lines)
                if box.tag == "pre":
                    code, piece = _read_code(piece, remaining, upcoming)
                    if code:
                        lines.append(Line(code, len(code.encode()), 0, box))
                    mark = _CLOSE
            if mark == _CLOSE:
                if box.start < len(lines):
                    if box.tag == "tr":
                        _join_cells(box, lines, boxes)
                    box.end = len(lines)
                    boxes.append(box)
                box = page if box.parent is None else box.parent
        if len(piece) > 1:
            text += piece[1:]
            if open_links:
                linked += len(piece[1:].strip().encode())
    page.end = len(lines)
    return lines, [*boxes, page]


def _read_code(opening: str, remaining: Iterator[str], upcoming: Iterator[Box]) -> tuple[str, str]:
    """The text of the <pre> that has just opened, and the piece that closes it. Boxes within it are its lines."""
    parts, depth = [opening[1:]], 1
    piece = opening
    for piece in remaining:
        mark = piece[0]
        if mark == _OPEN:
            next(upcoming)
            depth += 1
        elif mark == _CLOSE and not (depth := depth - 1):
            break
        if mark == _BREAK:
            parts.append("\n\n")
        elif mark in (_OPEN, _CLOSE) and not parts[-1].endswith(("\n", _BR)):
            parts.append("\n")
        if len(piece) > 1:
            parts.append(piece[1:])
    return printable("".join(parts).replace(_BR, "\n")).rstrip().lstrip("\n"), piece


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
