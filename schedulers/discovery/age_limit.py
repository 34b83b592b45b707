"""Rejects the links that sitemaps and feeds date before `limits.max_age`."""

from collections.abc import Iterable, Iterator

from silkline.model.links import Edge, Link, Retry, State, Verdict
from silkline.rules.expansion import Expansion
from silkline.stores import transitions
from silkline.stores.store import Transaction


class AgeLimit:
    """Applies `limits.max_age` to some edges. A link's date is the latest that any sitemap or feed has listed."""

    def __init__(self, transaction: Transaction, expansion: Expansion, edges: Iterable[Edge]) -> None:
        self._transaction = transaction
        self._expansion = expansion
        dated = sorted((edge for edge in edges if edge.modified), key=lambda edge: edge.modified or 0)
        self._dated = {edge.url.key: edge for edge in dated}

    def release(self) -> list[int]:
        """Release the rejected links whose date has become recent enough, and return their keys.

        Call this before the edges are judged.
        """
        held = [link for link, too_old in self._links() if link.retry is Retry.WHEN_MODIFIED and not too_old]
        self._transaction.links.apply(transitions.update(link, retry=None) for link in held)
        return [link.url.key for link in held]

    def hold_back(self) -> None:
        """Store the dates, and reject links that are too old, even if a page links to them too.

        Call this after the edges are judged.
        """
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
