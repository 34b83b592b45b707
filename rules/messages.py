"""Rewords pydantic's validation errors to give the line, the cause and the likely fix."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from silkline.errors import UsageError
from silkline.rules.yaml_source import Location, YamlSource

_MAX_ERRORS_SHOWN = 10
_EXPECTED = {
    "model_type": "keys and values. Check the indentation, and that a space follows each colon",
    "dict_type": "keys and values. Check the indentation, and that a space follows each colon",
    "list_type": "a list, such as [a, b]",
    "string_type": "text. Put it in single quotes",
    "path_type": "the path of a file",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "int_from_float": "a whole number",
    "too_short": "at least one entry",
}


def usage_error(
    source: YamlSource, model: type[BaseModel], error: ValidationError, within: Location = ()
) -> UsageError:
    """Convert a validation error to a UsageError. `within` is the location of `model`'s data in the file."""
    problems = sorted(error.errors(), key=lambda problem: source.line((*within, *problem["loc"])))
    misspelt = {problem["loc"][:-1] for problem in problems if problem["type"] == "extra_forbidden"}
    lines = [
        f"{source.place((*within, *problem['loc']))}: {_message(problem, model, within)}"
        for problem in problems
        if not (problem["type"] == "missing" and problem["loc"][:-1] in misspelt)
    ]
    more = [f"... and {len(lines) - _MAX_ERRORS_SHOWN} more."] if len(lines) > _MAX_ERRORS_SHOWN else []
    return UsageError("\n".join(lines[:_MAX_ERRORS_SHOWN] + more))


def key_path(location: Location) -> str:
    """Format a location as a key path, such as `rules[1].follow`."""
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in location if part != "[key]")
    return "".join(parts).lstrip(".")


def suggest(word: str, choices: Iterable[str]) -> str | None:
    """Return a "Did you mean" hint if one of `choices` is close to `word`."""
    close = get_close_matches(word.lower(), choices, n=1, cutoff=0.7)
    return f'Did you mean "{close[0]}"?' if close else None


def _message(problem: ErrorDetails, model: type[BaseModel], within: Location) -> str:
    kind, location, context = problem["type"], (*within, *problem["loc"]), problem.get("ctx", {})
    inside = f" in {key_path(location[:-1])}" if len(location) > 1 else ""
    if kind == "extra_forbidden":
        return f'unknown key "{location[-1]}"{inside}. {_key_hint(model, problem["loc"])}'
    if kind == "missing":
        return f'"{location[-1]}" is missing{inside}.'
    if kind == "value_error":
        cause = str(context["error"])
    elif kind in ("literal_error", "enum"):
        choices = re.findall(r"'(.*?)'", context["expected"])
        hint = suggest(str(problem["input"]), choices) or f"Use {' or '.join(choices)}."
        cause = f'"{problem["input"]}" is not an option. {hint}'
    elif kind in _EXPECTED:
        cause = f"expected {_EXPECTED[kind]}."
    else:
        cause = problem["msg"].replace("Input should", "it must") + "."
    return f"{key_path(location).removesuffix('.url')}: {cause}" if location else cause


def _key_hint(root: type[BaseModel], location: Location) -> str:
    key, sections = str(location[-1]), dict(_sections(root, ()))
    current = root
    for part in location[:-1]:  # list indexes and user-chosen keys do not change the model
        current = next(_models_in(_annotations(current).get(part)), current) if isinstance(part, str) else current
    known = list(_annotations(current))
    if hint := suggest(key, known):
        return hint
    if re.fullmatch(r"[A-Z]+(_[A-Z]+)+|ADDONS|EXTENSIONS|FEEDS", key) and "scrapy" in known:
        return 'A Scrapy setting belongs under "scrapy:".'
    key = key.lower().replace("-", "_")
    valid_paths = sorted((path for path, model in sections.items() if key in _annotations(model)), key=len)
    if valid_paths:
        return (
            f"Did you mean {key_path((*valid_paths[0], key))}?"
            if valid_paths[0]
            else "It belongs at the top level: do not indent it."
        )
    return f"The keys here are {', '.join(known)}." if known else "No keys are taken here."


def _sections(model: type[BaseModel], path: Location) -> Iterator[tuple[Location, type[BaseModel]]]:
    yield path, model
    for key, annotation in _annotations(model).items():
        for inner in _models_in(annotation):
            yield from _sections(inner, (*path, key))


def _annotations(model: type[BaseModel]) -> dict[str, Any]:
    return {field.alias or name: field.annotation for name, field in model.model_fields.items()}


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
