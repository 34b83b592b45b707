"""Extraction of the text around each link, for link scoring."""

from itertools import islice

from selectolax.lexbor import LexborNode

from silkline.content.document import HtmlDocument
from silkline.text import one_line

_CONTEXT_LENGTH = 60  # characters on each side
_MAX_SIBLINGS = 4
_MAX_WRAPPERS = 2
_MAX_ANCHORS = 2000
_WRAPPER_TAGS = frozenset({"b", "strong", "em", "i", "span", "font", "h1", "h2", "h3", "h4", "h5", "h6", "dt", "td"})
_TEXTLESS_TAGS = frozenset({"script", "style", "noscript", "template", "svg", "-comment"})


def nearby_words(document: HtmlDocument) -> dict[int, str]:
    """Return the words around each link, by URL key. Call this before `document.blocks()`, which modifies the tree."""
    found: dict[int, str] = {}
    for anchor in islice(document.tree.css("a[href]"), _MAX_ANCHORS):
        href = anchor.attrs.sget("href").partition("#")[0]
        url = document.resolver.resolve(href) if href else None
        if url and url.key not in found and (words := _around(anchor)):
            found[url.key] = words
    return found


def _around(node: LexborNode) -> str:
    """Return the words next to `node`.

    A link that fills a heading or a cell gets the words next to that element. One that fills a menu item gets none.
    """
    for _ in range(_MAX_WRAPPERS + 1):
        if words := one_line(f"{_before(node)} {_after(node)}"):
            return words
        parent = node.parent
        if parent is None or parent.tag not in _WRAPPER_TAGS:
            break
        node = parent
    return ""


def _before(node: LexborNode) -> str:
    text, sibling = "", node.prev
    for _ in range(_MAX_SIBLINGS):
        if sibling is None or len(text) > _CONTEXT_LENGTH:
            break
        text, sibling = f"{_text(sibling)[-2 * _CONTEXT_LENGTH :]} {text}".strip(), sibling.prev
    return text if len(text) <= _CONTEXT_LENGTH else text[-_CONTEXT_LENGTH:].split(maxsplit=1)[-1]


def _after(node: LexborNode) -> str:
    text, sibling = "", node.next
    for _ in range(_MAX_SIBLINGS):
        if sibling is None or len(text) > _CONTEXT_LENGTH:
            break
        text, sibling = f"{text} {_text(sibling)[: 2 * _CONTEXT_LENGTH]}".strip(), sibling.next
    return text if len(text) <= _CONTEXT_LENGTH else text[:_CONTEXT_LENGTH].rsplit(maxsplit=1)[0]


def _text(node: LexborNode) -> str:
    return "" if node.tag in _TEXTLESS_TAGS else node.text().strip()
