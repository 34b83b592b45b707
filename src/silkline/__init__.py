"""A focused-crawler framework on Scrapy.

The names exported here are what plugins need. The other modules are internal and may change.
"""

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

__version__ = "0.1.0"
__all__ = [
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
    "TextBlock",
    "Topic",
    "UnreadableDocument",
    "VisitedPage",
]
