"""Every module has a layer, and a file's or a class's name is enough to find it."""

import ast
import importlib
import re
import tomllib
from collections import defaultdict

from tests.support.manual_pages import PAGES
from tests.support.product import ROOT

TOOLS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]

# The path of each source file, by the dotted name of its module. A package's name ends in `__init__`.
SOURCES = {
    ".".join([package, *path.relative_to(ROOT / folder).with_suffix("").parts]): path
    for package, folder in TOOLS["setuptools"]["package-dir"].items()
    for path in sorted((ROOT / folder).rglob("*.py"))
}


def layers():
    [contract] = [each for each in TOOLS["importlinter"]["contracts"] if each["type"] == "layers"]
    return [f"silkline.{name.strip()}" for layer in contract["layers"] for name in layer.split("|")]


def public_classes():
    """The full name of the definition behind each class that a module of docs/api.md exports."""
    modules = map(importlib.import_module, re.findall(r"^## `(.+)`", PAGES["docs/api.md"], re.M))
    exported = [getattr(module, name) for module in modules for name in module.__all__]
    return {f"{each.__module__}.{each.__name__}" for each in exported if isinstance(each, type)}


def repeated(full_names):
    """Group dotted names by their last part, and return the groups of two or more."""
    groups = defaultdict(list)
    for name in full_names:
        groups[name.rpartition(".")[2]].append(name)
    return [group for group in groups.values() if len(group) > 1]


def test_every_module_is_in_a_layer():
    """import-linter does not check a module that no layer names. A package may be divided between layers."""
    prefixes = tuple(f"{layer}." for layer in layers())
    modules = [name for name in SOURCES if not name.endswith(".__init__")]
    assert [name for name in modules if not f"{name}.".startswith(prefixes)] == []


def test_no_two_source_files_share_a_name():
    assert repeated(name for name in SOURCES if not name.endswith((".__init__", ".__main__"))) == []


def test_no_two_classes_share_a_name_unless_both_are_public():
    classes = [
        f"{module.removesuffix('.__init__')}.{node.name}"
        for module, path in SOURCES.items()
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ClassDef)
    ]
    assert [group for group in repeated(classes) if not public_classes().issuperset(group)] == []
