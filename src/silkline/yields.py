"""What a URL pattern has yielded, and when that makes it a trap."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple
from zlib import crc32

from silkline.text import hash64
from silkline.url_patterns import REPEATED_PATH, WHOLE_SITE
from silkline.urls import site_name

_PATIENCE = {REPEATED_PATH: 10, WHOLE_SITE: 100}
_USUAL_PATIENCE, _PATIENCE_WITH_PARAMETERS, _MOST_PATIENCE = 40, 10, 100
_FIRST_RETRY, _LAST_RETRY = 3600.0, 30 * 86400.0
_PROVEN_SHARE = 0.2
_ENOUGH_JUNK = 5
_SEVERAL, _MANY_PAGES = 3, 10


class Subject(NamedTuple):
    """A pattern of one site, or one parameter within it."""

    site: str
    pattern: str
    parameter: str = ""

    def __str__(self) -> str:
        return f'"{self.parameter}" in {self.pattern}' if self.parameter else self.pattern

    @property
    def as_regex(self) -> str:
        """For `traps.exempt`."""
        host = re.escape(site_name(self.site))
        if self.parameter:
            return rf"{host}(:\d+)?/.*[?&;]{re.escape(self.parameter)}="
        path, mark, _ = (WHOLE_SITE if self.pattern == REPEATED_PATH else self.pattern).partition("?")
        path = re.escape(path).replace(r"\*\*", ".*").replace(r"\*", "[^/]*").replace("'", ".")
        return rf"{host}(:\d+)?{path}" + (r"\?" if mark else "$")

    @property
    def id(self) -> int:
        return hash64("\0".join(self))


@dataclass(slots=True)
class Tally:
    """A pattern's page is fruitful if it has new content or leads to some. A parameter is, if it changed a page."""

    subject: Subject
    fetched: int = 0
    fruitful: int = 0
    junk: int = 0  # pages with a quality label
    streak: int = 0  # barren ones in a row
    cut_at: float | None = None
    retry_at: float | None = None  # when some of the links that it holds back are next tried
    sweep_at: int = 0  # the streak at which the queue is next searched for its links
    witnesses: list[list[int]] = field(default_factory=list)  # hashes of pages that it did not change, and of values
    scouts: int = 0  # links that may yet be followed into it, in this try
    last_page: int | None = None  # the last new one, less the parameter
    history: list[float] = field(default_factory=list)  # the numbers behind its pages' change rate
    worth: float = 0.0  # the sum over its fetches

    @property
    def is_cut(self) -> bool:
        return self.cut_at is not None

    @property
    def is_hopeless(self) -> bool:
        return self.streak >= _MOST_PATIENCE

    @property
    def is_proven(self) -> bool:
        """Then a wider pattern that is cut off does not take this one with it."""
        return self.fruitful > max(_PROVEN_SHARE * self.fetched, 1)

    @property
    def is_junky(self) -> bool:
        return self.junk >= _ENOUGH_JUNK and 2 * self.junk > self.fetched

    @property
    def reason(self) -> str:
        _, pattern, parameter = self.subject
        if parameter:
            return f'a trap: the parameter "{parameter}" does not change the pages under {pattern}'
        return f"a trap: the pages under {pattern} keep leading to more, and to nothing new"

    def miss(self, now: float) -> None:
        """A pattern that has yielded is given longer, since archives have gaps."""
        self.streak += 1
        self._cut_after(_PATIENCE.get(self.subject.pattern, _USUAL_PATIENCE) + 2 * self.fruitful, now)

    def found_idle(self, page: int, values: set[str], now: float, *, same_without: bool) -> None:
        """Many ids can lead to one notice, and `page=1` to every first page. So it takes several of both."""
        self.streak += 1
        pages, known = self.witnesses or ([], [])
        hashes = {*known, *(crc32(value.encode()) for value in values)}
        self.witnesses = [sorted({*pages, page})[:_MANY_PAGES], sorted(hashes)[:_SEVERAL]]
        is_token = self.subject.pattern == WHOLE_SITE
        pages_needed = (1 if same_without else _SEVERAL) if is_token else _MANY_PAGES
        if len(self.witnesses[0]) >= pages_needed and len(self.witnesses[1]) >= _SEVERAL:
            self._cut_after(_PATIENCE_WITH_PARAMETERS * (1 + self.fruitful), now)

    def revive(self) -> None:
        self.streak = self.sweep_at = self.scouts = 0
        self.cut_at = self.retry_at = None
        self.witnesses = []

    def next_retry(self, now: float) -> float:
        """Each wait is as long as all before it."""
        return now + min(max(now - (self.cut_at or now), _FIRST_RETRY), _LAST_RETRY)

    def _cut_after(self, patience: int, now: float) -> None:
        if self.cut_at is None and self.streak >= min(patience, _MOST_PATIENCE):
            self.cut_at = now
