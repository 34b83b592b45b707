"""What a plugin must offer. A plugin is a class; its constructor's parameters are its options."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from silkline.model.pages import Page


@dataclass(frozen=True, kw_only=True, slots=True)
class FoundLink:
    """A link that scope, `deny` and the rules have accepted."""

    url: str
    text: str
    parent_url: str
    depth: int
    redirected: bool  # `parent_url` redirects here, so there is no text


class LinkFilter(Protocol):
    def reject(self, link: FoundLink) -> str | None:
        """Why the link must not be fetched, or None to let it through."""


class PageSink(Protocol):
    """Receives each page just before it is stored. It may also have `open()` and `close()`."""

    def write(self, page: Page) -> None:
        """Take the page. After a crash the same `page.id` can arrive again."""


@dataclass(frozen=True, kw_only=True, slots=True)
class VisitedPage:
    """A page that has just been fetched or checked. Times are in seconds, and rates are per second."""

    url: str
    is_hub: bool  # its checks have lately given new links; only those then count as changes
    importance: float  # 1 for an ordinary page
    change_rate: float  # estimated, and above 0
    usual_rate: float  # the same, for the crawl's pages taken together
    usual_interval: float | None  # what `recrawl.budget` affords an ordinary page; None without a budget


class RevisitPolicy(Protocol):
    def interval(self, page: VisitedPage) -> float:
        """Seconds until the next visit, which are then held within `recrawl.min` and `recrawl.max`.

        Under a budget, give a multiple of `page.usual_interval`: it moves until all visits add up to the budget.
        """


@dataclass(frozen=True, kw_only=True, slots=True)
class PageText:
    url: str
    title: str
    text: str
    language: str | None = None  # a tag such as "zh" or "en-GB"


@dataclass(frozen=True, kw_only=True, slots=True)
class Topic:
    """A page must meet every part that is given. Keywords and examples together make up the subject."""

    keywords: Sequence[str] = ()
    relevant: Sequence[PageText] = ()
    irrelevant: Sequence[PageText] = ()
    languages: Sequence[str] = ()
    places: Sequence[str] = ()  # countries, by name or ISO code, and any other place names


class PageClassifier(Protocol):
    def fit(self, topic: Topic, sample: Sequence[PageText]) -> None:
        """Start afresh. `sample` holds fetched pages that nobody has labelled, and is empty when a crawl begins."""

    def relevance(self, pages: Sequence[PageText]) -> Sequence[float]:
        """From 0 to 1 for each page. From 0.5 up, a page is on topic."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Evidence:
    """What the pages that link to a URL say about it. A parent's value runs from 0 to 1."""

    anchors: tuple[str, ...] = ()
    nearby: str = ""  # the words around the link on its best parent
    nearby_count: int = 0  # the parents that have words around it
    nearby_leaning: float = 0.0  # summed over those; above 0 if the words were then commoner on topic than off it
    parents: int = 0
    latest_parents: tuple[int, ...] = ()  # a hash of each of the last few
    total_value: float = 0.0
    best_value: float = 0.0
    detour: int = 0  # off-topic pages in a row just before this link, by the route that has fewest


@dataclass(frozen=True, kw_only=True, slots=True)
class PendingLink:
    url: str
    depth: int
    evidence: Evidence = Evidence()
    pattern: str = ""  # shared by the URLs of one site that have the same shape
    pattern_fetches: int = 0
    pattern_value: float = 0.0  # the sum over those fetches
    standing: float = 1.0  # by the last `silkline rank`; 1 for an ordinary link


class LinkScorer(Protocol):
    """It may also have `learn(links, values)`, called after fetches, and `explain(link)`, which gives phrases."""

    def score(self, links: Sequence[PendingLink]) -> Sequence[float]:
        """The value that each link is expected to have once fetched, from 0 to 1."""


@dataclass(frozen=True, kw_only=True, slots=True)
class DocumentFile:
    url: str
    content_type: str  # as sniffed: one of the reader's `content_types`
    body: bytes = field(repr=False)
    encoding: str = "utf-8"  # a Python codec; it means something only for the types under text/


class TextBlock(NamedTuple):
    """A heading, a paragraph, a list item with its bullet or number, or a table row with tabs between its cells."""

    text: str
    level: int = 0  # 1 to 6 for a heading


@dataclass(frozen=True, kw_only=True, slots=True)
class DocumentText:
    blocks: Sequence[TextBlock]
    title: str = ""
    published_at: str | None = None  # ISO 8601
    language: str | None = None  # a tag such as "zh" or "en-GB"
    links: Mapping[str, str] = field(default_factory=dict)  # URL, which may be relative, to its text
    details: Mapping[str, Any] = field(default_factory=dict)  # JSON values


class UnreadableDocument(Exception):
    """A reader raises it for a file that is at fault. The message is the reason: "it is encrypted"."""


class DocumentReader(Protocol):
    """It runs in a process of its own, with bounds on time and memory."""

    @property
    def content_types(self) -> Sequence[str]:
        """Such as `("text/csv",)`. A class attribute will do."""

    def read(self, file: DocumentFile) -> DocumentText:
        """URLs that are written out in the text need not be among the links."""
