"""The main text of a page, without its menus, adverts and other surroundings."""

from itertools import chain, compress, pairwise
from operator import not_

from selectolax.lexbor import LexborNode

from silkline.content.elements import Elements, lineage
from silkline.content.flatten import HEADING_LEVELS, Box, Line, flatten
from silkline.content.main_region import find_core, widen
from silkline.content.noise import Noise, is_discussion, is_product, is_reply
from silkline.content.outline import DATA_TAGS, LABEL_SIZE, Outline
from silkline.model.readings import Block

# Sizes are in UTF-8 bytes of prose.
_SCANT_PROSE = 150  # too little to say where the text ends
_MAX_OPENING_POST = 400  # under a text this short, the comments are the substance
_MAX_INTRODUCTION = 1000  # a longer text is not the preface to a list
_MAX_INTRODUCTION_SHARE = 0.15
_MAX_LINKED_SHARE = 0.6
_MIN_INDEX_SHARE = 1 / 3  # links that make up this much of a text are a part of what it offers
_MIN_ARTICLE_PARAGRAPHS = 2
_REPLY_TAGS = frozenset({"div", "li", "article"})
_REFERENCE_TAGS = frozenset({"pre", "dt"})


def main_text(elements: Elements, title: str) -> list[Block]:
    """The main text in document order. `title` is the text of <title>, possibly empty. Spoils the tree."""
    if (body := elements.tree.body) is None:
        return []
    lines, boxes = flatten(elements, _part_worth_reading(body))
    if not lines:
        return []
    # A page that is nothing but noise still says something.
    chosen = _choose_lines(Outline(lines, boxes, title)) or lines
    level_of, make = HEADING_LEVELS.get, tuple.__new__  # half the cost of calling Block
    return [
        make(Block, (line.text, level_of(line.box.tag, 0), line.linked, line.text == line.box.bold)) for line in chosen
    ]


def _part_worth_reading(body: LexborNode) -> LexborNode:
    """A declared main element that has most of the text, or else `body`. Skipping the menus around it saves time."""
    main = body.css_first("main, div[role=main]")
    return main if main is not None and len(main.text()) > _length_around(main, body) else body


def _length_around(node: LexborNode, root: LexborNode) -> int:
    """The length of the text of `root` that is not in `node`."""
    length = 0
    for inner, outer in pairwise(lineage(node)):
        length += sum([len(child.text()) for child in outer.iter(include_text=True) if child.mem_id != inner.mem_id])
        if outer.mem_id == root.mem_id:
            break
    return length


def _choose_lines(outline: Outline) -> list[Line]:
    ancestry = find_core(outline).ancestry()
    comments = _comments_that_are_text(outline, ancestry)
    noise = _confirmed_noise(outline, ancestry) - comments
    in_noise = outline.covered_by(noise)
    dropped = outline.covered_by(noise | outline.teasers.difference(ancestry, comments))
    replies = {box for box in outline.described if box.tag in _REPLY_TAGS and is_reply(box)}
    region = widen(outline, ancestry, comments | replies, dropped)
    wider = ancestry[ancestry.index(region) :]
    titled = next((box for box in wider if outline.holds_headline(box) or box is outline.main), region)
    if _is_plain_around(outline, region, titled, dropped):
        region = titled
    text = _lines_of(outline, region, dropped)

    # Signatures, cross-references and prices do not pass for prose, but on these pages they matter.
    if _is_reference(text):
        return _lines_of(outline, titled, in_noise)
    if any(map(is_product, wider[: wider.index(titled) + 1])):
        return _lines_of(outline, titled, dropped)
    if not _is_article(text, wider):
        prose = sum(outline.prose[index] for index in range(region.start, region.end) if not dropped[index])
        if prose < _SCANT_PROSE:
            return _lines_of(outline, outline.main or outline.page, in_noise)
        listing = _lines_of(outline, outline.main if outline.main in wider else titled, in_noise)
        if prose < min(_MAX_INTRODUCTION, _MAX_INTRODUCTION_SHARE * _size(listing)):
            return listing
        if sum(line.linked for line in text) > _MIN_INDEX_SHARE * _size(text):
            return text
    return _without_links(text)


def _comments_that_are_text(outline: Outline, ancestry: list[Box]) -> set[Box]:
    """The comments, if the page is a discussion rather than an article with remarks under it."""
    core = ancestry[0]
    comments = {box for box, kind in outline.noise.items() if kind is Noise.COMMENTS}
    is_thread = comments and (
        sum(outline.prose[core.start : core.end]) < _MAX_OPENING_POST
        or any(box in comments or is_discussion(box) for box in ancestry)
    )
    return comments if is_thread else set()


def _confirmed_noise(outline: Outline, ancestry: list[Box]) -> set[Box]:
    """The noise, less the boxes that turned out to hold the core, and others of the same classes."""
    misleading = {box.attributes.get("class") for box in ancestry if box in outline.noise} - {None, ""}
    return {box for box in outline.noise if box.attributes.get("class") not in misleading}.difference(ancestry)


def _lines_of(outline: Outline, box: Box, dropped: list[int]) -> list[Line]:
    return list(compress(outline.lines[box.start : box.end], map(not_, dropped[box.start : box.end])))


def _size(lines: list[Line]) -> int:
    return sum([line.size for line in lines])


def _is_plain_around(outline: Outline, region: Box, titled: Box, dropped: list[int]) -> bool:
    """Whether `titled` adds only text to `region`, as the other sections of a document do and a news page does not."""
    added = chain(range(titled.start, region.start), range(region.end, titled.end))
    return not any(dropped[index] or _is_link(outline.lines[index]) for index in added)


def _is_reference(text: list[Line]) -> bool:
    return any(line.box.tag in _REFERENCE_TAGS and not _is_link(line) for line in text)


def _is_article(text: list[Line], wider: list[Box]) -> bool:
    paragraphs = sum(line.box.tag == "p" and not _is_link(line) for line in text)
    return paragraphs >= _MIN_ARTICLE_PARAGRAPHS and any(box.tag == "article" for box in wider)


def _is_link(line: Line) -> bool:
    return line.linked >= _MAX_LINKED_SHARE * line.size and line.size - line.linked <= LABEL_SIZE


def _without_links(text: list[Line]) -> list[Line]:
    """`text` without the lines that only lead elsewhere, nor the headings that are left with nothing under them."""
    kept: list[Line] = []
    is_followed = False  # by a line that is kept
    for line in reversed(text):
        if line.box.tag in HEADING_LEVELS:
            is_followed = is_followed or (bool(kept) and not _is_link(line))
        else:
            is_followed = (line.box.tag in DATA_TAGS and line.linked < line.size) or not _is_link(line)
        if is_followed:
            kept.append(line)
    return kept[::-1]
