"""Duplicates: a text's fingerprint, and its entry in the index."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from numpy.typing import NDArray

FINGERPRINT_VERSION = 1
"""Raise it with any change to how a fingerprint is made. Stored pages are then read again."""


class Kind(StrEnum):
    """The kinds of duplicate, closest first. Each is found by the stage of its name."""

    EXACT = "exact"
    NEAR = "near"
    PARTIAL = "partial"


@dataclass(kw_only=True, slots=True, eq=False)
class Fingerprint:
    """A text without its headline. Places in it are counted in words."""

    words: NDArray[Any]  # a 16-bit hash of each
    sentence_ends: NDArray[Any]
    paragraph_ends: NDArray[Any]  # a heading is a paragraph too
    subject: list[int]  # the words of the headline
    links: list[int]  # hashes; only of a page that says too little to be told by its words
    featured: list[int]  # the ids of the pages that its headings link to
    fields: int | None  # a hash of their values
    is_index: bool
    canonical: int | None  # the id of the page that it calls its original
    is_off_topic: bool = False
    plain: bytes = field(default=b"", repr=False)  # what the words were hashed from; not stored
    names: list[bytes] = field(default_factory=list, repr=False)  # the words of its headline and fields; likewise

    # What the stages add.
    digest: int | None = None
    bands: list[int] = field(default_factory=list)
    layers: NDArray[Any] | None = None  # each paragraph's depth in the tree
    headings: list[tuple[int, str]] = field(default_factory=list)  # the number of the paragraph, and its text


class Holder(NamedTuple):
    """A text that the index lists under a key."""

    id: int
    size: int  # in words


@dataclass(kw_only=True, slots=True)
class Entry:
    id: int
    name: str  # a page's URL
    site: str
    arrival: int  # earlier texts have lower numbers
    fingerprint: bytes
    size: int = 0
    keys: list[int] = field(default_factory=list)  # under which the index lists it
    original: int | None = None
    kind: Kind | None = None
    score: float | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Duplicate:
    """That the text `id` repeats the text `original`."""

    id: str
    original: str
    kind: Kind
    score: float
