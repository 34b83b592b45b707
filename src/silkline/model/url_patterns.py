"""URL patterns: groups of URLs that one script or template of a site serves."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from silkline.model.urls import Url, site_name, split
from silkline.text import hash64

WHOLE_SITE = "/**"
REPEATED_PATH = "/**(a part of the path, three times)"

_MAX_PATTERN_LENGTH = 200
_PATH_PARAMETER = re.compile(r";([^/;=]+)=([^/;]*)")
_EXTENSION = re.compile(r"\.[a-z][a-z0-9]{1,4}$", re.I)
_NUMBERED = re.compile(r"([a-z]{1,12}[-_]?)-?\d+", re.I)
_DIGIT = re.compile(r"\d")
_RANDOM_TOKEN = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w%.,!~-]{10,}|[A-Za-z]{24,}")


@lru_cache(maxsize=1024)
def patterns_of(url: Url) -> tuple[str, ...]:
    """Return the URL's patterns, narrowest first.

    For example `/shop/list?colour&page`, `/shop/list?*`, `/**`; or `/cal/*/*`, `/cal/**`, `/**`.
    """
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
    return tuple(
        dict.fromkeys(each[:_MAX_PATTERN_LENGTH] for each in [REPEATED_PATH] * repeats + patterns + [WHOLE_SITE])
    )


def parameters_of(url: Url) -> dict[str, str]:
    """Return the URL's query parameters, and its path parameters such as `;jsessionid=...`."""
    in_path = _PATH_PARAMETER.findall(url.path) if ";" in url.href else []
    values: dict[str, str] = {}
    for name, value in [*in_path, *_query_pairs(url)]:
        values[name] = f"{values[name]},{value}" if name in values else value
    return values


def parameter_scope(url: Url, value: str) -> str:
    """Return the pattern within which a parameter is assumed to have one meaning.

    That is the whole site if its value looks like a random token, such as a session id.
    """
    return WHOLE_SITE if _RANDOM_TOKEN.fullmatch(value) else patterns_of(without(url, set(parameters_of(url))))[0]


def without(url: Url, names: set[str]) -> Url:
    """Return the URL with the named parameters removed."""
    path, _, query = url.href[len(url.origin) :].partition("?")
    path = _PATH_PARAMETER.sub(lambda found: "" if found[1] in names else found[0], path)
    query = "&".join(pair for pair in query.split("&") if pair and pair.partition("=")[0] not in names)
    return split(f"{url.origin}{path}{'?' if query else ''}{query}")


def _query_pairs(url: Url) -> list[tuple[str, str]]:
    return [pair.partition("=")[::2] for pair in url.href.partition("?")[2].split("&") if pair]


def _masked(segment: str, *, any_word: bool = False) -> str:
    """Replace the variable part of a path segment: `page12.html` becomes `page*.html`, and `a81f3` becomes `*`."""
    if not segment or not (any_word or _DIGIT.search(segment)):
        return segment
    extension = found[0] if (found := _EXTENSION.search(segment)) else ""
    numbered = _NUMBERED.fullmatch(segment.removesuffix(extension))
    return f"{numbered[1] if numbered else ''}*{extension}"


class PatternKey(NamedTuple):
    """Identifies a URL pattern of one site, or one parameter within that pattern."""

    site: str
    pattern: str
    parameter: str = ""

    def __str__(self) -> str:
        return f'"{self.parameter}" in {self.pattern}' if self.parameter else self.pattern

    @property
    def as_regex(self) -> str:
        """A regular expression that matches the pattern's URLs, suitable for `traps.exempt`."""
        host = re.escape(site_name(self.site))
        if self.parameter:
            return rf"{host}(:\d+)?/.*[?&;]{re.escape(self.parameter)}="
        path, mark, _ = (WHOLE_SITE if self.pattern == REPEATED_PATH else self.pattern).partition("?")
        path = re.escape(path).replace(r"\*\*", ".*").replace(r"\*", "[^/]*").replace("'", ".")
        return rf"{host}(:\d+)?{path}" + (r"\?" if mark else "$")

    @property
    def id(self) -> int:
        return hash64("\0".join(self))


def pattern_keys(url: Url) -> list[PatternKey]:
    """Return the keys of the URL's patterns, narrowest first."""
    return [PatternKey(url.site, pattern) for pattern in patterns_of(url)]


def parameter_keys(url: Url) -> list[PatternKey]:
    """Return a key for each of the URL's parameters."""
    parameters = parameters_of(url).items()
    return [PatternKey(url.site, parameter_scope(url, value), name[:100]) for name, value in parameters if name]


@dataclass(slots=True)
class PatternStats:
    """What the fetches of one URL pattern or parameter have yielded. Traps, grading and revisits all use it.

    A page is fruitful if it has new content or leads to some, and otherwise barren.
    A parameter is fruitful if it changed a page.
    """

    key: PatternKey
    fetched: int = 0  # fetches counted
    fruitful: int = 0  # how many of them were fruitful
    junk: int = 0  # pages with a quality label
    streak: int = 0  # consecutive barren fetches
    cut_at: float | None = None  # when it was cut off as a trap
    retry_at: float | None = None  # when a few of its held-back links are next retried
    sweep_at: int = 0  # the value of `streak + junk` at which the queue is next swept for its links
    # For a parameter, two lists: the URL keys of pages that it did not change, and hashes of the values tried.
    idle_samples: list[list[int]] = field(default_factory=list)
    probes: int = 0  # links that may still be followed into the trap during this retry
    last_page: int | None = None  # for a parameter: the URL key, without it, of the last page with new content
    history: list[float] = field(default_factory=list)  # the state of its pages' change-rate estimate
    value: float = 0.0  # the sum of its fetches' values

    @property
    def is_trap(self) -> bool:
        return self.cut_at is not None
