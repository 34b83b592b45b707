"""Brings a page's next visit forward when a sitemap or feed gives it a later date."""

from collections.abc import Iterable, Sequence

from silkline.model.links import Edge
from silkline.recording import Batch
from silkline.stores.store import Transaction

_DAY = 86_400
_MIN_BULK_UPDATE_ENTRIES = 10


def apply_listed_dates(min_interval: float, transaction: Transaction, batch: Batch) -> None:
    """Compare each listing's dates with its previous ones. Run this before the listing's edges are replaced."""
    listings = [each for each in batch.results if each.outcome.listing]
    before = transaction.edges.outgoing(each.link.id for each in listings) if listings else {}
    for listing in listings:
        if changed := newly_dated(before[listing.link.id], listing.outcome.edges):
            listing.outcome.dates_made_page_due = bring_visits_forward(transaction, changed, min_interval)


def newly_dated(before: Iterable[Edge], now: Sequence[Edge]) -> list[Edge]:
    """Return the dated entries that are new, or have a later date than last time.

    If most dates move at once, they show only when the listing was generated, and nothing is returned.
    """
    known = {edge.url.key: edge.modified for edge in before if edge.modified}
    dated = [edge for edge in now if edge.modified]
    moved = [edge for edge in dated if (edge.modified or 0) > known.get(edge.url.key, float("inf"))]
    if len(moved) >= _MIN_BULK_UPDATE_ENTRIES and 2 * len(moved) > len(dated):
        return []
    # A date without a time may stand for any moment of its day.
    moved = [edge._replace(modified=at + _DAY) if (at := edge.modified or 0) % _DAY == 0 else edge for edge in moved]
    return moved + [edge for edge in dated if edge.url.key not in known]


def bring_visits_forward(transaction: Transaction, changed: Sequence[Edge], min_interval: float) -> bool:
    """Make the pages that were modified after their last visit due sooner. Return True if there were any."""
    links = transaction.links.by_url(edge.url for edge in changed)
    modified = {links[edge.url.key].id: edge.modified or 0.0 for edge in changed if edge.url.key in links}
    stale = [
        check
        for check in transaction.checks.by_id(modified).values()
        if check.visited_at < modified[check.link_id] and (check.due_at or 0) > check.visited_at + min_interval
    ]
    for check in stale:
        check.due_at = check.visited_at + min_interval
        transaction.sites[check.site].expect_check(check.due_at)
        transaction.sites[check.site].wake(transaction.now)
    transaction.checks.reschedule(stale)
    return bool(stale)
