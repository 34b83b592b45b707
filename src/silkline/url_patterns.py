"""URL patterns: the families of URLs that one script or template of a site serves."""

import re
from collections import Counter
from functools import lru_cache

from silkline.urls import Url, split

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
