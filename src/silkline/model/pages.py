"""A page, as it is stored and as page sinks receive it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any

ON_TOPIC = 0.5
"""The minimum relevance of an on-topic page."""

OFF_TOPIC = "off_topic"

GONE = "gone"
"""The label of a page that its site no longer has."""

PAGE_KIND_KEYS = frozenset({"rendered", "frames", "reader", "sha256"})
"""The keys of `details` that identify the kind of page: rendered, framed, document or media."""

_COOKIE_HEADERS = frozenset({"set-cookie", "set-cookie2"})


@dataclass(kw_only=True, slots=True)
class Page:
    """The stored content of a link: an HTML page, a document or a media file."""

    id: str  # the URL's key, in hexadecimal
    url: str
    title: str
    text: str  # the main text, one block per line
    headings: list[tuple[int, str]]  # level and text
    language: str | None
    published_at: str | None  # ISO 8601, at the precision that the page gives
    fields: dict[str, Any]  # JSON values, from the crawl file's selectors or a project's pipelines
    links: dict[str, str]  # URL to anchor text, in the page's order
    labels: list[str]  # quality labels
    content_type: str
    headers: dict[str, str]  # the response's headers, with lower-case names and without cookies
    body: bytes = field(repr=False)  # as the site sent it, after Content-Encoding is undone
    encoding: str  # the Python codec of `body`
    depth: int  # links followed from a seed
    fetched_at: datetime  # in UTC
    relevance: float | None = None  # to the crawl's topic, from 0 to 1
    emphasis: list[str] = field(default_factory=list)  # bold and italic phrases in the main text
    # metadata of a document or media file, or of rendering and frames
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def is_assembled(self) -> bool:
        """Whether `body` was rendered by a browser or has frames stitched in."""
        return "rendered" in self.details or "frames" in self.details

    @property
    def is_document(self) -> bool:
        """Whether a document reader produced the text, as for a PDF."""
        return "reader" in self.details

    @property
    def is_media(self) -> bool:
        """Whether this is an image, audio or video. If so, `body` is empty and `details` names the file."""
        return "sha256" in self.details

    @property
    def validators(self) -> dict[str, str]:
        """The ETag and Last-Modified headers, for conditional requests.

        Both are blank for a shell, whose headers do not cover the content that its scripts or frames load.
        """
        is_shell = self.is_assembled or "unrendered_because" in self.details
        return {name: "" if is_shell else self.headers.get(name, "") for name in ("etag", "last-modified")}

    @property
    def html(self) -> str:
        """The decoded source. Empty for a document or a media file."""
        return "" if self.is_document else self.body.decode(self.encoding, "replace").removeprefix("\ufeff")

    @property
    def text_hash(self) -> str:
        """The first 128 bits of the text's SHA-256, in hexadecimal."""
        return sha256(self.text.encode()).hexdigest()[:32]

    def record(self) -> dict[str, Any]:
        """Return the page as plain JSON values, without its body."""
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
    """Return the headers to store: cookies are dropped, and repeated values are joined."""
    return {name: ", ".join(values) for name, values in headers.items() if name not in _COOKIE_HEADERS}


def is_off_topic(relevance: float | None) -> bool:
    return relevance is not None and relevance < ON_TOPIC


def with_topic_label(labels: Sequence[str], relevance: float | None) -> list[str]:
    """Return `labels`, plus `off_topic` if it applies. That label is derived from the relevance, not stored."""
    return [*labels, OFF_TOPIC] if is_off_topic(relevance) else list(labels)


def harvest_rate(harvested: int, pages: int) -> float | None:
    """Return the share of `pages` that were harvested, or None if there are no pages."""
    return round(min(harvested / pages, 1), 3) if pages > 0 else None


def iso_time(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
