"""What is known about a flattened page before its main text is chosen."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate

from silkline.content.flatten import HEADING_LEVELS, Box, Line
from silkline.content.headline import find_headline
from silkline.content.noise import NOISY_TAGS, Noise, noise_of

# Sizes are in UTF-8 bytes.
LABEL_SIZE = 30  # bylines, dates and buttons are rarely longer, and sentences rarely shorter
DATA_TAGS = frozenset({"pre", "tr", "dt", "dd"})  # their lines are content however short

_PROSE_TAGS = DATA_TAGS | {"p"}
_TELLING_TAGS = NOISY_TAGS | {"main"}
_MAX_TEASER_LINES = 6
_MAX_TEASER_PARAGRAPHS = 2
_MIN_TEASER_TITLE_SIZE = 25  # longer than the linked user name above a forum post
_MIN_TEASERS = 3
_TEASER_TAGS = frozenset({"div", "li", "article", "figure", "td"})
_MAX_CLASS_LENGTH = 100
_DIGITS = re.compile(r"\d+")


class Outline:
    """The lines and boxes of a page, with its landmarks and its noise."""

    def __init__(self, lines: list[Line], boxes: list[Box], title: str) -> None:
        self.lines = lines
        self.boxes = boxes  # children before parents
        self.page = boxes[-1]
        self.headline = find_headline(lines, title)
        self.prose = _prose_sizes(lines)
        # Most boxes are bare paragraphs, items and cells, which tell nothing of their purpose.
        self.described = [box for box in boxes if box.attributes or box.tag in _TELLING_TAGS]
        mains = [box for box in self.described if box.tag == "main" or box.attributes.get("role") == "main"]
        self.main = max(mains, key=len, default=None)
        self.noise = {
            box: kind
            for box in self.described
            if (kind := noise_of(box)) is not None and box is not self.page and not self._is_wrapper(box, kind)
        }
        self.teasers = self._find_teasers()

    def holds_headline(self, box: Box) -> bool:
        return self.headline is not None and box.start <= self.headline < box.end

    def covered_by(self, boxes: Iterable[Box]) -> list[int]:
        """For each line, how many of `boxes` hold it."""
        steps = [0] * (len(self.lines) + 1)
        for box in boxes:
            steps[box.start] += 1
            steps[box.end] -= 1
        return list(accumulate(steps[:-1]))

    def _is_wrapper(self, box: Box, kind: Noise) -> bool:
        """Whether a box that looks like noise is in fact around the content, perhaps for want of an end tag."""
        if self.main is not None and box.holds(self.main):
            return True
        return self.holds_headline(box) and (kind is not Noise.FURNITURE or len(box) * 2 > len(self.page))

    def _find_teasers(self) -> set[Box]:
        """Small boxes of one design that each have a linked title and a little text: they advertise other pages."""
        by_design = defaultdict(list)
        for box in self.boxes:
            if box.tag in _TEASER_TAGS and 2 <= box.end - box.start <= _MAX_TEASER_LINES and self._is_teaser(box):
                by_design[design_of(box)].append(box)
        return {box for alike in by_design.values() if len(alike) >= _MIN_TEASERS for box in alike}

    def _is_teaser(self, box: Box) -> bool:
        return (
            (_is_linked_title(self.lines[box.start]) or _is_linked_title(self.lines[box.start + 1]))
            and sum(size > LABEL_SIZE for size in self.prose[box.start : box.end]) <= _MAX_TEASER_PARAGRAPHS
            and any(line.linked * 2 < line.size for line in self.lines[box.start : box.end])
            and not self.holds_headline(box)
        )


def design_of(box: Box) -> tuple[str, str]:
    """The tag and first class, which boxes made from one template share."""
    return box.tag, _first_class((box.attributes.get("class") or "")[:_MAX_CLASS_LENGTH])


@lru_cache(maxsize=4096)
def _first_class(classes: str) -> str:
    return _DIGITS.sub("", classes.lstrip().partition(" ")[0])


def _prose_sizes(lines: list[Line]) -> list[int]:
    """How much each line speaks for the box around it being main text."""
    sizes = []
    for line in lines:
        unlinked = line.size - line.linked
        if unlinked <= line.linked:
            sizes.append(0)
        elif unlinked > LABEL_SIZE:
            sizes.append(unlinked - LABEL_SIZE)
        else:
            sizes.append(unlinked // 2 if line.box.tag in _PROSE_TAGS else 0)
    return sizes


def _is_linked_title(line: Line) -> bool:
    return line.linked >= 0.9 * line.size and (line.size > _MIN_TEASER_TITLE_SIZE or line.box.tag in HEADING_LEVELS)
