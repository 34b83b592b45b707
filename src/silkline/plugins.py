"""What a plugin must offer. A plugin is a class; its constructor's parameters are its options."""

from dataclasses import dataclass
from typing import Protocol

from silkline.pages import Page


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
