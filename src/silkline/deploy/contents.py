"""Finds the local files that a deployed crawl needs.

Modules are parsed rather than imported, because their dependencies may be installed only on the server.
"""

import ast
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from silkline.crawl.section_checks import named_components
from silkline.errors import UsageError
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.messages import key_path
from silkline.rules.schema import Plugins, PluginUse
from silkline.rules.yaml_source import Location, scalars

_Value = TypeVar("_Value")

_CLASS_PATH = re.compile(r"(\w+\.)+[A-Z]\w*")
_EXCLUDED_NAMES = ("__pycache__", "silkline-data")


def needed_files(crawl_file: CrawlFile, included: Iterable[Path]) -> list[Path]:
    """Return the files to pack, relative to the crawl file's folder."""
    folder, plugins = crawl_file.folder, crawl_file.options.plugins
    found = {folder / crawl_file.path.name, *_named_files(crawl_file)}
    for path in included:
        found.update(_included_files(folder, path))
    for name in (*(use.use for use in _instances(PluginUse, plugins)), *_import_paths(crawl_file)):
        if dotted := re.match(r"(\w+)[.:]", name):
            found.update(_module_files(folder, dotted[1]))
    unread = list(found)
    while unread:
        imported = {file for name in _imports(unread.pop()) for file in _module_files(folder, name)}
        unread += imported - found
        found |= imported
    return sorted(path.relative_to(folder) for path in found)


def omitted_sink_files(crawl_file: CrawlFile, packed: list[Path]) -> Iterator[tuple[Location, str]]:
    """Yield the existing files that page sinks name and that are not packed.

    Most are output files, and a packed copy would overwrite what the server has written.
    """
    for location, text in scalars(crawl_file.source.data):
        if _is_option_of("page_sinks", location) and Path(text) not in packed and _is_file(crawl_file.folder / text):
            yield location, text


def _import_paths(crawl_file: CrawlFile) -> Iterator[str]:
    """Yield the `scrapy:` section's components, and any value that looks like a class, as a plugin's setting may."""
    yield from (str(path) for _, path in named_components(crawl_file))
    for location, text in scalars(crawl_file.options.scrapy):
        yield from (each for each in (*map(str, location), text) if _CLASS_PATH.fullmatch(each))


def _named_files(crawl_file: CrawlFile) -> Iterator[Path]:
    # The model knows which values are paths, but only the raw YAML shows how each was written.
    paths = set(_instances(Path, crawl_file.options))
    for location, text in scalars(crawl_file.source.data):
        written = Path(os.path.expanduser(text))  # noqa: PTH111 - Path.expanduser raises on an unknown ~name
        path = crawl_file.folder / written
        is_input = any(_is_option_of(kind, location) for kind in Plugins.model_fields if kind != "page_sinks")
        if path in paths or (is_input and _is_file(path)):
            if written.is_absolute() or ".." in written.parts:
                raise UsageError(
                    f'{crawl_file.source.place(location)}: {key_path(location)}: "{text}" would not be found on the '
                    "server. Copy or link it into the crawl file's folder, and name it by a relative path."
                )
            yield from _files_under(path)


def _instances(kind: type[_Value], within: object) -> Iterator[_Value]:
    """Yield every instance of `kind` at any depth of the validated options."""
    if isinstance(within, kind):
        yield within
    elif isinstance(within, BaseModel | dict):
        yield from _instances(kind, list(dict(within).values()))
    elif isinstance(within, list | tuple):
        for inner in within:
            yield from _instances(kind, inner)


def _included_files(folder: Path, path: Path) -> list[Path]:
    if not path.exists():
        raise UsageError(f"--include {path}: there is no such file or folder.")
    # A symlink in the folder counts as inside, wherever it points.
    real = path.resolve() if path.name in ("", "..") else path.parent.resolve() / path.name
    if not real.is_relative_to(folder.resolve()):
        raise UsageError(f"--include {path}: this is outside the crawl file's folder. Copy or link it there.")
    return _files_under(folder / real.relative_to(folder.resolve()))


def _module_files(folder: Path, name: str) -> list[Path]:
    """Return the files of the local module or package `name`, in Python's lookup order.

    A package is included whole, because it may hold data or import modules dynamically.
    """
    if name in sys.stdlib_module_names or name == "silkline":
        return []
    if (folder / name / "__init__.py").is_file():
        return _files_under(folder / name)
    if (module := folder / f"{name}.py").is_file():
        return [module]
    return [path for path in _files_under(folder / name) if path.suffix == ".py"] if (folder / name).is_dir() else []


def _imports(path: Path) -> Iterator[str]:
    """Yield the top-level modules that a file imports. Relative imports stay in a package that is already packed."""
    if path.suffix != ".py":
        return
    try:
        tree = ast.parse(path.read_bytes())
    except SyntaxError as error:
        raise UsageError(f"{path}:{error.lineno or 1}: {error.msg}.") from None
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def _files_under(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    wanted = (each for each in path.iterdir() if not each.name.startswith(".") and each.name not in _EXCLUDED_NAMES)
    return [file for each in wanted if each.exists() for file in _files_under(each)]


def _is_option_of(kind: str, location: Location) -> bool:
    return location[:2] == ("plugins", kind) and "options" in location


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 - Path.is_file raises on a name that is too long
