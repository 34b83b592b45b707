"""The words that a page sets in bold or italics, which count for more in a search."""

from silkline.content.document import Document

_MOST_ELEMENTS = 100
_LONGEST = 100  # characters; a whole paragraph in italics stresses nothing


def emphasised(document: Document) -> set[str]:
    """Call it before `blocks()`."""
    texts = {node.text() for node in document.elements.tagged("strong", "b", "em", "i")[:_MOST_ELEMENTS]}
    return {" ".join(text.split()) for text in texts if len(text) <= _LONGEST}


def within(text: str, phrases: set[str]) -> list[str]:
    """Those of the main text. Menus and adverts are bold too."""
    return sorted(phrase for phrase in phrases if len(phrase) > 1 and phrase in text)
