"""The plugin protocols and the values passed to them.

A plugin is a class, and its constructor's parameters are its options.
"""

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
    """Rejects links before they enter the frontier."""

    def reject(self, link: FoundLink) -> str | None:
        """Return the reason why the link must not be fetched, or None to accept it."""


class PageSink(Protocol):
    """Receives each page just before it is stored. A sink may also define `open()` and `close()`."""

    def write(self, page: Page) -> None:
        """Handle one page. After a crash, the same `page.id` can arrive again."""


@dataclass(frozen=True, kw_only=True, slots=True)
class VisitedPage:
    """A page that has just been fetched or checked. Times are in seconds, and rates are per second."""

    url: str
    is_hub: bool  # recent checks found new links; for a hub, only new links count as changes
    importance: float  # 1 for an ordinary page
    change_rate: float  # estimated, and above 0
    usual_rate: float  # the same, for the crawl's pages taken together
    usual_interval: float | None  # an ordinary page's interval under `recrawl.budget`; None without a budget


class RevisitPolicy(Protocol):
    """Decides when each page is visited again."""

    def interval(self, page: VisitedPage) -> float:
        """Return the seconds until the next visit, which are then clamped to `recrawl.min` and `recrawl.max`.

        Under a budget, return a multiple of `page.usual_interval`, which is adjusted until all visits fit the budget.
        """


@dataclass(frozen=True, kw_only=True, slots=True)
class PageText:
    """The text of a page or a topic example, as a page classifier receives it."""

    url: str
    title: str
    text: str
    language: str | None = None  # a tag such as "zh" or "en-GB"


@dataclass(frozen=True, kw_only=True, slots=True)
class Topic:
    """The crawl's topic. A page must satisfy every part that is set; keywords and examples count as one part."""

    keywords: Sequence[str] = ()
    relevant: Sequence[PageText] = ()
    irrelevant: Sequence[PageText] = ()
    languages: Sequence[str] = ()
    places: Sequence[str] = ()  # countries, by name or ISO code, and any other place names


class PageClassifier(Protocol):
    """Scores pages for relevance to the topic."""

    def fit(self, topic: Topic, sample: Sequence[PageText]) -> None:
        """Train from scratch. `sample` holds unlabelled fetched pages, and is empty when a crawl begins."""

    def relevance(self, pages: Sequence[PageText]) -> Sequence[float]:
        """Return a score from 0 to 1 for each page. A page is on topic at 0.5 or above."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Evidence:
    """What the pages that link to a URL, its parents, indicate about it. A parent's value is from 0 to 1."""

    anchors: tuple[str, ...] = ()
    nearby: str = ""  # the words around the link on its best parent
    nearby_count: int = 0  # how many parents have words around the link
    nearby_leaning: float = 0.0  # summed over those parents; positive if the words were more common on topic
    parents: int = 0
    latest_parents: tuple[int, ...] = ()  # hashes of the most recent parents
    total_value: float = 0.0
    best_value: float = 0.0
    detour: int = 0  # consecutive off-topic pages before this link, on the path with the fewest


@dataclass(frozen=True, kw_only=True, slots=True)
class PendingLink:
    """A link that has not been fetched yet, as a link scorer receives it."""

    url: str
    depth: int
    evidence: Evidence = Evidence()
    pattern: str = ""  # shared by the URLs of one site that have the same shape
    pattern_fetches: int = 0
    pattern_value: float = 0.0  # the total value of those fetches
    standing: float = 1.0  # from the last `silkline rank`; 1 for an ordinary link


class LinkScorer(Protocol):
    """Predicts the value of links, to order the frontier.

    A scorer may also define `learn(links, values)`, which is called after fetches,
    and `explain(link)`, which returns phrases that explain a score.
    """

    def score(self, links: Sequence[PendingLink]) -> Sequence[float]:
        """Return the expected value of each link once fetched, from 0 to 1."""


@dataclass(frozen=True, kw_only=True, slots=True)
class DocumentFile:
    """A fetched file, as a document reader receives it."""

    url: str
    content_type: str  # as sniffed: one of the reader's `content_types`
    body: bytes = field(repr=False)
    encoding: str = "utf-8"  # a Python codec; meaningful only for text/* types


class TextBlock(NamedTuple):
    """A heading, a paragraph, a list item with its bullet or number, or a table row with tabs between its cells."""

    text: str
    level: int = 0  # 1 to 6 for a heading


@dataclass(frozen=True, kw_only=True, slots=True)
class DocumentText:
    """The text and metadata that a document reader extracts from a file."""

    blocks: Sequence[TextBlock]
    title: str = ""
    published_at: str | None = None  # ISO 8601
    language: str | None = None  # a tag such as "zh" or "en-GB"
    links: Mapping[str, str] = field(default_factory=dict)  # anchor text by URL; a URL may be relative
    details: Mapping[str, Any] = field(default_factory=dict)  # JSON values


class UnreadableDocument(Exception):
    """Raised by a reader for a file that cannot be read. The message is the reason, such as "it is encrypted"."""


class DocumentReader(Protocol):
    """Extracts text from non-HTML files. A reader runs in a separate process, with time and memory limits."""

    @property
    def content_types(self) -> Sequence[str]:
        """The types that this reader handles, such as `("text/csv",)`. A class attribute also works."""

    def read(self, file: DocumentFile) -> DocumentText:
        """Extract the file's text. URLs that appear in the text need not be repeated in `links`."""
