"""Conversion of a stored page's main text to Markdown.

The stored text has one line for each block and no other structure. Each line is therefore looked up in the page's HTML
to recover its lists, quotes, tables and code.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from silkline.content.markup import parse_html
from silkline.content.media_types import MARKDOWN
from silkline.documents.as_html import page_as_html, page_blocks, without_marker
from silkline.documents.text_reader import markdown_as_html
from silkline.model.pages import Page
from silkline.readers.job_errors import ReaderFailure
from silkline.readers.reader_pool import ReaderPool
from silkline.text import one_line, printable

_BLOCK_TAGS = frozenset(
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
_TEXTLESS_TAGS = [
    "script",
    "style",
    "noscript",
    "template",
    "svg",
    "button",
    "select",
    "textarea",
    "rp",
    "rt",
    "annotation",
]
_MAX_DEPTH = 100
_MAX_COLSPAN = 100
_SPECIAL = re.compile(r"[\\`*\[\]<|~$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|(?<!\S)#(?=#*$)")
_OPENS_A_BLOCK = re.compile(r"^(?:[#>+=:-]|\d+[.)](?!\S))")
_LANGUAGE = re.compile(r"\b(?:language|lang|highlight)-(?!default|none)([\w+#]{1,20})")
_IGNORED = re.compile(r"[\s¶#§🔗]+")
_BULLET, _QUOTE = "- ", "> "

_Containers = tuple[tuple[int, str], ...]  # the list items and quotes around a line: the id and marker of each


class _LineContext(NamedTuple):
    """The position and role of a line in the HTML."""

    containers: _Containers = ()
    table: int = 0
    cells: tuple[str, ...] = ()
    code: str = ""  # the whole code block that starts at this line
    language: str = ""


def page_as_markdown(page: Page, readers: ReaderPool) -> str:
    """Convert a page. If its HTML is too costly to parse, as in a Markdown file it can be, only headings are marked."""
    try:
        return readers.call(_with_structure, page)
    except ReaderFailure:
        return _as_markdown(page, {})


def _with_structure(page: Page) -> str:
    return _as_markdown(page, _line_contexts(page))


def _as_markdown(page: Page, contexts: dict[str, deque[_LineContext]]) -> str:
    blocks, position = list(page_blocks(page)), 0
    found: list[tuple[_LineContext, str]] = []
    while position < len(blocks):
        text, level = blocks[position]
        if page.is_document and page.content_type != MARKDOWN and not level and "\t" not in text:
            text = without_marker(text)
        candidates = contexts.get(_key(text))
        context = candidates.popleft() if candidates else _LineContext()
        lines = context.code.count("\n") + 1
        code = "\n".join(block.text for block in blocks[position : position + lines])
        if context.code and _key(code) == _key(context.code):
            found.append((context, _fenced(code, context.language)))
            position += lines
            continue
        if level:
            found.append((_LineContext(), f"{'#' * level} {_escape(text)}"))
        elif text.strip():
            found.append((context, _OPENS_A_BLOCK.sub(lambda mark: f"{mark[0][:-1]}\\{mark[0][-1]}", _escape(text))))
        position += 1
    return _join_blocks(list(_merge_table_rows(found)))


def _line_contexts(page: Page) -> dict[str, deque[_LineContext]]:
    """Map each line's key to the contexts in which that text occurs, in document order."""
    if page.content_type == MARKDOWN:
        html = markdown_as_html(page.body.decode(page.encoding, "replace").removeprefix("\ufeff"))
    else:
        html = page_as_html(page) or ""
    tree = parse_html(html)
    contexts = defaultdict[str, deque[_LineContext]](deque)
    tree.strip_tags([*_TEXTLESS_TAGS, "nav"])  # menu items often duplicate lines of the text
    for line_break in tree.css("pre br"):
        line_break.replace_with("\n")
    for text, context in _walk(tree.body, (), 0) if tree.body else ():
        if key := _key(text):
            contexts[key].append(context)
    return contexts


