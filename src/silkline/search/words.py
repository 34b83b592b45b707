"""Text as the indexes take it. They split it into words, fold case and accents, and stem, by themselves."""

import re
import unicodedata
from operator import add
from urllib.parse import unquote

# Thai, Lao, kana, Han and Hangul. Python and the search server read this class alike.
UNSPACED = (
    "[\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ecd\u3005\u3041-\u3096\u30a1-\u30fa\u30fc"
    "\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\U00020000-\U0003134a]"
)
UNSPACED_RUN = re.compile(f"({UNSPACED}+)")

_STOP_WORDS = """
    a an and are as at be been but by did do does for from had has have how i if in into is it its of on or so than
    that the their then there these they this to was were what when where which who why will with
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

FOLDED = dict(zip("łŁøØđĐðÐıς", "lLoOdDdDiσ", strict=True)) | {"\xad": ""}
"""Letters that Unicode does not take apart into a plain one and an accent, and the soft hyphen."""

_FOLDABLE = re.compile(f"[{''.join(FOLDED)}]")
_ASCII = bytes(range(128))
# Anything but European letters, punctuation, arrows and box drawing, which SQLite handles unaided.
_NEEDS_WORK = re.compile(
    "[^\xa0-\xa9\xab-\xb1\xb6\xb7\xbb\xbf-\u0131\u0141-\u017e\u0386-\u03ce\u0400-\u04ff\u2000-\u2064\u2190-\u21ff\u2500-\u25ff]"
)
# SQLite takes symbols that are newer than its tables for letters.
_SYMBOLS = re.compile("[\u20a0-\u20cf\u2122\u2300-\u2bff\ue000-\uf8ff\ufe00-\ufe0f\U0001f000-\U0001faff]")
_LONGEST_URL = 500


def indexable(text: str) -> str:
    """A script without spaces becomes one token for each character: it and the next, or it alone at the end."""
    beyond_ascii = "" if text.isascii() else text.encode().translate(None, _ASCII).decode()
    if not _NEEDS_WORK.search(beyond_ascii):
        return _folded(text) if _FOLDABLE.search(beyond_ascii) else text
    return UNSPACED_RUN.sub(lambda run: f" {' '.join(bigrams(run[0]))} {run[0][-1]} ", _normal(text))


def bigrams(run: str) -> list[str]:
    return list(map(add, run, run[1:]))


def split_words(text: str) -> list[str]:
    """In lower case. A run of a script without spaces is one word."""
    lower = _folded(_normal(text).replace("İ", "i").lower())
    kept = re.sub(
        r"[^\w ]|_", lambda found: found[0] if is_in_word(found[0]) else " ", lower
    )  # to `re` a mark is no letter
    words = UNSPACED_RUN.sub(r" \1 ", kept).split()
    return [word for word in words if any(map(str.isalnum, word))]


def is_in_word(character: str) -> bool:
    return unicodedata.category(character)[0] in "LNM"


def url_words(url: str) -> str:
    """The host, path and query, without what nearly every URL has."""
    rest = unquote(url.partition("://")[2][:_LONGEST_URL]).removeprefix("www.")
    return re.sub(r"^([^/]*):\d+/|(?:/index)?\.(?:s?html?|php|aspx?|jsp)\b", r"\1 ", rest)


def _normal(text: str) -> str:
    return _folded(unicodedata.normalize("NFKC", _SYMBOLS.sub(" ", text)))


def _folded(text: str) -> str:
    return _FOLDABLE.sub(lambda found: FOLDED[found[0]], text)
