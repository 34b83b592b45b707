"""Main text extraction: removes menus, adverts and other boilerplate from a page."""

from itertools import chain, compress, pairwise
from operator import not_

from selectolax.lexbor import LexborNode

from silkline.content.elements import ElementIndex, self_and_ancestors
from silkline.content.flatten import HEADING_LEVELS, Box, TextLine, flatten
from silkline.content.main_region import find_core, widen
from silkline.content.noise import Noise, is_discussion, is_product, is_reply
from silkline.content.outline import DATA_TAGS, MAX_LABEL_SIZE, Outline
from silkline.model.readings import Block

# Sizes are in UTF-8 bytes of prose.
_MIN_PROSE = 150  # too little to locate the end of the text
_MAX_OPENING_POST = 400  # below this, the comments are the main content
_MAX_INTRODUCTION = 1000  # a longer text is not just the introduction to a list
_MAX_INTRODUCTION_SHARE = 0.15
_MAX_LINKED_SHARE = 0.6
_MIN_INDEX_SHARE = 1 / 3  # above this share, links are part of the content
_MIN_ARTICLE_PARAGRAPHS = 2
_REPLY_TAGS = frozenset({"div", "li", "article"})
_REFERENCE_TAGS = frozenset({"pre", "dt"})


def main_text(elements: ElementIndex, title: str) -> list[Block]:
    """Return the main text in document order. Modifies the tree.

    `title` is the text of <title>, possibly empty.
    """
    if (body := elements.tree.body) is None:
        return []
    lines, boxes = flatten(elements, _extraction_root(body))
    if not lines:
        return []
    # If every line looks like noise, keep them all.
    chosen = _choose_lines(Outline(lines, boxes, title)) or lines
    level_of, make = HEADING_LEVELS.get, tuple.__new__  # half the cost of calling Block
    return [
        make(Block, (line.text, level_of(line.box.tag, 0), line.linked, line.text == line.box.bold)) for line in chosen
    ]


def _extraction_root(body: LexborNode) -> LexborNode:
    """Return the main element if it has most of the text, or else `body`. Skipping the menus saves time."""
    main = body.css_first("main, div[role=main]")
    return main if main is not None and len(main.text()) > _length_outside(main, body) else body


def _length_outside(node: LexborNode, root: LexborNode) -> int:
    """Return the length of the text in `root` that is outside `node`."""
    length = 0
    for inner, outer in pairwise(self_and_ancestors(node)):
        length += sum([len(child.text()) for child in outer.iter(include_text=True) if child.mem_id != inner.mem_id])
        if outer.mem_id == root.mem_id:
            break
    return length


def _choose_lines(outline: Outline) -> list[TextLine]:
    ancestry = find_core(outline).ancestry()
    comments = _thread_comments(outline, ancestry)
    noise = _confirmed_noise(outline, ancestry) - comments
    in_noise = outline.cover_counts(noise)
    dropped = outline.cover_counts(noise | outline.teasers.difference(ancestry, comments))
    replies = {box for box in outline.annotated if box.tag in _REPLY_TAGS and is_reply(box)}
    region = widen(outline, ancestry, comments | replies, dropped)
    wider = ancestry[ancestry.index(region) :]
    headline_box = next((box for box in wider if outline.contains_headline(box) or box is outline.main), region)
    if _adds_only_text(outline, region, headline_box, dropped):
        region = headline_box
    text = _lines_of(outline, region, dropped)

    # Signatures, cross-references and prices do not score as prose, but matter on reference and product pages.
    if _is_reference(text):
        return _lines_of(outline, headline_box, in_noise)
    if any(map(is_product, wider[: wider.index(headline_box) + 1])):
        return _lines_of(outline, headline_box, dropped)
    if not _is_article(text, wider):
        prose = sum(outline.prose[index] for index in range(region.start, region.end) if not dropped[index])
        if prose < _MIN_PROSE:
            return _lines_of(outline, outline.main or outline.page, in_noise)
        listing = _lines_of(outline, outline.main if outline.main in wider else headline_box, in_noise)
        if prose < min(_MAX_INTRODUCTION, _MAX_INTRODUCTION_SHARE * _size(listing)):
            return listing
        if sum(line.linked for line in text) > _MIN_INDEX_SHARE * _size(text):
            return text
    return _without_links(text)


def _thread_comments(outline: Outline, ancestry: list[Box]) -> set[Box]:
    """Return the comment boxes if the page is a discussion thread, and none if it is an article."""
    core = ancestry[0]
    comments = {box for box, kind in outline.noise.items() if kind is Noise.COMMENTS}
    is_thread = comments and (
        sum(outline.prose[core.start : core.end]) < _MAX_OPENING_POST
        or any(box in comments or is_discussion(box) for box in ancestry)
    )
    return comments if is_thread else set()


def _confirmed_noise(outline: Outline, ancestry: list[Box]) -> set[Box]:
    """Return the noise boxes, except those that contain the core and others with the same class attribute."""
    misleading = {box.attributes.get("class") for box in ancestry if box in outline.noise} - {None, ""}
    return {box for box in outline.noise if box.attributes.get("class") not in misleading}.difference(ancestry)


def _lines_of(outline: Outline, box: Box, dropped: list[int]) -> list[TextLine]:
    return list(compress(outline.lines[box.start : box.end], map(not_, dropped[box.start : box.end])))


def _size(lines: list[TextLine]) -> int:
    return sum([line.size for line in lines])


def _adds_only_text(outline: Outline, region: Box, headline_box: Box, dropped: list[int]) -> bool:
    """Decide whether `headline_box` adds only plain text to `region`, as in a manual but not on a news page."""
    added = chain(range(headline_box.start, region.start), range(region.end, headline_box.end))
    return not any(dropped[index] or _is_link(outline.lines[index]) for index in added)


def _is_reference(text: list[TextLine]) -> bool:
    return any(line.box.tag in _REFERENCE_TAGS and not _is_link(line) for line in text)


def _is_article(text: list[TextLine], wider: list[Box]) -> bool:
    paragraphs = sum(line.box.tag == "p" and not _is_link(line) for line in text)
    return paragraphs >= _MIN_ARTICLE_PARAGRAPHS and any(box.tag == "article" for box in wider)


def _is_link(line: TextLine) -> bool:
    return line.linked >= _MAX_LINKED_SHARE * line.size and line.size - line.linked <= MAX_LABEL_SIZE


def _without_links(text: list[TextLine]) -> list[TextLine]:
    """Remove lines that are mostly links, and headings that have nothing left under them."""
    kept: list[TextLine] = []
    keep = False  # also True while the following line is kept
    for line in reversed(text):
        if line.box.tag in HEADING_LEVELS:
            keep = keep or (bool(kept) and not _is_link(line))
        else:
            keep = (line.box.tag in DATA_TAGS and line.linked < line.size) or not _is_link(line)
        if keep:
            kept.append(line)
    return kept[::-1]
