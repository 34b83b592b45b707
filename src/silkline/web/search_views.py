"""Searching, and recording the queries and the clicks on their results."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from silkline.errors import NotStored, StoreError
from silkline.model.urls import Url
from silkline.search.results import Results
from silkline.stores.click_log import ClickLog
from silkline.stores.store import Store
from silkline.web.watched import Crawl

logger = logging.getLogger(__name__)

HITS_A_PAGE = 10

_PATIENCE = 0.5
_places_in_line = threading.Semaphore(4)  # each takes one of the store's connections


def search_pages(crawl: Crawl, query: str, *, limit: int, offset: int, recorded: bool) -> dict[str, Any]:
    """Paging on is no new query."""
    results = Results(0, [], 0)
    if crawl.store and crawl.searcher and query:
        results = crawl.searcher.search(query, limit=limit, offset=offset)
        if recorded and not offset:
            _record(crawl.store, lambda log: log.add_query(query, results.total))
    hits = [{"position": position, **hit.record()} for position, hit in enumerate(results.hits, offset + 1)]
    return {"query": query, "total": results.total, "reachable": results.reachable, "offset": offset, "hits": hits}


def record_click(crawl: Crawl, query: str, url: Url, position: int) -> dict[str, Any]:
    """Gives the page's URL as the store has it."""
    if store := crawl.store:
        with store.read() as transaction:
            link, report = transaction.links.by_url([url]).get(url.key), transaction.reports.link(url)
        if link and report and report.labels is not None:
            _record(store, lambda log: log.add_click(query, link.id, position))
            return {"url": link.url.href}
    raise NotStored(f"{url.href} is not a stored page.")


def _record(store: Store, add: Callable[[ClickLog], None]) -> None:
    """Nobody is kept waiting, or turned away, because the store is locked or may only be read."""

    def write() -> None:
        try:
            with store.write() as transaction:
                add(transaction.clicks)
        except StoreError as error:
            logger.warning("A query or a click was not recorded. %s", error)
        finally:
            _places_in_line.release()

    if _places_in_line.acquire(timeout=_PATIENCE):
        writer = threading.Thread(target=write, name="search log", daemon=True)
        writer.start()
        writer.join(_PATIENCE)
    else:
        logger.warning("A query or a click was not recorded. The store is busy.")
