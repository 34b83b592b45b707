"""URL, robots.txt and encoding code against public test suites. Nothing is requested.

Usage: python -m benchmarks.conformance [--urls FILE] [--robots FILE] [--real-robots FILE] [--encodings FOLDER]
"""

import argparse
import json
import re
from collections.abc import Iterator
from pathlib import Path

from protego import Protego

from benchmarks.data_sets import files_in
from silkline.decoding import browser_label, detect_encoding
from silkline.model.robots_txt import RobotsRules, product_token
from silkline.model.urls import parse

Result = tuple[bool, str]


def urls(path: Path) -> Iterator[Result]:
    """web-platform-tests' urltestdata.json. Other schemes must be refused; logins and fragments are dropped."""
    for case in json.loads(path.read_text()):
        if isinstance(case, dict):
            is_web = case.get("protocol") in ("http:", "https:")
            expected = re.sub(r"^(\w+://)[^/]*@", r"\1", case["href"].partition("#")[0]) if is_web else None
            url = parse(case["input"], case["base"])
            yield (url and url.href) == expected, ascii(case["input"])


def robots(path: Path) -> Iterator[Result]:
    """Google's robotstxt-spec-test as JSON Lines: {robots_latin1, url, agent, allowed, type}."""
    for case in map(json.loads, path.read_text().splitlines()):
        if case["type"] == "STANDARD":
            rules = RobotsRules(case["robots_latin1"].encode("latin-1"), product_token(case["agent"]))
            yield rules.allows(case["url"]) == case["allowed"], f"{case['url']} under {case['robots_latin1']!r}"


def real_robots(path: Path) -> Iterator[Result]:
    """A tar of real files. They have no right answers, so each must parse, and is compared with plain Protego."""
    for file, body in files_in(path):
        text = body.decode("utf-8-sig", "replace")
        ours, theirs = RobotsRules(body, "silkline"), Protego.parse(text)
        paths = ["/", *re.findall(r"(?i)allow:[ \t]*(/[!-~]*)\s", text)[:50]]
        probes = [f"https://example.com{each}" for each in paths]
        yield all(ours.allows(url) == theirs.can_fetch(url, "silkline") for url in probes), str(file)


def encodings(folder: Path) -> Iterator[Result]:
    """html5lib-tests' encoding/*.dat, where a page that declares nothing is windows-1252."""
    for path in sorted(folder.glob("*.dat")):
        for data, expected in re.findall(rb"#data\n(.*?)\n#encoding\n(\S+)", path.read_bytes(), re.S):
            # The cases are ASCII, which is read as UTF-8 if undeclared. A Western word makes the guess windows-1252.
            found = browser_label(detect_encoding(data + b" caf\xe9 ", "")).lower()
            yield found == expected.decode().lower(), repr(data[:100])


def main() -> None:
    suites = {"urls": urls, "robots": robots, "real_robots": real_robots, "encodings": encodings}
    parser = argparse.ArgumentParser(description=__doc__)
    for name, suite in suites.items():
        parser.add_argument("--" + name.replace("_", "-"), type=Path, help=suite.__doc__)
    for name, path in vars(parser.parse_args()).items():
        if path:
            results = list(suites[name](path))
            print(f"{name}: {sum(agrees for agrees, _ in results)} of {len(results)}")
            print(*(f"  differs: {case}\n" for agrees, case in results if not agrees), sep="", end="")


if __name__ == "__main__":
    main()
