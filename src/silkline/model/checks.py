"""Checks (revisits of a fetched page) and the changes that they detect."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from silkline.model.links import Traffic
from silkline.model.pages import Page
from silkline.model.readings import Reading
from silkline.text import hash64

_SOFT_404_DIGEST = 1  # shared by all soft 404s, whatever their text


@dataclass(kw_only=True, slots=True)
class Check:
    """A page's revisit state: when it is next due, and what is needed to detect a change."""

    link_id: int
    site: str  # the site key
    traffic: Traffic = Traffic.UPDATE_CHK  # the traffic type of the next check
    due_at: float | None = None  # None while the link is leased, or unreachable from the seeds
    visited_at: float = 0.0  # time of the last conclusive fetch
    failures: int = 0  # inconclusive checks since `visited_at`
    redirects: int = 0  # how many of those got a temporary redirect
    digest: int | None = None  # see `digest_of`; None for a page that is gone
    etag: str | None = None  # this and `last_modified` are the validators for a conditional request
    last_modified: str | None = None
    reason_code: str | None = None  # the ReasonCode of the fetch that stored the page
    history: list[float] = field(default_factory=list)  # the state of the page's change-rate estimate

    @property
    def has_page(self) -> bool:
        """Whether the last visit found a real page: not gone, and not a soft 404."""
        return self.digest not in (None, _SOFT_404_DIGEST)


class ChangeKind(StrEnum):
    """What happened to a page."""

    NEW = "new"
    CHANGED = "changed"
    REMOVED = "removed"


class Change(NamedTuple):
    """One entry in the crawl's log of changes."""

    url: str
    change: ChangeKind
    at: float
    diff: str | None


def digest_of(page: Page, reading: Reading | None) -> int:
    """Hash what counts as a change: the main text and fields of a page, or the set of links of an index page."""
    if "soft_404" in page.labels:
        return _SOFT_404_DIGEST
    if reading and reading.is_index:
        content = repr(sorted(url.key for url in reading.links))
    else:
        content = page.text + repr(sorted(page.fields.items()))
    return hash64(content + "cloaking" * ("cloaking" in page.labels))
