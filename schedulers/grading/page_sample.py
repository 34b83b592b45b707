"""Selects and serialises the sample of pages that the classifier is fitted on."""

import json
import re
import zlib
from collections.abc import Iterable
from dataclasses import astuple, replace
from urllib.parse import urlsplit

from silkline.plugins import PageText

SAMPLE_PAGES_PER_CLASS = 200
"""Pages kept on each side of ON_TOPIC, so that a rare topic is not crowded out of the sample."""

# Sizes are in UTF-8 bytes, which carry about as much information in Chinese as in English.
_OPENING_BYTES, _LATER_PIECE_BYTES, _LATER_PIECES = 5000, 1000, 3
_MIN_PARAGRAPH_BYTES, _MIN_HEADLINE_BYTES, _MIN_PROSE_BYTES = 120, 20, 300
_HOME_PATH = re.compile(r"/?([a-z]{2}([-_][a-z]{2,4})?/?)?((index|default|home)(\.\w+)?/?)?", re.I)
_REFIT_NEW_SHARE, _REFIT_MIN_NEW_PAGES = 0.2, 3


def excerpt(page: PageText) -> PageText:
    """Return the part of a page that the built-in classifier reads: its opening, and pieces from the rest."""
    data = page.text.encode(errors="ignore")
    if len(data) <= _OPENING_BYTES + _LATER_PIECES * (_LATER_PIECE_BYTES + 1):
        return page
    step = (len(data) - _OPENING_BYTES) // _LATER_PIECES
    later = (data[_OPENING_BYTES + step * n :][:_LATER_PIECE_BYTES] for n in range(_LATER_PIECES))
    return replace(page, text=b"\n".join([data[:_OPENING_BYTES], *later]).decode(errors="ignore"))


def pack_page(page: PageText) -> bytes:
    """Serialise and compress a page's excerpt."""
    return zlib.compress(json.dumps(astuple(excerpt(page)), ensure_ascii=False).encode(errors="ignore"))


def unpack_page(data: bytes) -> PageText:
    url, title, text, language = json.loads(zlib.decompress(data))
    return PageText(url=url, title=title, text=text, language=language)


def is_article(page: PageText, anchors: Iterable[str]) -> bool:
    """Decide whether a seed can serve as an example of the topic. A home page or a list of headlines cannot."""
    address = urlsplit(page.url)
    if _HOME_PATH.fullmatch(address.path) and not address.query:
        return False
    linked = set(anchors)
    lines = [(len(line.encode(errors="ignore")), line in linked) for line in page.text.splitlines()]
    paragraphs = [size for size, is_link in lines if size >= _MIN_PARAGRAPH_BYTES and not is_link]
    headlines = sum(size >= _MIN_HEADLINE_BYTES and is_link for size, is_link in lines)
    is_prose = sum(paragraphs) >= max(_MIN_PROSE_BYTES, sum(size for size, _ in lines) / 2)
    return is_prose and 2 * headlines < len(paragraphs)


class PageSample:
    """A uniform sample of the on-topic pages and of the off-topic pages: those with the lowest URL keys.

    Keys are hashes, so workers agree on the sample without coordinating, and it stabilises as a crawl grows.
    """

    def __init__(self) -> None:
        self._sides: dict[bool, dict[int, PageText]] = {True: {}, False: {}}
        self._new_pages = 0  # pages admitted since the last `take`

    def admit(self, key: int, page: PageText, *, on_topic: bool) -> bool:
        """Offer a page to the sample. Return True if it was added, and so must be stored."""
        side = self._sides[on_topic]
        if not page.text or key in side or key in self._sides[not on_topic]:
            return False
        if len(side) >= SAMPLE_PAGES_PER_CLASS:
            if key > (highest := max(side)):
                return False
            del side[highest]
        side[key] = excerpt(page)
        self._new_pages += 1
        return True

    @property
    def needs_refit(self) -> bool:
        """Whether enough pages are new to justify a refit: often at first, and rarely once the sample is stable."""
        return self._new_pages >= max(_REFIT_NEW_SHARE * sum(map(len, self._sides.values())), _REFIT_MIN_NEW_PAGES)

    def take(self) -> list[PageText]:
        """Return the pages to fit on, in the same order for every worker, and reset the count of new pages."""
        self._new_pages = 0
        pages = self._sides[True] | self._sides[False]
        return [pages[key] for key in sorted(pages)]
