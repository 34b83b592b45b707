"""Detection of hidden-text spam: text and links that are aimed at search engines and hidden from visitors."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple, TypeVar

from selectolax.lexbor import LexborNode

from silkline.content.document import HtmlDocument
from silkline.content.hiding import MAY_HIDE, Hiding, HidingDetector, is_widget
from silkline.content.stuffing import describe_repetition, has_spam_words
from silkline.content.styles import StyleSheet
from silkline.model.readings import Block
from silkline.text import one_line

_T = TypeVar("_T")

_MIN_HIDDEN_BYTES = 200  # UTF-8 bytes
_MIN_LINKS = 5
_MIN_LINKED_SHARE = 0.5
_MAX_WORD_OVERLAP = 0.3
_MAX_TEXT_LENGTH = 3000
_MAX_RULES = 100
_MAX_CANDIDATES = 400  # half from each end of the page
_MAX_NODES = 300  # in one element
_MAX_PASSAGES = 60

_TEXTLESS_TAGS = frozenset(
    {"script", "style", "noscript", "template", "svg", "iframe", "textarea", "select", "pre", "code"}
)
_STYLING_TAGS = {"style": "style", "font": "font[color]"}
_INLINE_TAGS = frozenset({"a", "b", "strong", "i", "em", "u", "span", "font", "br"})
# Keyword spam needs none of these tags, so they indicate real page content.
_STRUCTURAL_TAGS = frozenset({"img", "button", "input", "form", "nav", "main", "article", "section", "table", "video"})
_NOT_LETTERS = re.compile(r"\W+")
_WORD = re.compile(r"[\u4e00-\u9fff]{2}|[^\W\d\u4e00-\u9fff]{4,}")


@dataclass(slots=True)
class HiddenPassage:
    """The text and links of one hidden element."""

    technique: str
    is_deliberate: bool
    is_bare: bool  # no structural tags, and no id for a script to find it by
    lines: list[str] = field(default_factory=list)
    anchors: dict[str, str] = field(default_factory=dict)  # the text of each link to another site, by URL
    internal_link_bytes: int = 0

    @property
    def text(self) -> str:
        return " ".join(self.lines)


class HiddenContent(NamedTuple):
    """The hidden parts of a page, excluding menus, tabs and similar widgets."""

    passages: tuple[HiddenPassage, ...] = ()


def find_hidden_content(document: HtmlDocument) -> HiddenContent:
    """Collect the page's hidden passages. The tree must be unmodified, and is left so."""
    tree = document.tree
    # Each selector is tried on every node, so those that cannot match are left out.
    by_tag = [selector for tag, selector in _STYLING_TAGS.items() if document.elements.with_tag(tag)]
    styled = [(node.tag, node) for node in tree.css(", ".join(["[style], [hidden]", *by_tag]))]
    if not styled:
        return HiddenContent()
    sheet = StyleSheet([node.text() for tag, node in styled if tag == "style" and _applies_to_screens(node)])
    candidates = [node for tag, node in _head_and_tail(styled) if tag != "style" and _may_hide_itself(node)]
    if names := [name for name, rule in sheet.rules.items() if MAY_HIDE.search(rule.lower())][-_MAX_RULES:]:
        candidates += _head_and_tail(tree.css(", ".join(names)))
    passages = _passages(document, sheet, {node.mem_id: node for node in candidates if node.first_child})
    return HiddenContent(tuple(islice(passages, _MAX_PASSAGES)))


def hidden_text_reason(concealed: HiddenContent, title: str, blocks: list[Block]) -> str | None:
    """Return the reason why the hidden content looks like spam, or None."""
    for passage in concealed.passages:
        text = passage.text
        if passage.is_deliberate and len(text.encode()) - passage.internal_link_bytes >= _MIN_HIDDEN_BYTES:
            return f'it has text that is {passage.technique}: "{text[:40].rstrip()}..."'
        if found := describe_repetition(passage.lines):
            return f"it has text that is {passage.technique} and {found}"
        if _is_link_spam(passage, title, blocks):
            return f"it has {len(passage.anchors)} links to other sites that are {passage.technique}"
    # Links may be hidden one by one, so count them across passages.
    deliberate = [passage for passage in concealed.passages if passage.is_deliberate and passage.anchors]
    if len(urls := {url for passage in deliberate for url in passage.anchors}) >= _MIN_LINKS:
        return f"it has {len(urls)} links to other sites that are {deliberate[0].technique}"
    return None


