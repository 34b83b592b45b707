"""Parsing of dates in page text and URL paths."""

import calendar
import re
from datetime import date, datetime
from email.utils import parsedate_to_datetime

_YEAR = r"(19[89]\d|20\d\d)"
_YEAR_FIRST = re.compile(rf"(?<!\d){_YEAR}\s?[-/.年]\s?(\d\d?)\s?[-/.月]\s?(\d\d?)(?!\d)")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"\b({'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"(?<!\d)(\d\d?)(?:st|nd|rd|th)?"
_MONTH_FIRST = re.compile(rf"{_MONTH} {_DAY},? {_YEAR}", re.I)
_DAY_FIRST = re.compile(rf"{_DAY} {_MONTH},? {_YEAR}", re.I)
_DAY_IN_PATH = re.compile(rf"[/_-]{_YEAR}(?:[/_-](\d\d?)[/_-](\d\d?)|/?(\d\d)/?(\d\d))(?=[/_.-]|$)")
_MONTH_IN_PATH = re.compile(rf"/{_YEAR}[/-](\d\d)(?:/|$)")


def parse_date(text: str) -> str | None:
    """Return the date in `text` as ISO 8601, or None if there is none or it is ambiguous (01/02/2024)."""
    text = " ".join(text.split())[:100]
    if ":" in text:
        for parser in (datetime.fromisoformat, parsedate_to_datetime):
            try:
                parsed = parser(text)
            except (ValueError, OverflowError):
                continue
            if 1980 <= parsed.year < 2100 and (parser is not parsedate_to_datetime or parsed.tzinfo):
                return parsed.isoformat(timespec="seconds")
    day = None
    if found := _YEAR_FIRST.search(text) or re.fullmatch(rf"{_YEAR}(\d\d)(\d\d)", text):
        day = _date(*map(int, found.groups()))
    elif found := _MONTH_FIRST.search(text):
        day = _date(int(found[3]), _MONTHS.index(found[1].casefold()) + 1, int(found[2]))
    elif found := _DAY_FIRST.search(text):
        day = _date(int(found[3]), _MONTHS.index(found[2].casefold()) + 1, int(found[1]))
    return day.isoformat() if day else None


def day_in_path(path: str) -> date | None:
    """Return the date in a path such as `/2024/05/17/story`, `/2024-05-17-story` or `/20240517/story`."""
    found = _DAY_IN_PATH.search(path)
    return _date(*(int(part) for part in found.groups() if part)) if found else None


def latest_day_in_path(path: str) -> date | None:
    """Return the latest publication date that the path allows: 31 May for `/2024/05/`."""
    if day := day_in_path(path):
        return day
    found = _MONTH_IN_PATH.search(path)
    first = _date(int(found[1]), int(found[2]), 1) if found else None
    return first.replace(day=calendar.monthrange(first.year, first.month)[1]) if first else None


def _date(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day)
    except ValueError:
        return None
