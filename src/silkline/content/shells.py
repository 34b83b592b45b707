"""Detection of JavaScript shells (pages whose content scripts create), and of text that rendering adds."""

import re
from enum import StrEnum

from silkline.content.quality import is_placeholder
from silkline.model.readings import Reading

# Sizes are in UTF-8 bytes of main text.
_NO_TEXT, _LITTLE_TEXT, _MUCH_TEXT = 40, 300, 1000
_FEW_LINKS = 3
_MIN_GAIN, _SUFFICIENT_GAIN, _MIN_GAIN_SHARE = 20, 500, 0.1

_SCRIPT = re.compile(rb"<(?:script(?![^>]{0,200}(?:json|template))[\s>]|body[^>]{0,500}\sonload\s*=)", re.I)
_EMPTY_ROOT = re.compile(
    rb"""id=["']?(?:root|app|application|__next|__nuxt|___gatsby|react-root|q-app|svelte)(?:["'\s][^>]{0,200})?>\s*</"""
)
_EMPTY_MAIN = re.compile(rb"<(?:main|app-root|router-view)(?:\s[^>]{0,200})?>\s*</")
_WORD = re.compile(
    r"[\u0e00-\u0eff\u2e80-\u9fff]{1,2}|[^\W\u0e00-\u0eff\u2e80-\u9fff]+"
)  # Thai, Lao and CJK are unspaced


class ShellGuess(StrEnum):
    """How much content a page with scripts has before rendering."""

    BLANK = "blank"
    SPARSE = "sparse"
    FULL = "full"


def has_scripts(body: bytes) -> bool:
    """Decide whether the HTML runs any script. JSON and template script elements do not count."""
    return bool(_SCRIPT.search(body))


def guess_shell(body: bytes, reading: Reading) -> ShellGuess:
    """Guess from the unrendered page how much of its content is present."""
    size = text_size(reading)
    asks_for_javascript = size < _LITTLE_TEXT and any("javascript" in block.text.lower() for block in reading.blocks)
    if "empty" in reading.flaws or ((size < _NO_TEXT or asks_for_javascript) and len(reading.links) <= _FEW_LINKS):
        return ShellGuess.BLANK
    if _EMPTY_ROOT.search(body) or _EMPTY_MAIN.search(body):  # the mount point of a single-page app
        return ShellGuess.BLANK if size < _MUCH_TEXT else ShellGuess.SPARSE
    has_placeholder = size < _MUCH_TEXT and any(is_placeholder(block.text) for block in reading.blocks)
    return ShellGuess.SPARSE if size < _LITTLE_TEXT or has_placeholder else ShellGuess.FULL


def text_size(reading: Reading) -> int:
    """Return the size of the main text in UTF-8 bytes."""
    return len("".join([block.text for block in reading.blocks]).encode())


def adds_text(plain: Reading, rendered: Reading) -> bool:
    """Decide whether rendering added more text than a clock, a counter or a copy button would.

    A new or changed field value always counts.
    """
    if any(value and value != plain.fields.get(name) for name, value in rendered.fields.items()):
        return True
    known = "\n".join(block.text for block in plain.blocks)
    lines, words = set(known.splitlines()), set(words_of(known))
    new = [words_of(block.text) for block in rendered.blocks if block.text not in lines]
    # A slightly changed line counts only its new words; a new line counts all its words.
    added = sum(
        _size(line if 4 * len(new_words := set(line) - words) > len(set(line)) else list(new_words)) for line in new
    )
    return added >= max(_MIN_GAIN, min(_MIN_GAIN_SHARE * text_size(rendered), _SUFFICIENT_GAIN))


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def _size(words: list[str]) -> int:
    return len(" ".join(words).encode())
