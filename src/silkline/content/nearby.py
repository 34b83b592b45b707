"""The words around each link of a page."""

from itertools import islice

from selectolax.lexbor import LexborNode

from silkline.content.document import Document
from silkline.text import one_line

_REACH = 60  # characters on each side
_MOST_SIBLINGS = 4
_MOST_WRAPPERS = 2
_MOST_ANCHORS = 2000
_WRAPPERS = frozenset({"b", "strong", "em", "i", "span", "font", "h1", "h2", "h3", "h4", "h5", "h6", "dt", "td"})
_UNREAD = frozenset({"script", "style", "noscript", "template", "svg", "-comment"})


def nearby_words(document: Document) -> dict[int, str]:
    """By the key of the link's URL. Ask before `document.blocks()`, which takes the tree apart."""
    found: dict[int, str] = {}
    for anchor in islice(document.tree.css("a[href]"), _MOST_ANCHORS):
        href = anchor.attrs.sget("href").partition("#")[0]
        url = document.resolver.resolve(href) if href else None
        if url and url.key not in found and (words := _around(anchor)):
            found[url.key] = words
    return found


def _around(node: LexborNode) -> str:
    """A link that fills a heading or a cell takes the words beside that. One that fills a menu's item has none."""
    for _ in range(_MOST_WRAPPERS + 1):
        if words := one_line(f"{_before(node)} {_after(node)}"):
            return words
        parent = node.parent
        if parent is None or parent.tag not in _WRAPPERS:
            break
        node = parent
    return ""


def _before(node: LexborNode) -> str:
    text, sibling = "", node.prev
    for _ in range(_MOST_SIBLINGS):
        if sibling is None or len(text) > _REACH:
            break
        text, sibling = f"{_text(sibling)[-2 * _REACH :]} {text}".strip(), sibling.prev
    return text if len(text) <= _REACH else text[-_REACH:].split(maxsplit=1)[-1]


def _after(node: LexborNode) -> str:
    text, sibling = "", node.next
    for _ in range(_MOST_SIBLINGS):
        if sibling is None or len(text) > _REACH:
            break
        text, sibling = f"{text} {_text(sibling)[: 2 * _REACH]}".strip(), sibling.next
    return text if len(text) <= _REACH else text[:_REACH].rsplit(maxsplit=1)[0]


def _text(node: LexborNode) -> str:
    return "" if node.tag in _UNREAD else node.text().strip()
