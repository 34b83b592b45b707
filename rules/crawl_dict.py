"""A crawl file's keys and values, given as a Python dict."""

import json
import math
import os
import re
from collections.abc import Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Self

from silkline.errors import UsageError
from silkline.model.urls import site_name
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.messages import key_path
from silkline.rules.yaml_source import Location, YamlSource

DICT_PATH = Path("<dict>")
"""Stands for the file's name in messages, and on a child process's command line."""


class CrawlDict(CrawlFile):
    """Stands in for a crawl file in `folder`. Unless it has a `name`, it is named after its first seed."""

    def __init__(self, data: Mapping[str, Any], folder: Path, *, fetching: bool = True) -> None:
        self.path = DICT_PATH
        self.folder = folder
        self._validate(_DictSource(data), fetching=fetching)

    def for_child(self) -> bytes:
        """Return the dict as a line of JSON. It may hold secrets, so send it only through a pipe."""
        return json.dumps([self.source.data, str(self.folder)]).encode() + b"\n"

    @classmethod
    def from_line(cls, line: bytes) -> Self:
        data, folder = json.loads(line)
        return cls(data, Path(folder))

    def _default_name(self) -> str:
        seed = self.options.seeds[0]
        name = seed.file.stem if seed.file else site_name(seed.url.site) if seed.url else ""
        return re.sub(r"[^\w.-]+", "-", name).strip(".-")[:80] or "crawl"


class _DictSource(YamlSource):
    """A copy of the dict, in the plain values that YAML would give. It has no line numbers."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        self.path = DICT_PATH
        self._lines = {}
        try:
            self.data = _plain(data, ())
        except RecursionError:
            raise UsageError(f"{DICT_PATH}: the values nest too deeply, or one holds itself.") from None

    def place(self, location: Location) -> str:
        return str(self.path)


def _plain(value: object, location: Location) -> Any:
    if isinstance(value, Mapping):
        return {_key(key, location): _plain(inner, (*location, key)) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(inner, (*location, position)) for position, inner in enumerate(value)]
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real) and math.isfinite(value):
        return float(value)
    raise _wrong_type(value, location, "text, a finite number, a list or a dict")


def _key(key: object, location: Location) -> str:
    if not isinstance(key, str):
        raise _wrong_type(key, location, "text as a key")
    return key


def _wrong_type(value: object, location: Location, expected: str) -> UsageError:
    """Describe a value that a crawl file cannot hold. The value is not quoted, since it may be a secret."""
    where = f"{DICT_PATH}: {key_path(location)}" if location else DICT_PATH
    if isinstance(value, type):
        return UsageError(f'{where}: name a class by its dotted path, such as "myplugins.{value.__name__}".')
    return UsageError(f"{where}: expected {expected}, not {type(value).__name__}.")
