"""A minimal CSS parser for detecting hidden elements: inline styles, and rules for one class, one id or <body>."""

import re
from collections import defaultdict
from functools import cached_property

from selectolax.lexbor import LexborNode

Style = dict[str, str]
Colour = tuple[int, int, int]

WHITE: Colour = (255, 255, 255)

_MAX_CSS_LENGTH = 100_000
_MAX_SHEET_LENGTH = 30_000  # a longer one is a framework or a theme
_MAX_STYLE_LENGTH = 1000
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_SIMPLE_SELECTOR = re.compile(r"(?:[a-z]+\d?)?([.#][a-zA-Z_][\w-]*)|(body)", re.ASCII)
_NAME = re.compile(r"[.#][\w-]+")
_LENGTH = re.compile(r"(-?(?:\d+(?:\.\d*)?|\.\d+))(px|pt|r?em|%|v[wh]|)")
_PIXELS_PER_UNIT = {"": 1, "px": 1, "pt": 4 / 3, "em": 16, "rem": 16, "%": 0.16, "vw": 10, "vh": 10}
_HEX_COLOUR = re.compile(r"#?([0-9a-f]{6}|[0-9a-f]{3})")
_RGB_COLOUR = re.compile(r"rgba?\( ?(\d{1,3})[, ]+(\d{1,3})[, ]+(\d{1,3})(?:[, /]+1)? ?\)")
_NAMED_COLOURS = {"white": "fff", "black": "000", "red": "f00", "blue": "00f", "yellow": "ff0", "gray": "808080"}


class StyleSheet:
    """The rules of a page's <style> elements."""

    def __init__(self, sheets: list[str]) -> None:
        self.rules: dict[str, str] = defaultdict(str)  # declarations, by ".class", "#id" or "body"
        self._other_selectors: list[str] = []
        self._styles: dict[int, Style] = {}  # cached, since ancestors are looked up repeatedly
        css = "".join([sheet for sheet in sheets if len(sheet) <= _MAX_SHEET_LENGTH])[:_MAX_CSS_LENGTH]
        self.has_other_colours = len(css) < sum(map(len, sheets)) or "@import" in css
        css = _COMMENT.sub("", css).replace("<!--", "").replace("-->", "")
        pieces = css.replace("{", "\0{\0").replace("}", "\0}\0").split("\0")  # far quicker than a regex
        depth = 0
        for index in range(1, len(pieces) - 1, 2):
            if pieces[index] == "{":
                self._add(pieces[index - 1].rpartition(";")[2], pieces[index + 1], is_conditional=depth > 0)
            depth = depth + 1 if pieces[index] == "{" else max(depth - 1, 0)

    def style_of(self, node: LexborNode) -> Style:
        """Return the declarations that apply directly to `node`, without inheritance."""
        if node.mem_id not in self._styles:
            self._styles[node.mem_id] = self._read_style(node)
        return self._styles[node.mem_id]

    def _read_style(self, node: LexborNode) -> Style:
        attributes = node.attributes
        declarations = [self.rules.get(name, "") for name in simple_selectors(node)] if self.rules else []
        if node.tag == "font" and "color" in attributes:
            declarations.insert(0, f"color:{attributes['color'] or ''}")
        if "bgcolor" in attributes or "background" in attributes:
            declarations.insert(0, f"background:{attributes.get('background') or attributes.get('bgcolor') or ''}")
        return parse_style(";".join([*declarations, attributes.get("style") or ""]))

    def may_restyle(self, node: LexborNode) -> bool:
        """Decide whether an unsupported rule, such as one for a state or a screen size, names `node`."""
        return not self._other_names.isdisjoint(simple_selectors(node))

    @cached_property
    def _other_names(self) -> frozenset[str]:
        return frozenset(_NAME.findall(" ".join(self._other_selectors)))

    def _add(self, selectors: str, declarations: str, *, is_conditional: bool) -> None:
        for selector in selectors.split(","):
            if not is_conditional and (simple := _SIMPLE_SELECTOR.fullmatch(selector.strip())):
                name = simple[1] or simple[2]
                self.rules[name] = f"{self.rules[name]};{declarations[:_MAX_STYLE_LENGTH]}"[-_MAX_STYLE_LENGTH:]
            else:
                self._other_selectors.append(selector)
                self.has_other_colours = self.has_other_colours or "background" in declarations[:_MAX_STYLE_LENGTH]


def simple_selectors(node: LexborNode) -> list[str]:
    """Return the simple selectors that match `node`, least specific first."""
    attributes = node.attributes
    names = ["body"] if node.tag == "body" else []
    names += [f".{name}" for name in (attributes.get("class") or "")[:200].split()]
    return [*names, f"#{attributes['id'] or ''}"] if "id" in attributes else names


def parse_style(declarations: str) -> Style:
    text = (
        declarations[-2 * _MAX_STYLE_LENGTH :]
        .lower()
        .replace("!important", "")
        .replace("background-color", "background")
    )
    pairs = (declaration.partition(":") for declaration in text.split(";"))
    return {name.strip(): value.strip() for name, colon, value in pairs if colon}


def parse_pixels(value: str | None) -> float | None:
    """Convert a CSS length to approximate pixels. A percentage is relative to the font size."""
    length = _LENGTH.fullmatch(value) if value else None
    return float(length[1]) * _PIXELS_PER_UNIT[length[2]] if length else None


def parse_colour(value: str) -> Colour | None:
    """Parse an opaque CSS colour; return None for any other value."""
    if found := _HEX_COLOUR.fullmatch(_NAMED_COLOURS.get(value, value)):
        red, green, blue = bytes.fromhex(found[1] if len(found[1]) == 6 else "".join(2 * digit for digit in found[1]))
        return red, green, blue
    found = _RGB_COLOUR.fullmatch(value)
    return (int(found[1]), int(found[2]), int(found[3])) if found else None
