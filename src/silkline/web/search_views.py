"""Runs the dashboard's searches, and logs queries and clicks on results."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from silkline.errors import NotStored, StoreError
from silkline.model.urls import Url
from silkline.search.results import Results
from silkline.stores.click_log import ClickLog
from silkline.stores.store import Store
from silkline.web.watched import CrawlContext

logger = logging.getLogger(__name__)

HITS_PER_PAGE = 10

_WRITE_TIMEOUT_SECONDS = 0.5
_writer_slots = threading.Semaphore(4)  # each writer holds one of the store's connections


def search_pages(crawl: CrawlContext, query: str, *, limit: int, offset: int, recorded: bool) -> dict[str, Any]:
    """Return one page of search results. If `recorded`, log the query, but only for the first page."""
    results = Results(0, [], 0)
    if crawl.store and crawl.searcher and query:
        results = crawl.searcher.search(query, limit=limit, offset=offset)
        if recorded and not offset:
            _record(crawl.store, lambda log: log.add_query(query, results.total))
    hits = [{"position": position, **hit.record()} for position, hit in enumerate(results.hits, offset + 1)]
    return {"query": query, "total": results.total, "reachable": results.reachable, "offset": offset, "hits": hits}


def record_click(crawl: CrawlContext, query: str, url: Url, position: int) -> dict[str, Any]:
    """Log a click on a search result, and return the page's stored URL. Raises NotStored for any other URL."""
    if store := crawl.store:
        with store.read() as transaction:
            link, report = transaction.links.by_url([url]).get(url.key), transaction.reports.link(url)
        if link and report and report.labels is not None:
            _record(store, lambda log: log.add_click(query, link.id, position))
            return {"url": link.url.href}
    raise NotStored(f"{url.href} is not a stored page.")


def _record(store: Store, add: Callable[[ClickLog], None]) -> None:
    """Write to the click log in a background thread, so that a locked or read-only store cannot fail a request."""

    def write() -> None:
        try:
            with store.write() as transaction:
                add(transaction.clicks)
        except StoreError as error:
            logger.warning("A query or a click was not recorded. %s", error)
        finally:
            _writer_slots.release()

    if _writer_slots.acquire(timeout=_WRITE_TIMEOUT_SECONDS):
        writer = threading.Thread(target=write, name="search log", daemon=True)
        writer.start()
        writer.join(_WRITE_TIMEOUT_SECONDS)
    else:
        logger.warning("A query or a click was not recorded. The store is busy.")
