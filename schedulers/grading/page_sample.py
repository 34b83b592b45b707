"""The pages that a classifier is rebuilt from: which to keep, and in what form."""

import json
import re
import zlib
from collections.abc import Iterable
from dataclasses import astuple, replace
from urllib.parse import urlsplit

from silkline.plugins import PageText

SAMPLE_SIDE = 200
"""Pages kept on each side of ON_TOPIC, so that a rare topic is not crowded out of the sample."""

# Sizes are in UTF-8 bytes, which say about as much in Chinese as in English.
_OPENING, _LATER_PIECE, _LATER_PIECES = 5000, 1000, 3
_PARAGRAPH, _HEADLINE, _LEAST_PROSE = 120, 20, 300
_HOME_PATH = re.compile(r"/?([a-z]{2}([-_][a-z]{2,4})?/?)?((index|default|home)(\.\w+)?/?)?", re.I)
_REFIT_SHARE, _REFIT_LEAST = 0.2, 3


def excerpt(page: PageText) -> PageText:
    """As much of a page as the built-in classifier reads: its opening, and pieces from the rest."""
    data = page.text.encode(errors="ignore")
    if len(data) <= _OPENING + _LATER_PIECES * (_LATER_PIECE + 1):
        return page
    step = (len(data) - _OPENING) // _LATER_PIECES
    later = (data[_OPENING + step * n :][:_LATER_PIECE] for n in range(_LATER_PIECES))
    return replace(page, text=b"\n".join([data[:_OPENING], *later]).decode(errors="ignore"))


def pack_page(page: PageText) -> bytes:
    return zlib.compress(json.dumps(astuple(excerpt(page)), ensure_ascii=False).encode(errors="ignore"))


def unpack_page(data: bytes) -> PageText:
    url, title, text, language = json.loads(zlib.decompress(data))
    return PageText(url=url, title=title, text=text, language=language)


def is_article(page: PageText, anchors: Iterable[str]) -> bool:
    """Whether a seed can stand for the topic. A home page or a list of headlines cannot."""
    address = urlsplit(page.url)
    if _HOME_PATH.fullmatch(address.path) and not address.query:
        return False
    linked = set(anchors)
    lines = [(len(line.encode(errors="ignore")), line in linked) for line in page.text.splitlines()]
    paragraphs = [size for size, is_link in lines if size >= _PARAGRAPH and not is_link]
    headlines = sum(size >= _HEADLINE and is_link for size, is_link in lines)
    is_prose = sum(paragraphs) >= max(_LEAST_PROSE, sum(size for size, _ in lines) / 2)
    return is_prose and 2 * headlines < len(paragraphs)


class Sample:
    """An even sample of the fetched pages: on each side, those with the lowest URL keys.

    Keys are hashes, so workers agree on the sample without counting together, and it settles as a crawl grows.
    """

    def __init__(self) -> None:
        self._sides: dict[bool, dict[int, PageText]] = {True: {}, False: {}}
        self._unseen = 0  # pages admitted since the last `take`

    def admit(self, key: int, page: PageText, *, on_topic: bool) -> bool:
        """Whether the page is new to the sample, and so must be stored."""
        side = self._sides[on_topic]
        if not page.text or key in side or key in self._sides[not on_topic]:
            return False
        if len(side) >= SAMPLE_SIDE:
            if key > (highest := max(side)):
                return False
            del side[highest]
        side[key] = excerpt(page)
        self._unseen += 1
        return True

    @property
    def calls_for_refit(self) -> bool:
        """Often at first, when each page teaches much, and ever more rarely as the sample settles."""
        return self._unseen >= max(_REFIT_SHARE * sum(map(len, self._sides.values())), _REFIT_LEAST)

    def take(self) -> list[PageText]:
        """The pages to fit on, in an order that is the same for every worker."""
        self._unseen = 0
        pages = self._sides[True] | self._sides[False]
        return [pages[key] for key in sorted(pages)]
