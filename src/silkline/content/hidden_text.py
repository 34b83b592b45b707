"""Text and links that are put in a page for search engines and kept from visitors."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple, TypeVar

from selectolax.lexbor import LexborNode

from silkline.content.document import Document
from silkline.content.hiding import MAY_HIDE, Hider, Hiding, is_widget
from silkline.content.stuffing import has_sales_talk, repetition
from silkline.content.styles import StyleSheet
from silkline.model.readings import Block
from silkline.text import one_line

_T = TypeVar("_T")

_MIN_SIZE = 200  # UTF-8 bytes
_MIN_LINKS = 5
_MIN_LINKED_SHARE = 0.5
_MAX_SHARED_WORDS = 0.3
_LONGEST_TEXT = 3000
_MOST_RULES = 100
_MOST_CANDIDATES = 400  # half from each end of the page
_MOST_NODES = 300  # in one element
_MOST_PASSAGES = 60

_TEXTLESS_TAGS = frozenset(
    {"script", "style", "noscript", "template", "svg", "iframe", "textarea", "select", "pre", "code"}
)
_STYLING_TAGS = {"style": "style", "font": "font[color]"}
_INLINE_TAGS = frozenset({"a", "b", "strong", "i", "em", "u", "span", "font", "br"})
# Keywords need none of these, so they mark a part of the page proper.
_FURNISHING_TAGS = frozenset({"img", "button", "input", "form", "nav", "main", "article", "section", "table", "video"})
_NOT_LETTERS = re.compile(r"\W+")
_WORD = re.compile(r"[\u4e00-\u9fff]{2}|[^\W\d\u4e00-\u9fff]{4,}")


@dataclass(slots=True)
class Passage:
    """What one hidden element holds."""

    how: str
    is_deliberate: bool
    is_bare: bool  # it has neither the parts of a page nor a name for a script to find it by
    lines: list[str] = field(default_factory=list)
    anchors: dict[str, str] = field(default_factory=dict)  # the text of each link to another site, by URL
    own_link_size: int = 0

    @property
    def text(self) -> str:
        return " ".join(self.lines)


class Concealed(NamedTuple):
    """The hidden parts of a page, other than its menus, tabs and the like."""

    passages: tuple[Passage, ...] = ()


def concealed_text(document: Document) -> Concealed:
    """Leaves the tree as it is, and needs it whole."""
    tree = document.tree
    # Each selector is tried on every node, so those that cannot match are left out.
    by_tag = [selector for tag, selector in _STYLING_TAGS.items() if document.elements.tagged(tag)]
    styled = [(node.tag, node) for node in tree.css(", ".join(["[style], [hidden]", *by_tag]))]
    if not styled:
        return Concealed()
    sheet = StyleSheet([node.text() for tag, node in styled if tag == "style" and _applies_to_screens(node)])
    candidates = [node for tag, node in _ends(styled) if tag != "style" and _may_hide_itself(node)]
    if names := [name for name, rule in sheet.rules.items() if MAY_HIDE.search(rule.lower())][-_MOST_RULES:]:
        candidates += _ends(tree.css(", ".join(names)))
    passages = _passages(document, sheet, {node.mem_id: node for node in candidates if node.first_child})
    return Concealed(tuple(islice(passages, _MOST_PASSAGES)))


def hidden_text_reason(concealed: Concealed, title: str, blocks: list[Block]) -> str | None:
    """Why what the page hides seems to be spam, if it does."""
    for passage in concealed.passages:
        text = passage.text
        if passage.is_deliberate and len(text.encode()) - passage.own_link_size >= _MIN_SIZE:
            return f'it has text that is {passage.how}: "{text[:40].rstrip()}..."'
        if found := repetition(passage.lines):
            return f"it has text that is {passage.how} and {found}"
        if _is_pile_of_links(passage, title, blocks):
            return f"it has {len(passage.anchors)} links to other sites that are {passage.how}"
    # Each link may be hidden by itself.
    deliberate = [passage for passage in concealed.passages if passage.is_deliberate and passage.anchors]
    if len(urls := {url for passage in deliberate for url in passage.anchors}) >= _MIN_LINKS:
        return f"it has {len(urls)} links to other sites that are {deliberate[0].how}"
    return None


def _is_pile_of_links(passage: Passage, title: str, blocks: list[Block]) -> bool:
    if len(passage.anchors) < _MIN_LINKS:
        return False
    anchors, text = " ".join(passage.anchors.values())[:_LONGEST_TEXT], passage.text
    # A publisher calls its sister sites and its social accounts by their names, and a spammer uses keywords.
    named = sum(_NOT_LETTERS.sub("", name.lower().removeprefix("the ")) in url for url, name in passage.anchors.items())
    is_pile = passage.is_bare and len(anchors) >= _MIN_LINKED_SHARE * len(text) and 2 * named < len(passage.anchors)
    if is_pile or has_sales_talk(anchors):
        # The main text may include what is hidden.
        shown = " ".join([title, *(each.text[:_LONGEST_TEXT] for each in blocks[:50] if each.text[:30] not in text)])
        words = set(_WORD.findall(anchors.lower()))
        return sum(map(shown.lower().__contains__, words)) < _MAX_SHARED_WORDS * len(words)
    return False


def _ends(items: list[_T]) -> list[_T]:
    half = _MOST_CANDIDATES // 2
    return items if len(items) <= _MOST_CANDIDATES else items[:half] + items[-half:]


def _applies_to_screens(style: LexborNode) -> bool:
    parent = style.parent
    return style.attrs.sget("media").lower() in ("", "all", "screen") and not (parent and parent.tag == "noscript")


def _may_hide_itself(node: LexborNode) -> bool:
    attributes = node.attributes
    style = attributes.get("style") or ""
    return "hidden" in attributes or "color" in attributes or bool(MAY_HIDE.search(style.lower()))


def _passages(document: Document, sheet: StyleSheet, candidates: dict[int, LexborNode]) -> Iterator[Passage]:
    hider = Hider(document.tree, sheet)
    hidden = [(node, hiding) for node in candidates.values() if (hiding := hider.hiding_of(node))]
    for node, hiding in sorted(hidden, key=lambda each: not each[1].is_deliberate):  # not all may be read
        if node.tag not in _TEXTLESS_TAGS and not is_widget(node):
            yield _read(document, sheet, node, hiding)


def _read(document: Document, sheet: StyleSheet, root: LexborNode, hiding: Hiding) -> Passage:
    passage = Passage(hiding.how, hiding.is_deliberate, is_bare="id" not in root.attrs)
    pieces: list[str] = []
    link: tuple[int, str] | None = None  # the depth of the open link, and its URL if that is on another site
    for depth, node in islice(_hidden_nodes(sheet, root, hiding), _MOST_NODES):
        link = link if link and depth > link[0] else None
        if node.is_text_node:
            pieces.append(text := one_line((node.text_content or "")[:_LONGEST_TEXT]))
            if link and not link[1]:
                passage.own_link_size += len(text.encode()) + 1
            elif link and text:
                passage.anchors.setdefault(link[1], text)
        elif node.tag == "a":
            url = document.resolver.resolve(node.attrs.sget("href"))
            link = depth, url.href if url and not _is_same_family(url.host, document.url.host) else ""
        elif node.tag in _FURNISHING_TAGS:
            passage.is_deliberate = passage.is_bare = False
        elif node.tag not in _INLINE_TAGS:
            pieces.append("\n")
            # A font size of zero around boxes is a way to close the gaps between them.
            if depth and (hiding.undone_by == "font-size" or hiding.how == "transparent") and node.tag != "p":
                passage.is_deliberate = False
    passage.lines = [line for each in " ".join(pieces)[:_LONGEST_TEXT].split("\n") if (line := one_line(each))]
    return passage


def _hidden_nodes(sheet: StyleSheet, root: LexborNode, hiding: Hiding) -> Iterator[tuple[int, LexborNode]]:
    """`root` and what is hidden with it, in document order and with their depths."""
    yield 0, root
    pending = [(1, root.first_child)]
    for _ in range(2 * _MOST_NODES):
        if not pending:
            return
        depth, node = pending.pop()
        if node is None:
            continue
        pending.append((depth, node.next))
        if node.is_text_node:
            yield depth, node
        elif node.is_element_node and node.tag not in _TEXTLESS_TAGS and not _may_show_itself(sheet, node, hiding):
            yield depth, node
            pending.append((depth + 1, node.first_child))


def _may_show_itself(sheet: StyleSheet, node: LexborNode, hiding: Hiding) -> bool:
    if not hiding.undone_by:
        return False
    style = sheet.style_of(node)
    is_link_coloured = hiding.undone_by == "color" and node.tag == "a"  # links do not inherit their colour
    return (
        is_link_coloured
        or "class" in node.attrs
        or not style.keys().isdisjoint((hiding.undone_by, "font", "background"))
    )


def _is_same_family(host: str, other: str) -> bool:
    """Whether two hosts share a name, as news.example.com and example.co.uk do."""
    return _name(host) == _name(other)


def _name(host: str) -> str:
    labels = host.split(".")
    names = [label for label in labels[:-1] if label not in ("co", "com", "org", "net", "gov", "edu", "ac")]
    return names[-1] if names and not labels[-1].isdigit() else host
