"""The shape of a page's main text."""

from typing import NamedTuple


class Block(NamedTuple):
    """A heading, paragraph, list item, table row or piece of code."""

    text: str
    level: int = 0  # 1 to 6 for a heading
