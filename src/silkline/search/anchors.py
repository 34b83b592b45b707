"""Which anchor texts speak for a page."""

from collections import Counter
from collections.abc import Iterable

MOST_OF_A_SITE = 100
MOST_TEXTS = 1000

# They say where a link is, and nothing of where it leads.
_SIGNPOSTS = frozenset(
    {"next", "prev", "previous", "up", "back", "home", "here", "click here", "more", "read more", "上一页", "下一页"}
)


def is_telling(text: str) -> bool:
    return text.strip(" .…<>«»‹›←→").lower() not in _SIGNPOSTS


def anchor_texts(mentions: Iterable[tuple[str, str]]) -> list[str]:
    """From pairs of a site and a text. A site has one vote for a text, however many of its pages repeat the link."""
    votes: Counter[str] = Counter()
    texts = []
    for site, text in sorted({(site, text.lower()) for site, text in mentions}):
        votes[site] += 1
        if votes[site] <= MOST_OF_A_SITE:
            texts.append(text)
    return texts[:MOST_TEXTS]
