"""Detection of cloaking: text that is served to the crawler but not shown in a browser."""

import re

from silkline.content.document import HtmlDocument
from silkline.model.readings import Reading

MIN_TEXT_BYTES = 200
"""In UTF-8 bytes. Less text than this, whether served or missing, is no evidence of cloaking."""

_MIN_MISSING_SHARE = 0.5
_CHUNK_LENGTH = 16  # letters; a changed word affects only its own chunk
_MAX_CHUNKS = 200
_NOT_A_LETTER = re.compile(r"[\W\d_]+")  # numbers, spacing and punctuation are often reformatted by script


def all_text(document: HtmlDocument) -> str:
    """Return all the text of the body. Modifies the tree.

    Menus and sidebars are included, so that text which a script has only moved does not count as missing.
    """
    document.tree.strip_tags(["script", "style", "template", "noscript"], recursive=True)
    return document.tree.body.text() if document.tree.body else ""


def missing_share(served: Reading, browser_text: str) -> float:
    """Return the share of the main text of `served` that is absent from `browser_text`, ignoring extra text."""
    lines = [_letters(block.text) for block in served.blocks]
    chunks = [line[start : start + _CHUNK_LENGTH] for line in lines for start in range(0, len(line), _CHUNK_LENGTH)]
    chunks, letters = chunks[:: len(chunks) // _MAX_CHUNKS + 1], _letters(browser_text)
    return sum(len(chunk) for chunk in chunks if chunk not in letters) / max(sum(map(len, chunks)), 1)


def is_cloaked(served: Reading, browser_text: str) -> bool:
    """Decide whether so much of the served text is missing from the browser's text that the page is cloaked."""
    return missing_share(served, browser_text) >= _MIN_MISSING_SHARE


def _letters(text: str) -> str:
    return _NOT_A_LETTER.sub("", text.casefold())
