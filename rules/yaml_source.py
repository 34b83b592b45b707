"""Parses YAML into plain values, and keeps each value's line number for error messages."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from silkline.errors import UsageError
from silkline.rules.saved_text import open_text

Location = tuple[str | int, ...]

_MAX_VALUES = 2_000_000  # aliases can expand a few lines into billions of values
_CONSTANTS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,17})(\.\d+)?", re.A)
_HINTS = {
    "unknown escape character": "Put a pattern in single quotes, where a backslash is plain text.",
    "escape sequence": "Put a pattern in single quotes, where a backslash is plain text.",
    "mapping values are not allowed": "Check the indentation, and put a value that holds ': ' in quotes.",
    "alphabetic or numeric character": "Put a value that starts with * or & in single quotes.",
    "unexpected end of stream": "A quote is not closed.",
    "could not find expected ':'": "A key needs a colon and a space after it.",
    "expected ',' or": "Close the bracket, and put a URL or pattern that holds ? , [ ] { } in single quotes.",
    "another document": "Keep one crawl in a file.",
}


class YamlSource:
    """A parsed YAML file. Scalars follow YAML 1.2, so `no`, `1:30` and `2024-05-01` stay strings."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[Location, int] = {}
        self._values = 0
        with open_text(path) as file:
            text = _plain_spaces(file.read())
        try:
            root = _compose(text)
            self.data: Any = None if root is None else self._value(root, ())
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error) from None
        except yaml.reader.ReaderError as error:
            raise self._error(text.count("\n", 0, error.position) + 1, "this line holds a control code.") from None
        except RecursionError:
            raise self._error(1, "the values nest too deeply, or an alias holds itself.") from None

    def place(self, location: Location) -> str:
        """Return the file and line of `location`, such as `news.yaml:7`."""
        return f"{self.path}:{self.line(location)}"

    def line(self, location: Location) -> int:
        """Return the line of the value at `location`, or else of its nearest ancestor."""
        while location and location not in self._lines:
            location = location[:-1]
        return self._lines.get(location, 1)

    def _value(self, node: yaml.Node, location: Location) -> Any:
        self._lines.setdefault(location, node.start_mark.line + 1)
        self._count_value()
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, location)
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*location, n)) for n, item in enumerate(node.value)]
        assert isinstance(node, yaml.ScalarNode)
        if node.style is not None:  # JSON writes characters beyond U+FFFF as two escapes
            return node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if number := _NUMBER.fullmatch(node.value):
            return float(node.value) if number[1] else int(node.value)
        return _CONSTANTS.get(node.value.lower(), node.value)

    def _mapping(self, node: yaml.MappingNode, location: Location) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(line, "a key must be a word. Put a value that starts with { or [ in quotes.")
            if key.value == "<<":
                for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    if not isinstance(source, yaml.MappingNode):
                        raise self._error(line, '"<<" takes an alias of a mapping.')
                    self._count_value()
                    merged = self._mapping(source, location) | merged
                continue
            if key.value in own:
                first = self._lines[*location, key.value]
                raise self._error(line, f'"{key.value}" is repeated; it is also on line {first}. Keep one of them.')
            self._lines[*location, key.value] = line
            own[key.value] = self._value(value, (*location, key.value))
        return merged | own

    def _count_value(self) -> None:
        self._values += 1
        if self._values > _MAX_VALUES:
            raise self._error(1, "the file has too many values. Put a long list of seeds in a file of its own.")

    def _syntax_error(self, error: yaml.MarkedYAMLError) -> UsageError:
        problem = error.problem or "this is not YAML"
        hint = next((hint for sign, hint in _HINTS.items() if sign in problem), "Check the indentation and the quotes.")
        began_earlier = "end of stream" in problem or "expected ':'" in problem or "expected ','" in problem
        mark = error.context_mark if began_earlier and error.context_mark else error.problem_mark
        return self._error(mark.line + 1 if mark else 1, f"{problem.removeprefix('but ')}. {hint}")

    def _error(self, line: int, message: str) -> UsageError:
        return UsageError(f"{self.path}:{line}: {message}")


def scalars(data: object, location: Location = ()) -> Iterator[tuple[Location, str]]:
    """Yield the location and the text of every scalar in a crawl file's raw data."""
    if isinstance(data, dict | list):
        for key, inner in data.items() if isinstance(data, dict) else enumerate(data):
            yield from scalars(inner, (*location, key))
    elif data is not None:
        yield location, str(data)


def _plain_spaces(text: str) -> str:
    """Replace no-break spaces and drop invisible ones. Pasted text has them, and YAML does not read them as spaces."""
    return re.sub("[\ufeff\u200b\x1a]", "", re.sub("[\u00a0\u202f]", " ", text))


def _compose(text: str) -> yaml.Node | None:
    """Parse `text` into nodes. YAML forbids tabs, so expand them at the first common width that parses."""
    for width in (4, 2, 8) if "\t" in text else ():
        with suppress(yaml.MarkedYAMLError):
            return yaml.compose(text.expandtabs(width), yaml.SafeLoader)
    return yaml.compose(text.expandtabs(4), yaml.SafeLoader)
