"""Telling whether a page's scripts may make its content, and whether they did."""

import re
from enum import StrEnum

from silkline.content.quality import is_placeholder
from silkline.model.readings import Reading

# Sizes are in UTF-8 bytes of main text.
_NO_TEXT, _LITTLE_TEXT, _MUCH_TEXT = 40, 300, 1000
_FEW_LINKS = 3
_LEAST_GAIN, _SURE_GAIN, _GAINED_SHARE = 20, 500, 0.1

_SCRIPT = re.compile(rb"<(?:script(?![^>]{0,200}(?:json|template))[\s>]|body[^>]{0,500}\sonload\s*=)", re.I)
_EMPTY_ROOT = re.compile(
    rb"""id=["']?(?:root|app|application|__next|__nuxt|___gatsby|react-root|q-app|svelte)(?:["'\s][^>]{0,200})?>\s*</"""
)
_EMPTY_MAIN = re.compile(rb"<(?:main|app-root|router-view)(?:\s[^>]{0,200})?>\s*</")
_WORD = re.compile(r"[\u0e00-\u0eff\u2e80-\u9fff]{1,2}|[^\W\u0e00-\u0eff\u2e80-\u9fff]+")  # some scripts have no spaces


class ShellGuess(StrEnum):
    """Of a page with scripts, as it is served."""

    BLANK = "blank"
    SPARSE = "sparse"
    FULL = "full"


def has_scripts(body: bytes) -> bool:
    """Data in a script element does not count."""
    return bool(_SCRIPT.search(body))


def guess_shell(body: bytes, reading: Reading) -> ShellGuess:
    size = text_size(reading)
    is_a_notice = size < _LITTLE_TEXT and any("javascript" in block.text.lower() for block in reading.blocks)
    if "empty" in reading.flaws or ((size < _NO_TEXT or is_a_notice) and len(reading.links) <= _FEW_LINKS):
        return ShellGuess.BLANK
    if _EMPTY_ROOT.search(body) or _EMPTY_MAIN.search(body):  # where an application will draw itself
        return ShellGuess.BLANK if size < _MUCH_TEXT else ShellGuess.SPARSE
    is_waiting = size < _MUCH_TEXT and any(is_placeholder(block.text) for block in reading.blocks)
    return ShellGuess.SPARSE if size < _LITTLE_TEXT or is_waiting else ShellGuess.FULL


def text_size(reading: Reading) -> int:
    return len("".join([block.text for block in reading.blocks]).encode())


def adds_text(plain: Reading, rendered: Reading) -> bool:
    """More than a clock, a counter or a copy button does. The value of a field always counts."""
    if any(value and value != plain.fields.get(name) for name, value in rendered.fields.items()):
        return True
    known = "\n".join(block.text for block in plain.blocks)
    lines, words = set(known.splitlines()), set(words_of(known))
    new = [words_of(block.text) for block in rendered.blocks if block.text not in lines]
    # A line that has only been touched up counts for its new words, and a new line for all of them.
    added = sum(_size(line if 4 * len(rest := set(line) - words) > len(set(line)) else list(rest)) for line in new)
    return added >= max(_LEAST_GAIN, min(_GAINED_SHARE * text_size(rendered), _SURE_GAIN))


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def _size(words: list[str]) -> int:
    return len(" ".join(words).encode())
