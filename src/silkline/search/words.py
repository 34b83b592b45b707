"""Preparation of text, URLs and anchor texts for the search indexes.

The indexes themselves split words, fold case and accents, and stem.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from operator import add
from urllib.parse import unquote

# Thai, Lao, kana, Han and Hangul. This character class is valid both in Python and on the search server.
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
"""Replacements for the soft hyphen, and for letters that Unicode does not decompose into a base and an accent."""

_FOLDABLE = re.compile(f"[{''.join(FOLDED)}]")
_ASCII = bytes(range(128))
# Anything but European letters, punctuation, arrows and box drawing, which SQLite handles unaided.
_NEEDS_NORMALISING = re.compile(
    "[^\xa0-\xa9\xab-\xb1\xb6\xb7\xbb\xbf-\u0131\u0141-\u017e\u0386-\u03ce\u0400-\u04ff\u2000-\u2064\u2190-\u21ff\u2500-\u25ff]"
)
# SQLite treats symbols that are newer than its Unicode tables as letters.
_SYMBOLS = re.compile("[\u20a0-\u20cf\u2122\u2300-\u2bff\ue000-\uf8ff\ufe00-\ufe0f\U0001f000-\U0001faff]")
_MAX_URL_LENGTH = 500

MAX_ANCHORS_PER_SITE = 100
MAX_ANCHORS = 1000

_GENERIC_ANCHORS = frozenset(
    {"next", "prev", "previous", "up", "back", "home", "here", "click here", "more", "read more", "上一页", "下一页"}
)


def indexable(text: str) -> str:
    """Normalise text for indexing. A run of an unspaced script becomes its bigrams and its last character."""
    non_ascii = "" if text.isascii() else text.encode().translate(None, _ASCII).decode()
    if not _NEEDS_NORMALISING.search(non_ascii):
        return _fold_letters(text) if _FOLDABLE.search(non_ascii) else text
    return UNSPACED_RUN.sub(lambda run: f" {' '.join(bigrams(run[0]))} {run[0][-1]} ", _normalise(text))


def bigrams(run: str) -> list[str]:
    return list(map(add, run, run[1:]))


def split_words(text: str) -> list[str]:
    """Split text into lower-case words. A run of an unspaced script is one word."""
    lower = _fold_letters(_normalise(text).replace("İ", "i").lower())
    # `re` does not count combining marks as word characters.
    kept = re.sub(r"[^\w ]|_", lambda found: found[0] if is_in_word(found[0]) else " ", lower)
    words = UNSPACED_RUN.sub(r" \1 ", kept).split()
    return [word for word in words if any(map(str.isalnum, word))]


def is_in_word(character: str) -> bool:
    """Decide whether a character is a letter, a number or a combining mark."""
    return unicodedata.category(character)[0] in "LNM"


def url_words(url: str) -> str:
    """Return the host, path and query for indexing, without common parts such as `www.` and `.html`."""
    rest = unquote(url.partition("://")[2][:_MAX_URL_LENGTH]).removeprefix("www.")
    return re.sub(r"^([^/]*):\d+/|(?:/index)?\.(?:s?html?|php|aspx?|jsp)\b", r"\1 ", rest)


def _normalise(text: str) -> str:
    return _fold_letters(unicodedata.normalize("NFKC", _SYMBOLS.sub(" ", text)))


def _fold_letters(text: str) -> str:
    return _FOLDABLE.sub(lambda found: FOLDED[found[0]], text)


def is_descriptive_anchor(text: str) -> bool:
    """Decide whether anchor text describes its target, unlike navigation words such as "next" or "click here"."""
    return text.strip(" .…<>«»‹›←→").lower() not in _GENERIC_ANCHORS


def anchor_texts(anchors: Iterable[tuple[str, str]]) -> list[str]:
    """Return the anchor texts to index for a page, from (site, text) pairs.

    Each text counts once per site, however many of the site's pages repeat the link.
    """
    per_site: Counter[str] = Counter()
    texts = []
    for site, text in sorted({(site, text.lower()) for site, text in anchors}):
        per_site[site] += 1
        if per_site[site] <= MAX_ANCHORS_PER_SITE:
            texts.append(text)
    return texts[:MAX_ANCHORS]
