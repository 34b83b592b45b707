"""Turning visits and clicks into each page's demand. Workers take it up as they do a ranking."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from statistics import median

from silkline.stores.audience_table import Audience
from silkline.stores.store import Store

_HEEDED = 90 * 24 * 3600  # back from the latest view
_FEWEST_USUAL = 5  # so that one reader of a quiet site moves little
_ROWS_AT_ONCE = 2000


def count_audiences(store: Store) -> int:
    """Gives how many stored pages were visited or clicked."""
    with store.read() as transaction:
        since = transaction.usage.latest(before=transaction.now) - _HEEDED
        visits = Counter(page for session in transaction.usage.sessions(since) for page in set(session.pages))
        readers, known = visits + Counter(transaction.clicks.by_link()), transaction.audiences.everyone()
    usual = max(median(readers.values() or [0]), _FEWEST_USUAL)
    rows = [Audience(id, visits[id], 1 + readers[id] / usual) for id in sorted({*readers, *known})]
    changed = [row for row in rows if row != known.get(row.link_id)]
    for start in range(0, len(changed), _ROWS_AT_ONCE):
        store.with_retries(partial(_save, store, changed[start : start + _ROWS_AT_ONCE]))
    return len(readers)


def _save(store: Store, rows: Sequence[Audience]) -> None:
    with store.write(exclusive=True) as transaction:
        transaction.audiences.save(rows)
        transaction.ranks.announce(transaction.now)
