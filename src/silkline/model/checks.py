"""Checks: the visits to a page after the first, and the changes that they find."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from silkline.model.links import Traffic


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


class ChangeKind(StrEnum):
    NEW = "new"
    CHANGED = "changed"
    REMOVED = "removed"


class Change(NamedTuple):
    url: str
    change: ChangeKind
    at: float
    diff: str | None
