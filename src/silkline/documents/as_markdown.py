"""A stored page's main text as Markdown.

The text has a line for each block and no more. So each line is looked up in the page's HTML, to see what it was there.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from silkline.content.markup import CostlyMarkup, parse_html
from silkline.content.media_types import MARKDOWN
from silkline.documents.as_html import page_as_html, page_blocks, without_marker
from silkline.documents.text_reader import markdown_as_html
from silkline.model.pages import Page
from silkline.text import one_line, printable

_BLOCKS = frozenset(
    {"address", "article", "aside", "blockquote", "caption", "center", "dd", "details", "div", "dl", "dt", "fieldset"}
    | {"figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr", "li", "main"}
    | {
        "menu",
        "nav",
        "ol",
        "p",
        "pre",
        "section",
        "summary",
        "table",
        "tbody",
        "td",
        "tfoot",
        "th",
        "thead",
        "tr",
        "ul",
    }
)
_UNSEEN = ["script", "style", "noscript", "template", "svg", "button", "select", "textarea", "rp", "rt", "annotation"]
_DEEPEST = 100
_SPECIAL = re.compile(r"[\\`*\[\]<|~$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|(?<!\S)#(?=#*$)")
_OPENS_A_BLOCK = re.compile(r"^(?:[#>+=:-]|\d+[.)](?!\S))")
_LANGUAGE = re.compile(r"\b(?:language|lang|highlight)-(?!default|none)([\w+#]{1,20})")
_IGNORED = re.compile(r"[\s¶#§🔗]+")
_BULLET, _QUOTE = "- ", "> "

_Containers = tuple[tuple[int, str], ...]  # the list items and quotes around a line: the id and marker of each


class _Place(NamedTuple):
    """What a line was in the HTML."""

    containers: _Containers = ()
    table: int = 0
    cells: tuple[str, ...] = ()
    code: str = ""  # all of the code that begins with this line
    language: str = ""


def page_as_markdown(page: Page) -> str:
    blocks, places, position = list(page_blocks(page)), _places(page), 0
    found: list[tuple[_Place, str]] = []
    while position < len(blocks):
        text, level = blocks[position]
        if page.is_document and page.content_type != MARKDOWN and not level and "\t" not in text:
            text = without_marker(text)
        candidates = places.get(_key(text))
        place = candidates.popleft() if candidates else _Place()
        lines = place.code.count("\n") + 1
        code = "\n".join(block.text for block in blocks[position : position + lines])
        if place.code and _key(code) == _key(place.code):
            found.append((place, _fenced(code, place.language)))
            position += lines
            continue
        if level:
            found.append((_Place(), f"{'#' * level} {_escaped(text)}"))
        elif text.strip():
            found.append((place, _OPENS_A_BLOCK.sub(lambda mark: f"{mark[0][:-1]}\\{mark[0][-1]}", _escaped(text))))
        position += 1
    return _laid_out(list(_with_tables(found)))


def _places(page: Page) -> dict[str, deque[_Place]]:
    """By a line's key, the places that say the same, in order."""
    if page.content_type == MARKDOWN:
        html = markdown_as_html(page.body.decode(page.encoding, "replace").removeprefix("\ufeff"))
    else:
        html = page_as_html(page) or ""
    try:
        tree = parse_html(html)
    except CostlyMarkup:  # Markdown can hold any HTML
        return {}
    places = defaultdict[str, deque[_Place]](deque)
    tree.strip_tags([*_UNSEEN, "nav"])  # a menu's items often say what the text's lines say
    for line_break in tree.css("pre br"):
        line_break.replace_with("\n")
    for text, place in _walk(tree.body, (), 0) if tree.body else ():
        if key := _key(text):
            places[key].append(place)
    return places


