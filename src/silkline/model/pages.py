"""A page, as it is stored and as page sinks receive it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any

ON_TOPIC = 0.5
"""The least relevance of a page that is on topic."""

OFF_TOPIC = "off_topic"

GONE = "gone"
"""The label of a page that its site no longer has."""

KIND_MARKS = frozenset({"rendered", "frames", "reader", "sha256"})
"""The keys of `details` that tell what kind of page it is."""

_NEVER_KEPT = frozenset({"set-cookie", "set-cookie2"})


@dataclass(kw_only=True, slots=True)
class Page:
    id: str
    url: str
    title: str
    text: str
    headings: list[tuple[int, str]]  # level and text
    language: str | None
    published_at: str | None  # ISO 8601, as exact as the page gave it
    fields: dict[str, str | None]
    links: dict[str, str]  # URL to anchor text, in the page's order
    labels: list[str]
    content_type: str
    headers: dict[str, str]
    body: bytes = field(repr=False)  # as the site sent it, after Content-Encoding is undone
    encoding: str
    depth: int
    fetched_at: datetime
    relevance: float | None = None  # to the crawl's topic, from 0 to 1
    emphasis: list[str] = field(default_factory=list)  # what its main text sets in bold or italics
    details: dict[str, Any] = field(default_factory=dict)  # of a document or media file, or how it was assembled

    @property
    def is_assembled(self) -> bool:
        """Whether `body` is what a browser made of the page, or has frames stitched in."""
        return "rendered" in self.details or "frames" in self.details

    @property
    def is_document(self) -> bool:
        return "reader" in self.details

    @property
    def is_media(self) -> bool:
        """Then `body` is empty, and `details` names the file."""
        return "sha256" in self.details

    @property
    def validators(self) -> dict[str, str]:
        """The headers that show whether it has changed. Those of a shell say nothing of what is put into it."""
        is_shell = self.is_assembled or "unrendered_because" in self.details
        return {name: "" if is_shell else self.headers.get(name, "") for name in ("etag", "last-modified")}

    @property
    def html(self) -> str:
        return "" if self.is_document else self.body.decode(self.encoding, "replace").removeprefix("\ufeff")

    @property
    def text_hash(self) -> str:
        return sha256(self.text.encode()).hexdigest()[:32]

    def record(self) -> dict[str, Any]:
        """The page as plain JSON values, without its body."""
        return {
            "id": self.id,
            "url": self.url,
            "title": self.title,
            "text": self.text,
            "text_hash": self.text_hash,
            "headings": [{"level": level, "text": text} for level, text in self.headings],
            "language": self.language,
            "published_at": self.published_at,
            "fields": self.fields,
            "links": list(self.links),
            "anchors": {url: text for url, text in self.links.items() if text},
            "labels": with_topic_label(self.labels, self.relevance),
            "relevance": self.relevance,
            "content_type": self.content_type,
            "details": self.details,
            "headers": self.headers,
            "depth": self.depth,
            "fetched_at": iso_time(self.fetched_at.timestamp()),
        }


def kept_headers(headers: dict[str, list[str]]) -> dict[str, str]:
    return {name: ", ".join(values) for name, values in headers.items() if name not in _NEVER_KEPT}


def is_off_topic(relevance: float | None) -> bool:
    return relevance is not None and relevance < ON_TOPIC


def with_topic_label(labels: Sequence[str], relevance: float | None) -> list[str]:
    """That label is not stored, since it follows from the relevance."""
    return [*labels, OFF_TOPIC] if is_off_topic(relevance) else list(labels)


def harvest_rate(harvested: int, pages: int) -> float | None:
    return round(min(harvested / pages, 1), 3) if pages > 0 else None


def iso_time(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
