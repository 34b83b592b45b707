"""The types of duplicate detection: a text's fingerprint, its entry in the index, and a verdict."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from numpy.typing import NDArray

FINGERPRINT_VERSION = 1
"""Increase this with any change to how fingerprints are computed. Stored pages are then read again."""


class Kind(StrEnum):
    """The kinds of duplicate, closest first. Each is found by the stage of its name."""

    EXACT = "exact"
    NEAR = "near"
    PARTIAL = "partial"


@dataclass(kw_only=True, slots=True, eq=False)
class Fingerprint:
    """The hashed form of a text without its headline. Positions are counted in words."""

    words: NDArray[Any]  # a 16-bit hash of each word
    sentence_ends: NDArray[Any]
    paragraph_ends: NDArray[Any]  # a heading is a paragraph too
    headline_words: list[int]  # hashes
    links: list[int]  # hashes; only for an index page, or one with too little text to identify it
    featured: list[int]  # the ids of the pages that its headings link to
    fields: int | None  # a hash of the extracted fields' values
    is_index: bool
    canonical: int | None  # the id of the page's canonical URL
    is_off_topic: bool = False
    normalized: bytes = field(default=b"", repr=False)  # the text that the words were hashed from; not stored
    names: list[bytes] = field(default_factory=list, repr=False)  # the words of the headline and fields; not stored

    # Added by the stages: `digest` by exact, `bands` by near, and the rest by partial.
    stages: tuple[Kind, ...] = ()  # those that have run; not stored
    digest: int | None = None
    bands: list[int] = field(default_factory=list)
    layers: NDArray[Any] | None = None  # each paragraph's depth in the tree
    headings: list[tuple[int, str]] = field(default_factory=list)  # (paragraph number, text)


class Posting(NamedTuple):
    """An item of the inverted index: a text that is indexed under a key."""

    id: int
    size: int  # in words


@dataclass(kw_only=True, slots=True)
class FingerprintEntry:
    """A text's row in the duplicate index. `original`, `kind` and `score` are set if the text is a duplicate."""

    id: int
    name: str  # a page's URL
    site: str
    arrival: int  # earlier texts have lower numbers
    fingerprint: bytes
    size: int = 0  # in words, without boilerplate
    keys: list[int] = field(default_factory=list)  # the keys that the text is indexed under
    original: int | None = None
    kind: Kind | None = None
    score: float | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Duplicate:
    """A verdict: the text `id` is a duplicate of the text `original`."""

    id: str
    original: str
    kind: Kind
    score: float