def _walk(node: LexborNode, containers: _Containers, depth: int) -> Iterator[tuple[str, _Place]]:
    run, number = list[str](), _number(node, "start", 1) - 1
    spanning: dict[int, int] = {}
    for child in node.iter(include_text=True) if depth < _DEEPEST else ():
        if child.tag not in _BLOCKS and not (child.is_element_node and _holds_blocks(child)):
            run.append(child.text() if child.is_element_node or child.is_text_node else "")
            continue
        yield "".join(run), _Place(containers)
        run.clear()
        inner = containers
        if child.tag == "li":
            number = _number(child, "value", number + 1)
            inner = (*containers, (child.mem_id, f"{number}. " if node.tag == "ol" else _BULLET))
        elif child.tag == "blockquote":
            inner = (*containers, (child.mem_id, _QUOTE))
        if child.tag == "pre":
            code = printable(child.text()).rstrip().lstrip("\n")
            yield code.partition("\n")[0], _Place(containers, code=code, language=_language(child))
            continue
        if child.tag == "tr" and len(cells := _cells(child, spanning)) > 1:
            yield "".join(cells), _Place(containers, (node.parent or node).mem_id, cells)
        yield from _walk(child, inner, depth + 1)
    yield "".join(run), _Place(containers)


def _holds_blocks(node: LexborNode) -> bool:
    return node.css_first("p, li, pre, tr, div, blockquote") is not None


def _number(node: LexborNode, attribute: str, otherwise: int) -> int:
    written = node.attrs.sget(attribute)
    return int(written) if re.fullmatch(r"[0-9]{1,8}", written) else otherwise


def _cells(row: LexborNode, spanning: dict[int, int]) -> tuple[str, ...]:
    """`spanning` counts, for each column, the further rows that a cell above takes up."""
    taken = {column for column, rows in spanning.items() if rows > 0}
    spanning.update({column: spanning[column] - 1 for column in taken})
    cells: list[str] = []
    for cell in row.iter():
        while len(cells) in taken:
            cells.append("")
        first = len(cells)
        cells += [one_line(cell.text()), *[""] * min(_number(cell, "colspan", 1) - 1, _DEEPEST)]
        if (rows := _number(cell, "rowspan", 1)) > 1:
            spanning.update(dict.fromkeys(range(first, len(cells)), rows - 1))
    return tuple(cells)


def _language(code: LexborNode) -> str:
    near = (code.css_first("code"), code, code.parent, code.parent and code.parent.parent)
    found = _LANGUAGE.search(" ".join(each.attrs.sget("class") for each in near if each and each.is_element_node))
    return found[1] if found else ""


def _key(text: str) -> str:
    return _IGNORED.sub("", printable(text))


def _escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", one_line(text))


def _fenced(code: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code}\n{fence}"


def _with_tables(found: Sequence[tuple[_Place, str]]) -> Iterator[tuple[_Place, str]]:
    """The rows of each table made one block, with its first row as the header."""
    for table, run in groupby(found, key=lambda each: each[0].table):
        if not table:
            yield from run
            continue
        places = [place for place, _ in run]
        width = max(len(place.cells) for place in places)
        rows = [[*map(_escaped, place.cells)] for place in places]
        rows[:1] = [rows[0] + [""] * (width - len(rows[0])), ["---"] * width]
        yield places[0], "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _laid_out(blocks: Sequence[tuple[_Place, str]]) -> str:
    lines: list[str] = []
    before: _Containers = ()
    for place, markdown in blocks:
        containers = place.containers
        still_open = sum(each in before for each in containers)
        indents = [marker if marker == _QUOTE else " " * len(marker) for _, marker in containers]
        opened = [marker for _, marker in containers[still_open:]]
        if lines and not _is_next_item(before, still_open, opened):
            lines.append("".join(indents[:still_open]).rstrip())
        first, *rest = markdown.split("\n")
        lines += [
            "".join([*indents[:still_open], *opened, first]),
            *("".join([*indents, line]).rstrip() for line in rest),
        ]
        before = containers
    return "".join(f"{line}\n" for line in lines)


def _is_next_item(before: _Containers, still_open: int, opened: Sequence[str]) -> bool:
    """Whether it needs no blank line above it: it goes on with a list, or begins one inside an item."""
    if not (before and opened) or _QUOTE in (opened[0], before[-1][1]):
        return False
    if len(before) > still_open:
        return (before[still_open][1] == _BULLET) == (opened[0] == _BULLET)
    return opened[0] in (_BULLET, "1. ")
