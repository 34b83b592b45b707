"""The built-in reader for plain text and Markdown."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from silkline.content.media_types import MARKDOWN, PLAIN_TEXT
from silkline.content.plain_text import split_paragraphs
from silkline.plugins import DocumentFile, DocumentText, TextBlock

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_FRONT_MATTER = re.compile(r"---\r?\n((?:[\w-]+:.*\n)(?:.*\n){0,100}?)---\r?\n")
_FRONT_MATTER_ENTRY = re.compile(r"""^(\w+): *["']?(.*?)["']?\r?$""", re.M)
_UNDERLINED = re.compile(r"^(\S.{0,79})\r?\n(?:(={3,})|-{3,})\r?$", re.M)
_HEADING = re.compile(r"(#{1,6}) (.*)")
_MAX_TITLE_LINE_LENGTH = 100
_NOT_TEXT = ("html_inline", "image")


class TextReader:
    """Extracts the text of a plain text or Markdown file, and Markdown's links and front matter."""

    content_types = (PLAIN_TEXT, MARKDOWN)

    def read(self, file: DocumentFile) -> DocumentText:
        text = file.body.decode(file.encoding, "replace").removeprefix("\ufeff")
        return _read_markdown(text) if file.content_type == MARKDOWN else _read_plain(text)


def markdown_as_html(source: str) -> str:
    return str(_markdown().render(_split_front_matter(source)[1]))


def _read_plain(text: str) -> DocumentText:
    marked = _UNDERLINED.sub(lambda found: f"{'#' if found[2] else '##'} {found[1]}", text)
    blocks = [
        TextBlock(heading[2], len(heading[1])) if (heading := _HEADING.match(paragraph)) else TextBlock(paragraph)
        for paragraph in split_paragraphs(marked)
    ]
    has_title = blocks and len(blocks[0].text) <= _MAX_TITLE_LINE_LENGTH
    return DocumentText(blocks=blocks, title=blocks[0].text if has_title else "")


def _read_markdown(text: str) -> DocumentText:
    front_matter, source = _split_front_matter(text)
    tokens = _markdown().parse(source)
    return DocumentText(
        blocks=list(_blocks(tokens)),
        title=front_matter.get("title", ""),
        published_at=front_matter.get("date"),
        language=front_matter.get("lang"),
        links=dict(link for token in tokens for link in _links(token.children or ())),
    )


def _markdown() -> MarkdownIt:
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable(["table", "strikethrough"])


def _split_front_matter(text: str) -> tuple[dict[str, str], str]:
    found = _FRONT_MATTER.match(text)
    return (dict(_FRONT_MATTER_ENTRY.findall(found[1])), text[found.end() :]) if found else ({}, text)


def _blocks(tokens: Sequence[Token]) -> Iterator[TextBlock]:
    """Yield one block for each heading, paragraph, table row or code block, as for an HTML page."""
    from selectolax.lexbor import LexborHTMLParser

    cells: list[str] = []
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "inline" and before and before.type in ("th_open", "td_open"):
            cells.append(_text(token.children or ()))
        elif token.type == "inline":
            level = int(before.tag[1]) if before and before.type == "heading_open" else 0
            yield TextBlock(_text(token.children or ()), level)
        elif token.type == "tr_close":
            yield TextBlock("\t".join(cells))
            cells.clear()
        elif token.type in ("fence", "code_block"):
            yield TextBlock(token.content)
        elif token.type == "html_block":
            tree = LexborHTMLParser(token.content)
            tree.strip_tags(["script", "style"])
            yield TextBlock(" ".join(tree.text().split()))


def _text(inline: Sequence[Token]) -> str:
    parts = (" " if each.type.endswith("break") else each.content for each in inline if each.type not in _NOT_TEXT)
    return " ".join("".join(parts).split())


def _links(inline: Sequence[Token]) -> Iterator[tuple[str, str]]:
    link_start = 0
    for position, token in enumerate(inline):
        if token.type == "link_open":
            link_start = position
        elif token.type == "link_close":
            yield str(inline[link_start].attrs["href"]), _text(inline[link_start:position])
