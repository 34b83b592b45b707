"""A focused-crawler framework on Scrapy.

`Crawl` runs and reads a crawl. The remaining names here are its errors, and what plugins need.
The other modules are internal and may change.
"""

from typing import TYPE_CHECKING

from silkline.errors import SilklineError, UsageError
from silkline.model.pages import Page
from silkline.plugins import (
    DocumentFile,
    DocumentReader,
    DocumentText,
    Evidence,
    FoundLink,
    LinkFilter,
    LinkScorer,
    PageClassifier,
    PageSink,
    PageText,
    PendingLink,
    RevisitPolicy,
    TextBlock,
    Topic,
    UnreadableDocument,
    VisitedPage,
)

if TYPE_CHECKING:
    from silkline.library.crawl_api import Crawl

__version__ = "0.1.0"
__all__ = [
    "Crawl",
    "DocumentFile",
    "DocumentReader",
    "DocumentText",
    "Evidence",
    "FoundLink",
    "LinkFilter",
    "LinkScorer",
    "Page",
    "PageClassifier",
    "PageSink",
    "PageText",
    "PendingLink",
    "RevisitPolicy",
    "SilklineError",
    "TextBlock",
    "Topic",
    "UnreadableDocument",
    "UsageError",
    "VisitedPage",
]

if not TYPE_CHECKING:  # a type checker would take every misspelt name for valid

    def __getattr__(name: str) -> object:
        """Import `Crawl` at first use, since it loads the stores."""
        if name != "Crawl":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from silkline.library.crawl_api import Crawl

        return Crawl

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
