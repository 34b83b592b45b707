"""How an element is hidden from visitors, and whether an honest page might do the same."""

import re
from functools import cached_property
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from silkline.content.styles import WHITE, Colour, Style, StyleSheet, colour, pixels

# What a style must say to be worth parsing.
MAY_HIDE = re.compile(
    r"display\s*:\s*none|hidden|opacity\s*:\s*0|font(?:-size)?\s*:\s*[012.](?!\d)|font-size\s*:\s*\.0|:\s*-\d{3}|"
    r"(?<!-)color\s*:"
)

_OFF_SCREEN = -900  # pixels
_LARGEST_SPECK = 2  # pixels
_MAX_OPACITY = 0.02
_MAX_COLOUR_DISTANCE = 8  # in each of red, green and blue
_MOST_ANCESTORS = 12
_WIDGET_ANCESTORS = 3
_MOTION = ("transition", "animation", "transform", "will-change", "-webkit-tr", "-webkit-anim")
_WIDGET_TAGS = frozenset(
    {"nav", "menu", "dialog", "details", "form", "label", "button", "figure", "pre", "code", "math"}
)
_WIDGET_NAME = re.compile(
    r"menu|nav|drop|modal|dialog|popup|popover|overlay|lightbox|tooltip|accordion|collaps|expand|toggle|panel|drawer|"
    r"slide|carousel|swiper|gallery|cookie|consent|gdpr|spoiler|answer|faq|share|social|lang|fade|anim|reveal|"
    r"reader|visually|assistive|accessib|a11y|skip|invisible|offscreen|caption|transcript|mathjax|katex|"
    r"(?<![a-z])(?:tabs?|pane|sr|pop|tips?|more|tags?)(?![a-z])|tab(?:content|pane|item|box)"
)


class Hiding(NamedTuple):
    how: str
    is_deliberate: bool  # otherwise a script or a style sheet may well show the element
    undone_by: str = ""  # the property with which a child can show itself


class Hider:
    """Judges the elements of one page."""

    def __init__(self, tree: LexborHTMLParser, sheet: StyleSheet) -> None:
        self._tree = tree
        self._sheet = sheet

    def hiding_of(self, node: LexborNode) -> Hiding | None:
        style = self._sheet.style_of(node)
        if style.get("display") == "none" or style.get("visibility") == "hidden" or "hidden" in node.attrs:
            return Hiding("not displayed", is_deliberate=False)
        hiding = (
            _off_screen(style) or _clipped(style) or _faded(node, style) or _tiny(style) or self._blended(node, style)
        )
        if hiding and (self._sheet.may_restyle(node) or any(name.startswith(_MOTION) for name in style)):
            return hiding._replace(is_deliberate=False)
        return hiding

    def _blended(self, node: LexborNode, style: Style) -> Hiding | None:
        if style.get("color") == "transparent":  # or a gradient shows through it
            return Hiding("transparent", is_deliberate=len(style) == 1, undone_by="color")
        ink = colour(style.get("color", ""))
        if ink is None:
            return None
        paper, is_certain = self._background(node)
        if paper is None or any(abs(a - b) > _MAX_COLOUR_DISTANCE for a, b in zip(ink, paper, strict=True)):
            return None
        return Hiding("in the colour of its background", is_certain and "text-shadow" not in style, undone_by="color")

    def _background(self, node: LexborNode) -> tuple[Colour | None, bool]:
        """The colour behind `node`, and whether nothing that is out of sight here could have changed it."""
        is_certain = True
        for each in _lineage(node, _MOST_ANCESTORS):
            style = self._sheet.style_of(each)
            if "background-image" in style:
                return None, False
            if style.get("background", "none") not in ("none", "transparent"):
                return colour(style["background"]), is_certain
            is_named = "class" in each.attrs or "id" in each.attrs
            if style.get("position") in ("absolute", "fixed") or (is_named and self._has_unknown_colours):
                is_certain = False
        return WHITE, is_certain and each.tag == "body" and not self._has_unknown_colours

    @cached_property
    def _has_unknown_colours(self) -> bool:
        return self._sheet.has_other_colours or self._tree.css_first("link[rel~=stylesheet i]") is not None


def is_widget(node: LexborNode) -> bool:
    """Whether `node` is, or is in, something that shows on demand or is meant for screen readers."""
    for depth, each in enumerate(_lineage(node, _WIDGET_ANCESTORS + 1)):
        if each.tag == "body":
            return depth == 0  # a page that is hidden whole is waiting for a script
        attributes = each.attributes
        names = f"{attributes.get('class') or ''} {attributes.get('id') or ''}"[:300].lower()
        if each.tag in _WIDGET_TAGS or _WIDGET_NAME.search(names):
            return True
        if not depth and any(
            name.startswith(("role", "aria-l", "aria-ex", "itemprop", "itemscope")) for name in attributes
        ):
            return True
    return False


def _lineage(node: LexborNode, most: int) -> list[LexborNode]:
    """`node` and the elements around it, as far as <body>."""
    nodes = [node]
    while len(nodes) < most and nodes[-1].tag not in ("body", "html") and (parent := nodes[-1].parent):
        nodes.append(parent)
    return nodes


def _off_screen(style: Style) -> Hiding | None:
    sides = ["text-indent", "margin-left", "margin-top"]
    if style.get("position") in ("absolute", "fixed", "relative"):
        sides += ["left", "top", "right"]
    if all((pixels(style.get(side)) or 0) > _OFF_SCREEN for side in sides):
        return None
    # Text for screen readers is also shrunk, and a picture may stand in for the text.
    is_honest = "clip" in style or _is_speck(style, "width") or "background" in style or "background-image" in style
    return Hiding("off the screen", is_deliberate=not is_honest)


def _clipped(style: Style) -> Hiding | None:
    is_flat, is_thin = (_is_speck(style, side) or _is_speck(style, f"max-{side}") for side in ("height", "width"))
    if style.get("overflow") != "hidden" or not (is_flat or is_thin):
        return None
    # A closed accordion has a width, and text for screen readers is clipped.
    return Hiding("in a box of no size", is_flat and is_thin and "clip" not in style and "clip-path" not in style)


def _faded(node: LexborNode, style: Style) -> Hiding | None:
    opacity = pixels(style.get("opacity"))
    if opacity is None or opacity > _MAX_OPACITY:
        return None
    # A script needs a handle on what it is to fade in.
    return Hiding("transparent", is_deliberate=len(node.attributes) == 1)


def _tiny(style: Style) -> Hiding | None:
    size = pixels(style.get("font-size") or style.get("font", "").partition("/")[0])
    is_tiny = size is not None and size <= _LARGEST_SPECK
    return Hiding("in a font too small to see", is_deliberate=True, undone_by="font-size") if is_tiny else None


def _is_speck(style: Style, side: str) -> bool:
    length = pixels(style.get(side))
    return length is not None and length <= _LARGEST_SPECK and not (length and style[side].endswith("%"))
