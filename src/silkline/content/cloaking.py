"""Telling whether the text that a crawler is given is kept from browsers."""

import re

from silkline.content.document import Document
from silkline.model.readings import Reading

MIN_TEXT_BYTES = 200
"""UTF-8 bytes. Less than this, given or missing, shows nothing."""

_MISSING_SHARE = 0.5
_PIECE = 16  # letters; a changed word spoils only the piece that it is in
_MOST_PIECES = 200
_NOT_A_LETTER = re.compile(r"[\W\d_]+")  # numbers, spacing and punctuation are often reformatted by script


def all_text(document: Document) -> str:
    """Menus and margins too: text that a script has only moved is still there. Spoils the tree."""
    document.tree.strip_tags(["script", "style", "template", "noscript"], recursive=True)
    return document.tree.body.text() if document.tree.body else ""


def missing_share(given: Reading, shown: str) -> float:
    """How much of the main text of `given` is nowhere in `shown`. What `shown` has besides does not count."""
    lines = [_letters(block.text) for block in given.blocks]
    pieces = [line[start : start + _PIECE] for line in lines for start in range(0, len(line), _PIECE)]
    pieces, letters = pieces[:: len(pieces) // _MOST_PIECES + 1], _letters(shown)
    return sum(len(piece) for piece in pieces if piece not in letters) / max(sum(map(len, pieces)), 1)


def is_withheld(given: Reading, shown: str) -> bool:
    return missing_share(given, shown) >= _MISSING_SHARE


def _letters(text: str) -> str:
    return _NOT_A_LETTER.sub("", text.casefold())
