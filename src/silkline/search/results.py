"""The result types of a search."""

from collections.abc import Iterator
from typing import Any, NamedTuple


class Snippet(NamedTuple):
    """An excerpt of a page, with the positions of the matches."""

    text: str  # plain, on one line
    highlights: list[tuple[int, int]]  # the start and end of each match, in characters; they never overlap

    def pieces(self) -> Iterator[tuple[str, bool]]:
        """Yield the whole text in order, as (piece, is_match) pairs."""
        done = 0
        for start, end in self.highlights:
            yield self.text[done:start], False
            yield self.text[start:end], True
            done = end
        yield self.text[done:], False


class Hit(NamedTuple):
    """One search result."""

    link_id: int
    url: str
    title: str
    snippet: Snippet
    score: float
    parts: dict[str, float]  # the components, which add up to the score
    duplicates: list[str]  # URLs of the matching duplicates collapsed into this hit
    date: str | None  # the publication date
    language: str | None
    labels: list[str]
    content_type: str

    def record(self, *, with_parts: bool = True) -> dict[str, Any]:
        """Return the hit as a dict of JSON values."""
        record = self._asdict() | {"snippet": self.snippet.text, "highlights": self.snippet.highlights}
        return {name: value for name, value in record.items() if name != "link_id" and (with_parts or name != "parts")}


class Results(NamedTuple):
    """One page of search results."""

    total: int  # matching pages, not counting collapsed duplicates
    hits: list[Hit]
    reachable: int  # how many of the total can be reached by paging
