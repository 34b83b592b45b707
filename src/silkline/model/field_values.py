"""Flattens a page's `fields`, whose values are any JSON, into text."""

import json
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any


def field_texts(fields: Mapping[str, Any]) -> list[str]:
    """Return the strings, numbers and nested keys in the fields' values, in order. Booleans and null have no text."""
    texts = []
    for _, key, value in _walk(fields):
        texts.append(key)
        if isinstance(value, float):  # as exported, and also without an exponent, as people type it
            texts += dict.fromkeys([repr(value), f"{Decimal(repr(value)):f}"])
        elif isinstance(value, str | int) and not isinstance(value, bool):
            texts.append(str(value))
    return [text for text in texts if text]


def field_terms(fields: Mapping[str, Any]) -> list[str]:
    """Return `path=value` for each string, number and boolean, such as `offer.price=7`. A list's items share a path."""
    return [
        f"{path}={value if isinstance(value, str) else json.dumps(value)}"
        for path, _, value in _walk(fields)
        if isinstance(value, str | int | float)
    ]


def _walk(fields: Mapping[str, Any]) -> Iterator[tuple[str, str, Any]]:
    """Yield every value, depth first, with its dotted path and, if it is in a nested object, its key."""
    stack = [(name, "", value) for name, value in reversed([*fields.items()])]
    while stack:
        yield (entry := stack.pop())
        path, _, value = entry
        if isinstance(value, dict):
            stack += [(f"{path}.{key}", key, inner) for key, inner in reversed(value.items())]
        elif isinstance(value, list):
            stack += [(path, "", inner) for inner in reversed(value)]
