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
