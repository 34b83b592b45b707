"""The named changes of a link's state. Each function returns a `LinkChange`, which `LinkTable.apply` writes.

    REJECTED ── accept, rejudge ──▶ QUEUED ─────── lease ──────▶ FETCHING ── finish ──▶ STORED, REDIRECTED,
             ◀── reject, hold ─────        ◀── put_back, retry ─          ── fail ────▶ SKIPPED or FAILED

`requeue` leads back to QUEUED from any state. A check of a fetched link goes straight to `finish`, with no `lease`.
`LinkTable` has the few transitions that apply to many links in one statement.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypedDict, Unpack

from silkline.model.links import Link, LinkCandidate, ReasonCode, Retry, State


class LinkChange(NamedTuple):
    """New column values for a link. `link` must be the row as the current transaction read it."""

    link: Link
    columns: dict[str, Any]

    def __or__(self, later: "LinkChange") -> "LinkChange":
        """Combine two changes of one link into one update."""
        return LinkChange(self.link, self.columns | later.columns)


class LinkAttributes(TypedDict, total=False):
    """The columns that can be set without changing a link's state or reason."""

    priority: int
    value: float
    is_index: bool
    fruitful: bool
    fresh: bool
    evidence: bytes | None
    cash: float | None
    modified: float | None
    retry: Retry | None
    lost: int
    http_status: int | None
    fetched_at: float


def accept(link: Link, reason: str) -> LinkChange:
    """Queue a link whose rejection no longer applies."""
    return LinkChange(link, {**state_columns(State.QUEUED, reason), "due_at": None})


def reject(link: Link, reason: str, code: ReasonCode | None = None) -> LinkChange:
    """Take a link out of the queue."""
    return LinkChange(link, {**state_columns(State.REJECTED, reason, code), "due_at": None})


def reject_until_modified(link: Link, reason: str) -> LinkChange:
    """Reject a link that is too old, until a sitemap or feed gives it a later date."""
    return reject(link, reason) | LinkChange(link, {"retry": Retry.WHEN_MODIFIED, "trap": None})


def hold(link: Link, reason: str, trap_id: int) -> LinkChange:
    """Reject a link for as long as its URL pattern counts as a trap."""
    return LinkChange(link, {**state_columns(State.REJECTED, reason), "trap": trap_id})


def rejudge(link: Link, candidate: LinkCandidate) -> LinkChange:
    """Give a rejected link the verdict and route of a new candidate. The URL is then requested as that spells it."""
    judged = {
        **state_columns(candidate.state, candidate.verdict.reason),
        "url": candidate.url.href,
        "due_at": None,
        "retry": None,
    }
    return LinkChange(link, judged | route_columns(candidate))


def reroute(link: Link, candidate: LinkCandidate) -> LinkChange:
    """Record a shorter route to an accepted link. Its state stays."""
    return LinkChange(link, route_columns(candidate))


def lease(link: Link, *, is_handoff: bool) -> LinkChange:
    """Mark a queued link as being fetched."""
    return LinkChange(link, {"state": State.FETCHING, "handoffs": link.handoffs + is_handoff})


def put_back(link: Link) -> LinkChange:
    """Return a leased link to its queue, as if it had not been leased."""
    return LinkChange(link, {"state": State.QUEUED})


def retry(link: Link, reason: str, due_at: float) -> LinkChange:
    """Queue a link again after a transient failure, to be fetched from `due_at`."""
    retrying = {"retry": Retry.SOON, "due_at": due_at, "attempts": link.attempts + 1, "lost": 0}
    return LinkChange(link, state_columns(State.QUEUED, reason) | retrying)


def finish(
    link: Link,
    state: State,
    reason: str,
    code: ReasonCode | None = None,
    *,
    retry: Retry | None = None,
    due_at: float | None = None,
    attempts: int = 0,
) -> LinkChange:
    """Record the final outcome of a fetch. With `due_at`, the link is queued again at that time."""
    ended = {"retry": retry, "due_at": due_at, "attempts": attempts, "lost": 0}
    return LinkChange(link, state_columns(state, reason, code) | ended)


def fail(link: Link, reason: str) -> LinkChange:
    """Give up on a link that keeps crashing its worker, until the crawl file is edited."""
    return LinkChange(link, {**state_columns(State.FAILED, reason), "retry": Retry.ON_EDIT})


def requeue(link: Link, *, reset_attempts: bool = False) -> LinkChange:
    """Queue a link to be fetched now. It keeps its reason."""
    attempts = {"attempts": 0} if reset_attempts else {}
    return LinkChange(link, {"state": State.QUEUED, "due_at": None, "retry": None, **attempts})


def requeue_redirected(link: Link, via: Sequence[int], url: str) -> LinkChange:
    """Queue a link that redirected before, because the redirects in `via` have led back to it as `url`."""
    return requeue(link) | LinkChange(link, {"via": _via_column(via), "url": url})


def note_failed_check(link: Link, reason: str) -> LinkChange:
    """Record why a check failed. The link's state and its page stay."""
    return LinkChange(link, {"reason": reason, "reason_code": None, "lost": 0})


def update(link: Link, **attributes: Unpack[LinkAttributes]) -> LinkChange:
    """Set attributes of a link. Its state and reason stay."""
    return LinkChange(link, dict(attributes))


def state_columns(state: State, reason: str, code: ReasonCode | None = None) -> dict[str, Any]:
    """Return the columns of a state. They are written together, so that a code never outlives its reason."""
    return {"state": state, "reason": reason, "reason_code": code}


def route_columns(candidate: LinkCandidate) -> dict[str, Any]:
    """Return the columns that record how a link was reached."""
    return {
        "depth": candidate.depth,
        "priority": candidate.priority,
        "kind": candidate.verdict.kind,
        "rules": " ".join(candidate.verdict.rules) or None,
        "via": _via_column(candidate.via),
        "parent_id": candidate.parent_id,
        "trap": candidate.verdict.trap,
    }


def _via_column(keys: Sequence[int]) -> str | None:
    return " ".join(map(str, keys)) or None
