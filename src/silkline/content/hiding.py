"""Detection of how an element is hidden, and of whether the technique has a legitimate use."""

import re
from functools import cached_property
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from silkline.content.styles import WHITE, Colour, Style, StyleSheet, parse_colour, parse_pixels

# Prefilter: only a style that matches can hide an element.
MAY_HIDE = re.compile(
    r"display\s*:\s*none|hidden|opacity\s*:\s*0|font(?:-size)?\s*:\s*[012.](?!\d)|font-size\s*:\s*\.0|:\s*-\d{3}|"
    r"(?<!-)color\s*:"
)

_OFF_SCREEN_PIXELS = -900
_MAX_TINY_PIXELS = 2
_MAX_OPACITY = 0.02
_MAX_COLOUR_DISTANCE = 8  # in each of red, green and blue
_MAX_ANCESTORS = 12
_WIDGET_ANCESTORS = 3
_ANIMATION_PROPERTIES = ("transition", "animation", "transform", "will-change", "-webkit-tr", "-webkit-anim")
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
    """How an element is hidden."""

    technique: str
    is_deliberate: bool  # if False, a script or a style sheet may well reveal the element
    overridden_by: str = ""  # the CSS property that a child can set to become visible


class HidingDetector:
    """Detects hidden elements in one page."""

    def __init__(self, tree: LexborHTMLParser, sheet: StyleSheet) -> None:
        self._tree = tree
        self._sheet = sheet

    def detect(self, node: LexborNode) -> Hiding | None:
        """Return how `node` is hidden, or None if it appears to be visible."""
        style = self._sheet.style_of(node)
        if style.get("display") == "none" or style.get("visibility") == "hidden" or "hidden" in node.attrs:
            return Hiding("not displayed", is_deliberate=False)
        hiding = (
            _off_screen(style)
            or _clipped(style)
            or _transparent(node, style)
            or _tiny_font(style)
            or self._same_colour(node, style)
        )
        if hiding and (self._sheet.may_restyle(node) or any(name.startswith(_ANIMATION_PROPERTIES) for name in style)):
            return hiding._replace(is_deliberate=False)
        return hiding

    def _same_colour(self, node: LexborNode, style: Style) -> Hiding | None:
        if style.get("color") == "transparent":  # with other properties, it may be gradient text
            return Hiding("transparent", is_deliberate=len(style) == 1, overridden_by="color")
        foreground = parse_colour(style.get("color", ""))
        if foreground is None:
            return None
        background, is_certain = self._background(node)
        if background is None or any(
            abs(a - b) > _MAX_COLOUR_DISTANCE for a, b in zip(foreground, background, strict=True)
        ):
            return None
        return Hiding(
            "in the colour of its background", is_certain and "text-shadow" not in style, overridden_by="color"
        )

    def _background(self, node: LexborNode) -> tuple[Colour | None, bool]:
        """Return the colour behind `node`, and whether it is certain despite any CSS that was not parsed."""
        is_certain = True
        for each in _ancestors_to_body(node, _MAX_ANCESTORS):
            style = self._sheet.style_of(each)
            if "background-image" in style:
                return None, False
            if style.get("background", "none") not in ("none", "transparent"):
                return parse_colour(style["background"]), is_certain
            is_named = "class" in each.attrs or "id" in each.attrs
            if style.get("position") in ("absolute", "fixed") or (is_named and self._has_unknown_colours):
                is_certain = False
        return WHITE, is_certain and each.tag == "body" and not self._has_unknown_colours

    @cached_property
    def _has_unknown_colours(self) -> bool:
        return self._sheet.has_other_colours or self._tree.css_first("link[rel~=stylesheet i]") is not None


def is_widget(node: LexborNode) -> bool:
    """Decide whether `node` is part of a widget that opens on demand, or of text for screen readers."""
    for depth, each in enumerate(_ancestors_to_body(node, _WIDGET_ANCESTORS + 1)):
        if each.tag == "body":
            return depth == 0  # a hidden <body> is revealed by a script
        attributes = each.attributes
        names = f"{attributes.get('class') or ''} {attributes.get('id') or ''}"[:300].lower()
        if each.tag in _WIDGET_TAGS or _WIDGET_NAME.search(names):
            return True
        if not depth and any(
            name.startswith(("role", "aria-l", "aria-ex", "itemprop", "itemscope")) for name in attributes
        ):
            return True
    return False


def _ancestors_to_body(node: LexborNode, limit: int) -> list[LexborNode]:
    """Return up to `limit` elements: `node` and its ancestors as far as <body>."""
    nodes = [node]
    while len(nodes) < limit and nodes[-1].tag not in ("body", "html") and (parent := nodes[-1].parent):
        nodes.append(parent)
    return nodes


def _off_screen(style: Style) -> Hiding | None:
    sides = ["text-indent", "margin-left", "margin-top"]
    if style.get("position") in ("absolute", "fixed", "relative"):
        sides += ["left", "top", "right"]
    if all((parse_pixels(style.get(side)) or 0) > _OFF_SCREEN_PIXELS for side in sides):
        return None
    # Legitimate uses: screen-reader text, which is also shrunk, and image replacement.
    is_legitimate = (
        "clip" in style or _is_tiny_length(style, "width") or "background" in style or "background-image" in style
    )
    return Hiding("off the screen", is_deliberate=not is_legitimate)


def _clipped(style: Style) -> Hiding | None:
    is_flat, is_thin = (
        _is_tiny_length(style, side) or _is_tiny_length(style, f"max-{side}") for side in ("height", "width")
    )
    if style.get("overflow") != "hidden" or not (is_flat or is_thin):
        return None
    # A closed accordion has a width, and text for screen readers is clipped.
    return Hiding("in a box of no size", is_flat and is_thin and "clip" not in style and "clip-path" not in style)


def _transparent(node: LexborNode, style: Style) -> Hiding | None:
    opacity = parse_pixels(style.get("opacity"))
    if opacity is None or opacity > _MAX_OPACITY:
        return None
    # An element that a script fades in has another attribute to select it by.
    return Hiding("transparent", is_deliberate=len(node.attributes) == 1)


def _tiny_font(style: Style) -> Hiding | None:
    size = parse_pixels(style.get("font-size") or style.get("font", "").partition("/")[0])
    is_tiny = size is not None and size <= _MAX_TINY_PIXELS
    return Hiding("in a font too small to see", is_deliberate=True, overridden_by="font-size") if is_tiny else None


def _is_tiny_length(style: Style, side: str) -> bool:
    length = parse_pixels(style.get(side))
    return length is not None and length <= _MAX_TINY_PIXELS and not (length and style[side].endswith("%"))
