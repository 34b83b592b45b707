"""Main text extraction with trafilatura, cross-checked against the fast extractor."""

import warnings

from lxml import etree
from selectolax.lexbor import LexborHTMLParser

from silkline.content.elements import ElementIndex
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
_INLINE_CODE_PARENTS = frozenset({"p", "head", "hi", "ref", "del", "code"})
_PERMALINK_SIGN = "¶"

_SHINGLE_LENGTH = 8  # in characters, so that it suits scripts without spaces too
_MIN_SHARE_KEPT = 0.85
_MAX_CHANCE_OVERLAP = 0.25


def precise_text(html: str, fast: list[Block]) -> list[Block]:
    """Return the main text in document order. `fast` is the result of `main_text` for the same page."""
    found = _extract(html)
    if not found or not fast:
        return found or fast
    in_fast, in_found = _shingles(fast), _shingles(found)
    shared = len(in_fast & in_found)
    if shared < _MAX_CHANCE_OVERLAP * len(in_fast) and len(in_found) > len(in_fast):
        return found  # the fast extractor chose the wrong region
    if shared < _MIN_SHARE_KEPT * len(in_fast):
        return fast  # trafilatura looks for an article, and drops much of a listing, a thread or a manual
    # Both found the same text, so anything that only trafilatura found is probably noise.
    return [block for block in found if block.level or _overlaps(block, in_fast)]


def _shingles(blocks: list[Block]) -> set[str]:
    text = "".join("".join(block.text for block in blocks).split())
    return {text[start : start + _SHINGLE_LENGTH] for start in range(len(text) - _SHINGLE_LENGTH + 1)}


def _overlaps(block: Block, shingles: set[str]) -> bool:
    own = _shingles([block])
    return 2 * len(own & shingles) >= len(own)


def _extract(html: str) -> list[Block]:
    try:
        document = trafilatura.bare_extraction(html, favor_precision=True, include_comments=False, deduplicate=False)
    except RecursionError:  # parts of trafilatura recurse over the tree
        return []
    if document is None or isinstance(document, dict):
        return []
    elements = ElementIndex(LexborHTMLParser(_as_html(document.body)))
    body = elements.tree.body
    lines = [] if body is None else flatten(elements, body)[0]
    # trafilatura keeps a permalink's sign but drops the link by which `flatten` detects it.
    blocks = (Block(line.text.removesuffix(_PERMALINK_SIGN), HEADING_LEVELS.get(line.box.tag, 0)) for line in lines)
    return [block for block in blocks if block.text]


def _as_html(body: etree._Element) -> str:
    """Convert trafilatura's XML to HTML, so that both modes split text into blocks by the same rules."""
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
    """Distinguish a code block from inline code. trafilatura uses one tag for both."""
    parent = code.getparent()
    if parent is None or parent.tag == "body":
        return True
    return parent.tag not in _INLINE_CODE_PARENTS and "\n" in "".join(map(str, code.itertext())).strip()