def _walk(node: LexborNode, containers: _Containers, depth: int) -> Iterator[tuple[str, _LineContext]]:
    run, number = list[str](), _int_attribute(node, "start", 1) - 1
    spanning: dict[int, int] = {}
    for child in node.iter(include_text=True) if depth < _MAX_DEPTH else ():
        if child.tag not in _BLOCK_TAGS and not (child.is_element_node and _contains_blocks(child)):
            run.append(child.text() if child.is_element_node or child.is_text_node else "")
            continue
        yield "".join(run), _LineContext(containers)
        run.clear()
        inner = containers
        if child.tag == "li":
            number = _int_attribute(child, "value", number + 1)
            inner = (*containers, (child.mem_id, f"{number}. " if node.tag == "ol" else _BULLET))
        elif child.tag == "blockquote":
            inner = (*containers, (child.mem_id, _QUOTE))
        if child.tag == "pre":
            code = printable(child.text()).rstrip().lstrip("\n")
            yield code.partition("\n")[0], _LineContext(containers, code=code, language=_language(child))
            continue
        if child.tag == "tr" and len(cells := _cells(child, spanning)) > 1:
            yield "".join(cells), _LineContext(containers, (node.parent or node).mem_id, cells)
        yield from _walk(child, inner, depth + 1)
    yield "".join(run), _LineContext(containers)


def _contains_blocks(node: LexborNode) -> bool:
    return node.css_first("p, li, pre, tr, div, blockquote") is not None


def _int_attribute(node: LexborNode, attribute: str, default: int) -> int:
    value = node.attrs.sget(attribute)
    return int(value) if re.fullmatch(r"[0-9]{1,8}", value) else default


def _cells(row: LexborNode, spanning: dict[int, int]) -> tuple[str, ...]:
    """Return the row's cell texts. `spanning` counts, for each column, the rows still covered by a rowspan."""
    taken = {column for column, rows in spanning.items() if rows > 0}
    spanning.update({column: spanning[column] - 1 for column in taken})
    cells: list[str] = []
    for cell in row.iter():
        while len(cells) in taken:
            cells.append("")
        first = len(cells)
        cells += [one_line(cell.text()), *[""] * min(_int_attribute(cell, "colspan", 1) - 1, _MAX_COLSPAN)]
        if (rows := _int_attribute(cell, "rowspan", 1)) > 1:
            spanning.update(dict.fromkeys(range(first, len(cells)), rows - 1))
    return tuple(cells)


def _language(code: LexborNode) -> str:
    near = (code.css_first("code"), code, code.parent, code.parent and code.parent.parent)
    found = _LANGUAGE.search(" ".join(each.attrs.sget("class") for each in near if each and each.is_element_node))
    return found[1] if found else ""


def _key(text: str) -> str:
    return _IGNORED.sub("", printable(text))


def _escape(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", one_line(text))


def _fenced(code: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code}\n{fence}"


def _merge_table_rows(found: Sequence[tuple[_LineContext, str]]) -> Iterator[tuple[_LineContext, str]]:
    """Merge the rows of each table into one block, with the first row as the header."""
    for table, run in groupby(found, key=lambda each: each[0].table):
        if not table:
            yield from run
            continue
        contexts = [context for context, _ in run]
        width = max(len(context.cells) for context in contexts)
        rows = [[*map(_escape, context.cells)] for context in contexts]
        rows[:1] = [rows[0] + [""] * (width - len(rows[0])), ["---"] * width]
        yield contexts[0], "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _join_blocks(blocks: Sequence[tuple[_LineContext, str]]) -> str:
    lines: list[str] = []
    before: _Containers = ()
    for context, markdown in blocks:
        containers = context.containers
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
    """Decide whether a block continues a list or starts a nested one, and so needs no blank line above."""
    if not (before and opened) or _QUOTE in (opened[0], before[-1][1]):
        return False
    if len(before) > still_open:
        return (before[still_open][1] == _BULLET) == (opened[0] == _BULLET)
    return opened[0] in (_BULLET, "1. ")
