"""Conversion of a stored page to HTML."""

import re
from collections.abc import Iterable, Iterator
from html import escape
from itertools import groupby

from silkline.model.pages import Page
from silkline.plugins import TextBlock

_LIST_MARKER = re.compile(r"(?:([•◦▪‣●■] ?|[-*+] )|(\d{1,9})[.)] )(?=\S)")


def page_as_html(page: Page) -> str | None:
    """Return an HTML page's source, or a document's text and links as simple HTML. Return None for media."""
    if not page.is_document:
        return None if page.is_media else page.html
    links = "".join(f'<li><a href="{escape(url)}">{escape(text or url)}</a></li>\n' for url, text in page.links.items())
    return blocks_as_html(page.title, page_blocks(page), f"<nav><ul>\n{links}</ul></nav>\n" if links else "")


def page_blocks(page: Page) -> Iterator[TextBlock]:
    """Yield a block for each line of the page's text, with its level if the line is a heading."""
    lines = page.text.split("\n") if page.text else []
    known = set(lines)
    headings = iter([(level, text) for level, text in page.headings if text in known])
    next_heading = next(headings, None)
    for line in lines:
        if next_heading and line == next_heading[1]:
            yield TextBlock(line, next_heading[0])
            next_heading = next(headings, None)
        else:
            yield TextBlock(line)


def blocks_as_html(title: str, blocks: Iterable[TextBlock], after: str = "") -> str:
    """Render blocks as an HTML document, with the markup `after` appended to the main element."""
    body = []
    for container, run in groupby(map(_element, blocks), key=lambda each: each[0]):
        elements = "".join(f"{html}\n" for _, html in run)
        body.append(f"<{container}>\n{elements}</{container}>\n" if container else elements)
    head = f'<!doctype html>\n<meta charset="utf-8">\n<title>{escape(title)}</title>\n'
    return f"{head}<main>\n{''.join(body)}</main>\n{after}"


def without_marker(line: str) -> str:
    """Remove the bullet or number from a list item."""
    return line[item.end() :] if (item := _LIST_MARKER.match(line)) else line


def _element(block: TextBlock) -> tuple[str, str]:
    """Return the tag of the block's required parent ("" if none) and the block's HTML."""
    text = block.text
    if block.level:
        return "", f"<h{block.level}>{escape(text)}</h{block.level}>"
    if "\t" in text:
        return "table", "<tr>" + "".join(f"<td>{escape(cell)}</td>" for cell in text.split("\t")) + "</tr>"
    if item := _LIST_MARKER.match(text):
        content = escape(text[item.end() :])
        return ("ul", f"<li>{content}</li>") if item[1] else ("ol", f'<li value="{item[2]}">{content}</li>')
    return "", f"<p>{escape(text)}</p>"
