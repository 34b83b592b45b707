"""Parses the README and the pages under docs/ into code blocks, sections and tables."""

import re

from tests.support.product import ROOT

PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text()
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}


def fenced(name):
    """The language and the text of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```", PAGES[name], re.S | re.M)


def blocks(name, language):
    return [text for each, text in fenced(name) if each == language]


def section(name, heading):
    """From this heading to the next of its level."""
    level = heading.split()[0]
    return PAGES[name].split(f"\n{heading}\n")[1].split(f"\n{level} ")[0]


def rows(text):
    """The cells of each row of its tables, without their headers."""
    lines = re.findall(r"^\|(?!---).*\|$(?!\n\|---)", text, re.M)
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in lines]


def quoted(text):
    return re.findall(r"`([^`\n]+)`", text)


def file_named_by(block):
    """The name in its first line, `# NAME` or `# add to NAME`, or None."""
    found = re.match(r"# (?:add to )?(\w+\.(?:yaml|py))\n", block)
    return found and found[1]
