"""The words that a page sets in bold or italics, which count for more in a search."""

from silkline.content.document import Document

_TAGS = ("strong", "b", "dfn", "mark", "em", "i")
_MOST_OF_A_TAG = 50
_LONGEST = 100  # characters; a whole paragraph in italics stresses nothing


def emphasised(document: Document) -> list[str]:
    """Call it before `blocks()`."""
    texts = (node.text() for tag in _TAGS for node in document.tree.tags(tag)[:_MOST_OF_A_TAG])
    return list(dict.fromkeys(" ".join(text.split()) for text in texts if 1 < len(text) <= _LONGEST))


def within(text: str, phrases: list[str]) -> list[str]:
    """Menus and adverts are bold too."""
    return [phrase for phrase in phrases if phrase and phrase in text]
