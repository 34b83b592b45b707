"""Finding the line that a page's main text is likely to follow."""

import re

from silkline.content.flatten import HEADING_LEVELS, Line

_NOT_WORDS = re.compile(r"\W+")
_MAX_TITLE_LENGTH = 300
_MIN_SHARE_OF_TITLE = 1 / 3  # the rest is the name of the site or of the section


def find_headline(lines: list[Line], title: str) -> int | None:
    """The index of the line that best repeats `title`, or else of an <h1>."""
    title = title[:_MAX_TITLE_LENGTH]
    title_letters = _letters(title)
    headline, most_points = None, 0.0
    for index, line in enumerate(lines):
        is_candidate = line.box.tag in HEADING_LEVELS or (not line.linked and line.text in title)
        if is_candidate and (points := _points(line, title_letters)) > most_points:
            headline, most_points = index, points
    return headline


def _points(line: Line, title_letters: str) -> float:
    letters = _letters(line.text)
    is_heading = line.box.tag in HEADING_LEVELS
    points = float(line.box.tag == "h1")
    if letters and letters in title_letters:
        share = len(letters) / len(title_letters)
        leads = is_heading and title_letters.startswith(letters)
        if leads or share >= _MIN_SHARE_OF_TITLE:
            points += 2 * share + leads + is_heading
    # The name of the site is often an <h1> and in the title too, but then it links to the home page.
    return points / 4 if line.linked == line.size else points


def _letters(text: str) -> str:
    letters = text.casefold().replace(" ", "")
    return letters if letters.isalnum() else _NOT_WORDS.sub("", letters)
