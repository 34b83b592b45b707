"""The main text according to trafilatura, with the fast result as a second opinion."""

import warnings

from lxml import etree
from selectolax.lexbor import LexborHTMLParser

from silkline.content.elements import Elements
from silkline.content.flatten import HEADING_LEVELS, flatten
from silkline.model.readings import Block

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "SOCKS support")  # for trafilatura's own downloader, which is never used
    import trafilatura

_HTML_TAGS = {
    "p": "p",
    "div": "div",
    "quote": "blockquote",
    "list": "div",
    "item": "div",
    "table": "table",
    "row": "tr",
    "cell": "td",
    "lb": "br",
}
_HOLDERS_OF_INLINE_CODE = frozenset({"p", "head", "hi", "ref", "del", "code"})
_PERMALINK_SIGN = "¶"

_FRAGMENT_LENGTH = 8  # in characters, so that it suits scripts without spaces too
_MIN_SHARE_KEPT = 0.85
_MAX_CHANCE_OVERLAP = 0.25


def precise_text(html: str, fast: list[Block]) -> list[Block]:
    """The main text in document order. `fast` is what `main_text` made of the same page."""
    found = _extract(html)
    if not found or not fast:
        return found or fast
    in_fast, in_found = _fragments(fast), _fragments(found)
    shared = len(in_fast & in_found)
    if shared < _MAX_CHANCE_OVERLAP * len(in_fast) and len(in_found) > len(in_fast):
        return found  # the fast rules looked in the wrong place
    if shared < _MIN_SHARE_KEPT * len(in_fast):
        return fast  # trafilatura looks for an article, and drops much of a listing, a thread or a manual
    # The two found the same text, so what trafilatura alone adds to it is most likely noise.
    return [block for block in found if block.level or _is_among(block, in_fast)]


def _fragments(blocks: list[Block]) -> set[str]:
    text = "".join("".join(block.text for block in blocks).split())
    return {text[start : start + _FRAGMENT_LENGTH] for start in range(len(text) - _FRAGMENT_LENGTH + 1)}


def _is_among(block: Block, fragments: set[str]) -> bool:
    own = _fragments([block])
    return 2 * len(own & fragments) >= len(own)


def _extract(html: str) -> list[Block]:
    try:
        document = trafilatura.bare_extraction(html, favor_precision=True, include_comments=False, deduplicate=False)
    except RecursionError:  # parts of it recurse over the tree
        return []
    if document is None or isinstance(document, dict):
        return []
    elements = Elements(LexborHTMLParser(_as_html(document.body)))
    body = elements.tree.body
    lines = [] if body is None else flatten(elements, body)[0]
    # trafilatura keeps the sign of a permalink, but not the link by which `flatten` would know it.
    blocks = (Block(line.text.removesuffix(_PERMALINK_SIGN), HEADING_LEVELS.get(line.box.tag, 0)) for line in lines)
    return [block for block in blocks if block.text]


def _as_html(body: etree._Element) -> str:
    """trafilatura's XML as HTML, so that both modes divide a text into blocks by the same rules."""
    for element, tag in [(element, _html_tag(element)) for element in body.iter("*")]:
        element.tag = tag
        element.attrib.clear()
    return etree.tostring(body, encoding="unicode", method="html")


def _html_tag(element: etree._Element) -> str:
    style = element.get("rend", "")
    if element.tag == "head":
        return style if style in HEADING_LEVELS else "p"
    if style == "pre" or (element.tag == "code" and _is_code_block(element)):
        return "pre"
    return _HTML_TAGS.get(element.tag, "span")


def _is_code_block(code: etree._Element) -> bool:
    """trafilatura has one tag for both a piece of code and a word of it."""
    parent = code.getparent()
    if parent is None or parent.tag == "body":
        return True
    return parent.tag not in _HOLDERS_OF_INLINE_CODE and "\n" in "".join(map(str, code.itertext())).strip()
