"""URL patterns: the families of URLs that one script or template of a site serves."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

from silkline.model.urls import Url, site_name, split
from silkline.text import hash64

WHOLE_SITE = "/**"
REPEATED_PATH = "/**(a part of the path, three times)"

_LONGEST_PATTERN = 200
_PATH_PARAMETER = re.compile(r";([^/;=]+)=([^/;]*)")
_EXTENSION = re.compile(r"\.[a-z][a-z0-9]{1,4}$", re.I)
_NUMBERED = re.compile(r"([a-z]{1,12}[-_]?)-?\d+", re.I)
_DIGIT = re.compile(r"\d")
_TOKEN = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w%.,!~-]{10,}|[A-Za-z]{24,}")


@lru_cache(maxsize=1024)
def patterns_of(url: Url) -> tuple[str, ...]:
    """Narrowest first: `/shop/list?colour&page`, `/shop/list?*`, `/**`; or `/cal/*/*`, `/cal/**`, `/**`."""
    *folders, last = segments = _PATH_PARAMETER.sub("", url.path)[1:].split("/")
    names = sorted({name for name, _ in _query_pairs(url)})
    if not (last or names) and folders:
        path = "".join(f"/{_masked(folder)}" for folder in folders[:-1]) + f"/{_masked(folders[-1], any_word=True)}/"
    else:
        path = "".join(f"/{_masked(folder)}" for folder in folders) + f"/{_masked(last, any_word=not names)}"
    if names:
        patterns = [f"{path}?{'&'.join(map(_masked, names))}", f"{path}?*"]
    else:
        patterns = [path, *([f"/{_masked(folders[0])}/**"] if folders else [])]
    words = [segment for segment in segments if segment and not segment.isdigit()]
    repeats = len(words) > 2 and max(Counter(words).values()) > 2
    return tuple(dict.fromkeys(each[:_LONGEST_PATTERN] for each in [REPEATED_PATH] * repeats + patterns + [WHOLE_SITE]))


def parameters_of(url: Url) -> dict[str, str]:
    """Those of the query, and those like `;jsessionid=...` in the path."""
    in_path = _PATH_PARAMETER.findall(url.path) if ";" in url.href else []
    values: dict[str, str] = {}
    for name, value in [*in_path, *_query_pairs(url)]:
        values[name] = f"{values[name]},{value}" if name in values else value
    return values


def reach_of(url: Url, value: str) -> str:
    """The pattern in which a parameter means one thing. One whose value is a random token does so on a whole site."""
    return WHOLE_SITE if _TOKEN.fullmatch(value) else patterns_of(without(url, set(parameters_of(url))))[0]


def without(url: Url, names: set[str]) -> Url:
    path, _, query = url.href[len(url.origin) :].partition("?")
    path = _PATH_PARAMETER.sub(lambda found: "" if found[1] in names else found[0], path)
    query = "&".join(pair for pair in query.split("&") if pair and pair.partition("=")[0] not in names)
    return split(f"{url.origin}{path}{'?' if query else ''}{query}")


def _query_pairs(url: Url) -> list[tuple[str, str]]:
    return [pair.partition("=")[::2] for pair in url.href.partition("?")[2].split("&") if pair]


def _masked(segment: str, *, any_word: bool = False) -> str:
    """`page12.html` gives `page*.html`, and `a81f3` gives `*`."""
    if not segment or not (any_word or _DIGIT.search(segment)):
        return segment
    extension = found[0] if (found := _EXTENSION.search(segment)) else ""
    numbered = _NUMBERED.fullmatch(segment.removesuffix(extension))
    return f"{numbered[1] if numbered else ''}*{extension}"


_PATIENCE = {REPEATED_PATH: 10, WHOLE_SITE: 100}
_USUAL_PATIENCE, _PATIENCE_WITH_PARAMETERS, _MOST_PATIENCE = 40, 10, 100
_FIRST_RETRY, _LAST_RETRY = 3600.0, 30 * 86400.0
_PROVEN_SHARE = 0.2
_ENOUGH_JUNK = 5
_SEVERAL, _MANY_PAGES = 3, 10


class PatternKey(NamedTuple):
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
class PatternStats:
    """A pattern's page is fruitful if it has new content or leads to some. A parameter is, if it changed a page."""

    subject: PatternKey
    fetched: int = 0
    fruitful: int = 0
    junk: int = 0  # pages with a quality label
    streak: int = 0  # barren ones in a row
    cut_at: float | None = None
    retry_at: float | None = None  # when some of the links that it holds back are next tried
    sweep_at: int = 0  # the streak at which the queue is next searched for its links
    idle_samples: list[list[int]] = field(default_factory=list)  # hashes of pages that it did not change, and of values
    probes: int = 0  # links that may yet be followed into it, in this try
    last_page: int | None = None  # the last new one, less the parameter
    history: list[float] = field(default_factory=list)  # the numbers behind its pages' change rate
    value: float = 0.0  # the sum over its fetches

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
        pages, known = self.idle_samples or ([], [])
        hashes = {*known, *(crc32(value.encode()) for value in values)}
        self.idle_samples = [sorted({*pages, page})[:_MANY_PAGES], sorted(hashes)[:_SEVERAL]]
        is_token = self.subject.pattern == WHOLE_SITE
        pages_needed = (1 if same_without else _SEVERAL) if is_token else _MANY_PAGES
        if len(self.idle_samples[0]) >= pages_needed and len(self.idle_samples[1]) >= _SEVERAL:
            self._cut_after(_PATIENCE_WITH_PARAMETERS * (1 + self.fruitful), now)

    def revive(self) -> None:
        self.streak = self.sweep_at = self.probes = 0
        self.cut_at = self.retry_at = None
        self.idle_samples = []

    def next_retry(self, now: float) -> float:
        """Each wait is as long as all before it."""
        return now + min(max(now - (self.cut_at or now), _FIRST_RETRY), _LAST_RETRY)

    def _cut_after(self, patience: int, now: float) -> None:
        if self.cut_at is None and self.streak >= min(patience, _MOST_PATIENCE):
            self.cut_at = now
