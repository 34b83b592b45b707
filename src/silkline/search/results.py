"""What a search gives."""

from collections.abc import Iterator
from typing import Any, NamedTuple


class Snippet(NamedTuple):
    text: str  # plain, on one line
    highlights: list[tuple[int, int]]  # the start and end of each match, in characters; they never overlap

    def pieces(self) -> Iterator[tuple[str, bool]]:
        """The whole text in order, and whether each piece is a match."""
        done = 0
        for start, end in self.highlights:
            yield self.text[done:start], False
            yield self.text[start:end], True
            done = end
        yield self.text[done:], False


class Hit(NamedTuple):
    link_id: int
    url: str
    title: str
    snippet: Snippet
    score: float
    parts: dict[str, float]  # they add up to the score
    duplicates: list[str]  # the URLs of the matching pages that are folded into this one
    date: str | None  # the day on which it was published
    language: str | None
    labels: list[str]
    content_type: str

    def record(self) -> dict[str, Any]:
        """As plain JSON values."""
        record = self._asdict() | {"snippet": self.snippet.text, "highlights": self.snippet.highlights}
        del record["link_id"]
        return record


class Results(NamedTuple):
    total: int  # of matching pages, less the folded ones
    hits: list[Hit]
    reachable: int  # how many of them paging can reach
