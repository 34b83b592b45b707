"""What the dates in sitemaps and feeds change: which links are too old, and which pages are due."""

from collections.abc import Iterable, Sequence

from silkline.links import Edge, Retry, State
from silkline.stores.store import Transaction

_DAY = 86_400
_FEWEST_IN_A_SWEEP = 10


def hold_back(transaction: Transaction, too_old: dict[Edge, str]) -> None:
    """Reject these links, for these reasons, even if a page links to them too."""
    transaction.sites.open(edge.url.site for edge in too_old)
    links = transaction.links.by_url(edge.url for edge in too_old)
    transaction.links.change(
        (link, {"state": State.REJECTED, "reason": reason, "retry": Retry.WHEN_MODIFIED, "due_at": None, "trap": None})
        for edge, reason in too_old.items()
        if (link := links[edge.url.key]).state in (State.QUEUED, State.REJECTED) and link.parent_id
    )


def release(transaction: Transaction, recent: Sequence[Edge]) -> list[int]:
    """Gives the keys of those that were held back. They are still to be judged."""
    links = transaction.links.by_url(edge.url for edge in recent).values()
    held = [link for link in links if link.retry is Retry.WHEN_MODIFIED]
    transaction.links.change((link, {"retry": None}) for link in held)
    return [link.url.key for link in held]


def newly_dated(before: Iterable[Edge], now: Sequence[Edge]) -> list[Edge]:
    """The entries with a later date than last time. When most move at once, the dates only tell when it was made."""
    known = {edge.url.key: edge.modified for edge in before if edge.modified}
    dated = [edge for edge in now if edge.modified]
    moved = [edge for edge in dated if (edge.modified or 0) > known.get(edge.url.key, float("inf"))]
    if len(moved) >= _FEWEST_IN_A_SWEEP and 2 * len(moved) > len(dated):
        return []
    # A date without a time may stand for any moment of its day.
    moved = [edge._replace(modified=at + _DAY) if (at := edge.modified or 0) % _DAY == 0 else edge for edge in moved]
    return moved + [edge for edge in dated if edge.url.key not in known]


def bring_visits_forward(transaction: Transaction, changed: Sequence[Edge], shortest: float) -> bool:
    """For the pages that were modified after their last visit. Gives whether there were any."""
    links = transaction.links.by_url(edge.url for edge in changed)
    modified = {links[edge.url.key].id: edge.modified or 0.0 for edge in changed}
    stale = [
        check
        for check in transaction.checks.by_id(modified).values()
        if check.visited_at < modified[check.link_id] and (check.due_at or 0) > check.visited_at + shortest
    ]
    for check in stale:
        check.due_at = check.visited_at + shortest
        transaction.sites[check.site].expect_check(check.due_at)
        transaction.sites[check.site].wake(transaction.now)
    transaction.checks.save(stale)
    return bool(stale)
