"""Analysis of a flattened page for main text extraction: its headline, prose, noise and teasers."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate

from silkline.content.flatten import HEADING_LEVELS, Box, TextLine
from silkline.content.noise import NOISY_TAGS, Noise, noise_of

# Sizes are in UTF-8 bytes.
MAX_LABEL_SIZE = 30  # bylines, dates and buttons are rarely longer, and sentences rarely shorter
DATA_TAGS = frozenset({"pre", "tr", "dt", "dd"})  # their lines are content however short

_PROSE_TAGS = DATA_TAGS | {"p"}
_SEMANTIC_TAGS = NOISY_TAGS | {"main"}
_MAX_TEASER_LINES = 6
_MAX_TEASER_PARAGRAPHS = 2
_MIN_TEASER_TITLE_SIZE = 25  # longer than the linked user name above a forum post
_MIN_TEASERS = 3
_TEASER_TAGS = frozenset({"div", "li", "article", "figure", "td"})
_MAX_CLASS_LENGTH = 100
_DIGITS = re.compile(r"\d+")

_NOT_WORDS = re.compile(r"\W+")
_MAX_TITLE_LENGTH = 300
_MIN_SHARE_OF_TITLE = 1 / 3  # the rest is the name of the site or of the section


class Outline:
    """The lines and boxes of a page, with its landmarks and its noise."""

    def __init__(self, lines: list[TextLine], boxes: list[Box], title: str) -> None:
        self.lines = lines
        self.boxes = boxes  # children before parents
        self.page = boxes[-1]
        self.headline = find_headline(lines, title)
        self.prose = _prose_sizes(lines)
        # Most boxes are paragraphs, items and cells without attributes, which give no hint of their purpose.
        self.annotated = [box for box in boxes if box.attributes or box.tag in _SEMANTIC_TAGS]
        mains = [box for box in self.annotated if box.tag == "main" or box.attributes.get("role") == "main"]
        self.main = max(mains, key=len, default=None)
        self.noise = {
            box: kind
            for box in self.annotated
            if (kind := noise_of(box)) is not None and box is not self.page and not self._is_wrapper(box, kind)
        }
        self.teasers = self._find_teasers()

    def contains_headline(self, box: Box) -> bool:
        return self.headline is not None and box.start <= self.headline < box.end

    def cover_counts(self, boxes: Iterable[Box]) -> list[int]:
        """Return, for each line, how many of `boxes` contain it."""
        deltas = [0] * (len(self.lines) + 1)
        for box in boxes:
            deltas[box.start] += 1
            deltas[box.end] -= 1
        return list(accumulate(deltas[:-1]))

    def _is_wrapper(self, box: Box, kind: Noise) -> bool:
        """Decide whether a box that looks like noise wraps the content, perhaps because an end tag is missing."""
        if self.main is not None and box.contains(self.main):
            return True
        return self.contains_headline(box) and (kind is not Noise.STRUCTURAL or len(box) * 2 > len(self.page))

    def _find_teasers(self) -> set[Box]:
        """Find teasers for other pages: small boxes from one template, each with a linked title and a little text."""
        by_template = defaultdict(list)
        for box in self.boxes:
            if box.tag in _TEASER_TAGS and 2 <= box.end - box.start <= _MAX_TEASER_LINES and self._is_teaser(box):
                by_template[template_key(box)].append(box)
        return {box for similar in by_template.values() if len(similar) >= _MIN_TEASERS for box in similar}

    def _is_teaser(self, box: Box) -> bool:
        return (
            (_is_linked_title(self.lines[box.start]) or _is_linked_title(self.lines[box.start + 1]))
            and sum(size > MAX_LABEL_SIZE for size in self.prose[box.start : box.end]) <= _MAX_TEASER_PARAGRAPHS
            and any(line.linked * 2 < line.size for line in self.lines[box.start : box.end])
            and not self.contains_headline(box)
        )


def template_key(box: Box) -> tuple[str, str]:
    """Return the tag and first class, which boxes from the same template share."""
    return box.tag, _first_class((box.attributes.get("class") or "")[:_MAX_CLASS_LENGTH])


@lru_cache(maxsize=4096)
def _first_class(classes: str) -> str:
    return _DIGITS.sub("", classes.lstrip().partition(" ")[0])


def _prose_sizes(lines: list[TextLine]) -> list[int]:
    """Return each line's prose size in bytes: its evidence that the enclosing box is main text."""
    sizes = []
    for line in lines:
        unlinked = line.size - line.linked
        if unlinked <= line.linked:
            sizes.append(0)
        elif unlinked > MAX_LABEL_SIZE:
            sizes.append(unlinked - MAX_LABEL_SIZE)
        else:
            sizes.append(unlinked // 2 if line.box.tag in _PROSE_TAGS else 0)
    return sizes


def _is_linked_title(line: TextLine) -> bool:
    return line.linked >= 0.9 * line.size and (line.size > _MIN_TEASER_TITLE_SIZE or line.box.tag in HEADING_LEVELS)


def find_headline(lines: list[TextLine], title: str) -> int | None:
    """Return the index of the line that best matches `title`, or else of an <h1>. The main text tends to follow it."""
    title = title[:_MAX_TITLE_LENGTH]
    title_letters = _letters(title)
    headline, best_score = None, 0.0
    for index, line in enumerate(lines):
        is_candidate = line.box.tag in HEADING_LEVELS or (not line.linked and line.text in title)
        if is_candidate and (score := _headline_score(line, title_letters)) > best_score:
            headline, best_score = index, score
    return headline


def _headline_score(line: TextLine, title_letters: str) -> float:
    letters = _letters(line.text)
    is_heading = line.box.tag in HEADING_LEVELS
    score = float(line.box.tag == "h1")
    if letters and letters in title_letters:
        share = len(letters) / len(title_letters)
        starts_title = is_heading and title_letters.startswith(letters)
        if starts_title or share >= _MIN_SHARE_OF_TITLE:
            score += 2 * share + starts_title + is_heading
    # The name of the site is often an <h1> and in the title too, but then it links to the home page.
    return score / 4 if line.linked == line.size else score


def _letters(text: str) -> str:
    letters = text.casefold().replace(" ", "")
    return letters if letters.isalnum() else _NOT_WORDS.sub("", letters)
