"""Checks: the visits to a page after the first, and the changes that they find."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from silkline.model.links import Traffic
from silkline.model.pages import Page
from silkline.model.readings import Reading
from silkline.text import hash64

_SOFT_404_DIGEST = 1  # the same for all of them, whatever their words


@dataclass(kw_only=True, slots=True)
class Check:
    """When a page is next visited, and what is needed to tell whether it has changed."""

    link_id: int
    site: str
    traffic: Traffic = Traffic.UPDATE_CHK
    due_at: float | None = None  # None while it is leased, and while the seeds do not lead to it
    visited_at: float = 0.0  # when it last gave an answer
    failures: int = 0  # checks since then
    redirects: int = 0  # those of them that met a temporary redirect
    digest: int | None = None  # of what counts as a change; None for a page that is gone
    etag: str | None = None
    last_modified: str | None = None
    reason_code: str | None = None  # the ReasonCode of the fetch that stored the page
    history: list[float] = field(default_factory=list)  # the numbers behind its change rate

    @property
    def has_page(self) -> bool:
        """Whether the last visit found a page, and not a soft 404 or nothing."""
        return self.digest not in (None, _SOFT_404_DIGEST)


class ChangeKind(StrEnum):
    NEW = "new"
    CHANGED = "changed"
    REMOVED = "removed"


class Change(NamedTuple):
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
