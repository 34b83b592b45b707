"""Computes each page's demand from visits and search clicks. Workers apply the result as they do a new ranking."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from statistics import median

from silkline.stores.audience_table import AudienceRow
from silkline.stores.store import Store

_WINDOW_SECONDS = 90 * 24 * 3600  # counted back from the latest view
_MIN_TYPICAL_READERS = 5  # limits the effect of a single reader on a quiet site
_ROWS_PER_BATCH = 2000


def update_demand(store: Store) -> int:
    """Recompute and store every page's demand; return the number of stored pages with a visit or a click."""
    with store.read() as transaction:
        since = transaction.usage.latest(before=transaction.now) - _WINDOW_SECONDS
        visits = Counter(page for session in transaction.usage.sessions(since) for page in set(session.pages))
        readers, known = visits + Counter(transaction.clicks.counts_by_link()), transaction.audiences.all()
    typical = max(median(readers.values() or [0]), _MIN_TYPICAL_READERS)
    rows = [AudienceRow(id, visits[id], 1 + readers[id] / typical) for id in sorted({*readers, *known})]
    changed = [row for row in rows if row != known.get(row.link_id)]
    for start in range(0, len(changed), _ROWS_PER_BATCH):
        store.with_retries(partial(_save, store, changed[start : start + _ROWS_PER_BATCH]))
    return len(readers)


def _save(store: Store, rows: Sequence[AudienceRow]) -> None:
    with store.write(exclusive=True) as transaction:
        transaction.audiences.save(rows)
        transaction.ranks.publish(transaction.now)