def _is_link_spam(passage: HiddenPassage, title: str, blocks: list[Block]) -> bool:
    if len(passage.anchors) < _MIN_LINKS:
        return False
    anchors, text = " ".join(passage.anchors.values())[:_MAX_TEXT_LENGTH], passage.text
    # Publishers link to sister sites and social accounts by name; spammers use keywords.
    named_links = sum(
        _NOT_LETTERS.sub("", name.lower().removeprefix("the ")) in url for url, name in passage.anchors.items()
    )
    is_link_list = (
        passage.is_bare and len(anchors) >= _MIN_LINKED_SHARE * len(text) and 2 * named_links < len(passage.anchors)
    )
    if is_link_list or has_spam_words(anchors):
        # The main text may include what is hidden.
        visible_text = " ".join(
            [title, *(each.text[:_MAX_TEXT_LENGTH] for each in blocks[:50] if each.text[:30] not in text)]
        )
        words = set(_WORD.findall(anchors.lower()))
        return sum(map(visible_text.lower().__contains__, words)) < _MAX_WORD_OVERLAP * len(words)
    return False


def _head_and_tail(items: list[_T]) -> list[_T]:
    half = _MAX_CANDIDATES // 2
    return items if len(items) <= _MAX_CANDIDATES else items[:half] + items[-half:]


def _applies_to_screens(style: LexborNode) -> bool:
    parent = style.parent
    return style.attrs.sget("media").lower() in ("", "all", "screen") and not (parent and parent.tag == "noscript")


def _may_hide_itself(node: LexborNode) -> bool:
    attributes = node.attributes
    style = attributes.get("style") or ""
    return "hidden" in attributes or "color" in attributes or bool(MAY_HIDE.search(style.lower()))


def _passages(document: HtmlDocument, sheet: StyleSheet, candidates: dict[int, LexborNode]) -> Iterator[HiddenPassage]:
    detector = HidingDetector(document.tree, sheet)
    hidden = [(node, hiding) for node in candidates.values() if (hiding := detector.detect(node))]
    for node, hiding in sorted(
        hidden, key=lambda each: not each[1].is_deliberate
    ):  # deliberate first: the caller reads only some
        if node.tag not in _TEXTLESS_TAGS and not is_widget(node):
            yield _read_passage(document, sheet, node, hiding)


def _read_passage(document: HtmlDocument, sheet: StyleSheet, root: LexborNode, hiding: Hiding) -> HiddenPassage:
    passage = HiddenPassage(hiding.technique, hiding.is_deliberate, is_bare="id" not in root.attrs)
    pieces: list[str] = []
    link: tuple[int, str] | None = None  # the depth of the open link, and its URL if that is on another site
    for depth, node in islice(_hidden_nodes(sheet, root, hiding), _MAX_NODES):
        link = link if link and depth > link[0] else None
        if node.is_text_node:
            pieces.append(text := one_line((node.text_content or "")[:_MAX_TEXT_LENGTH]))
            if link and not link[1]:
                passage.internal_link_bytes += len(text.encode()) + 1
            elif link and text:
                passage.anchors.setdefault(link[1], text)
        elif node.tag == "a":
            url = document.resolver.resolve(node.attrs.sget("href"))
            link = depth, url.href if url and not _share_site_name(url.host, document.url.host) else ""
        elif node.tag in _STRUCTURAL_TAGS:
            passage.is_deliberate = passage.is_bare = False
        elif node.tag not in _INLINE_TAGS:
            pieces.append("\n")
            # A zero font size on a container is a common way to remove the gaps between its children.
            if depth and (hiding.overridden_by == "font-size" or hiding.technique == "transparent") and node.tag != "p":
                passage.is_deliberate = False
    passage.lines = [line for each in " ".join(pieces)[:_MAX_TEXT_LENGTH].split("\n") if (line := one_line(each))]
    return passage


def _hidden_nodes(sheet: StyleSheet, root: LexborNode, hiding: Hiding) -> Iterator[tuple[int, LexborNode]]:
    """Yield the depth and node of `root` and of each descendant hidden with it, in document order."""
    yield 0, root
    pending = [(1, root.first_child)]
    for _ in range(2 * _MAX_NODES):
        if not pending:
            return
        depth, node = pending.pop()
        if node is None:
            continue
        pending.append((depth, node.next))
        if node.is_text_node:
            yield depth, node
        elif node.is_element_node and node.tag not in _TEXTLESS_TAGS and not _may_override_hiding(sheet, node, hiding):
            yield depth, node
            pending.append((depth + 1, node.first_child))


def _may_override_hiding(sheet: StyleSheet, node: LexborNode, hiding: Hiding) -> bool:
    if not hiding.overridden_by:
        return False
    style = sheet.style_of(node)
    is_link_coloured = hiding.overridden_by == "color" and node.tag == "a"  # links do not inherit their colour
    return (
        is_link_coloured
        or "class" in node.attrs
        or not style.keys().isdisjoint((hiding.overridden_by, "font", "background"))
    )


def _share_site_name(host: str, other: str) -> bool:
    """Decide whether two hosts share a site name, as news.example.com and example.co.uk do."""
    return _site_name(host) == _site_name(other)


def _site_name(host: str) -> str:
    labels = host.split(".")
    names = [label for label in labels[:-1] if label not in ("co", "com", "org", "net", "gov", "edu", "ac")]
    return names[-1] if names and not labels[-1].isdigit() else host
