"""What the dates in sitemaps and feeds change: which links are too old, and which pages are due."""

from collections.abc import Iterable, Iterator, Sequence

from silkline.model.links import Edge, Link, Retry, State, Verdict
from silkline.rules.expansion import Expansion
from silkline.stores import transitions
from silkline.stores.store import Transaction

_DAY = 86_400
_FEWEST_IN_A_SWEEP = 10


class AgeLimit:
    """Applies `limits.max_age` to some entries. A link goes by the latest date that any listing has given it."""

    def __init__(self, transaction: Transaction, expansion: Expansion, edges: Iterable[Edge]) -> None:
        self._transaction = transaction
        self._expansion = expansion
        dated = sorted((edge for edge in edges if edge.modified), key=lambda edge: edge.modified or 0)
        self._dated = {edge.url.key: edge for edge in dated}

    def release(self) -> list[int]:
        """Before the entries are judged. Gives the keys of the links that are no longer too old."""
        held = [link for link, too_old in self._links() if link.retry is Retry.WHEN_MODIFIED and not too_old]
        self._transaction.links.apply(transitions.update(link, retry=None) for link in held)
        return [link.url.key for link in held]

    def hold_back(self) -> None:
        """After they are judged. An old one is rejected even if a page links to it too."""
        self._transaction.sites.open(edge.url.site for edge in self._dated.values())
        changes = []
        for link, too_old in self._links():
            change = transitions.update(link, modified=link.modified)
            if too_old and link.parent_id and link.state in (State.QUEUED, State.REJECTED):
                change |= transitions.reject_until_modified(link, too_old.reason)
            changes.append(change)
        self._transaction.links.apply(changes)

    def _links(self) -> Iterator[tuple[Link, Verdict | None]]:
        known = self._transaction.links.by_url(edge.url for edge in self._dated.values()) if self._dated else {}
        for key, link in known.items():
            latest = max(self._dated[key].modified or 0, link.modified or 0)
            yield link._replace(modified=latest), self._expansion.age_refusal(Edge(link.url, modified=latest))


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
