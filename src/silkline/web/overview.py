"""The crawl's current status. Cheap sums over sites are refreshed often, and figures that need a scan seldom."""

from typing import Any

from silkline.model.links import State, Traffic
from silkline.model.pages import iso_time, with_topic_label
from silkline.model.urls import site_key, site_name
from silkline.reports.site_status import site_record, trap_record, worker_records
from silkline.stores.report_queries import PageSummary
from silkline.stores.store import Store, Transaction
from silkline.web.watched import CrawlContext

SITES_PER_PAGE = 50
SHORT_TTL_FACTOR, LONG_TTL_FACTOR = 20, 100  # a result is cached for this many times its cost

_MAX_SITES, _MAX_LATEST_PAGES, _MAX_TRAPS, _MAX_REASONS = 12, 8, 30, 6
_UNFETCHED = (State.FAILED, State.SKIPPED, State.REJECTED)


def totals_of(crawl: CrawlContext) -> dict[str, Any]:
    """Return the figures that are cheap to read: counts, workers, the largest sites and the latest pages."""
    about = {"name": crawl.file.name, "has_topic": bool(crawl.file.options.topic), "has_run": bool(crawl.store)}
    if store := crawl.store:
        return about | crawl.cached("totals", lambda: _totals(store), ttl_factor=SHORT_TTL_FACTOR)
    return about | {
        "running": False,
        "states": dict.fromkeys(State, 0),
        "traffic": dict.fromkeys(Traffic, 0),
        "harvest_rate": None,
        "recent_harvest_rate": None,
        "site_counts": {"in_use": 0, "with_problem": 0, "paused": 0},
        "unsent": 0,
        "refused": 0,
        "cursor": 0,
        "workers": [],
        "sites": [],
        "latest_pages": [],
    }


def status_of(crawl: CrawlContext) -> dict[str, Any]:
    """Return the totals, plus the figures that need a scan: label counts, traps and the commonest reasons."""
    totals = totals_of(crawl)
    if not (store := crawl.store):
        return totals | {"labelled": {}, "traps": [], "reasons": {state: [] for state in _UNFETCHED}}
    version = totals["states"], totals["traffic"], totals["cursor"]
    return totals | crawl.cached(
        "findings", lambda: _scanned_figures(store), ttl_factor=LONG_TTL_FACTOR, version=version
    )


def sites_of(crawl: CrawlContext, name: str, *, troubled: bool, offset: int) -> dict[str, Any]:
    """Return one page of the sites whose name contains `name`; if `troubled`, only those with a problem."""
    if not crawl.store:
        return {"sites": [], "more": False}
    with crawl.store.read() as transaction:
        part = site_key(name.lower().strip("."))
        keys = transaction.reports.largest_sites(SITES_PER_PAGE + 1, offset, containing=part, only_problems=troubled)
        return {"sites": _sites(transaction, keys[:SITES_PER_PAGE]), "more": len(keys) > SITES_PER_PAGE}


def _totals(store: Store) -> dict[str, Any]:
    with store.read() as transaction:
        reports, workers = transaction.reports, worker_records(transaction)
        sums = reports.crawl_totals()
        return {
            "running": bool(workers),
            "states": sums.states,
            "traffic": sums.traffic,
            "harvest_rate": sums.harvest_rate,
            "recent_harvest_rate": transaction.crawl.run().harvest_rate,
            "site_counts": reports.site_counts()._asdict(),
            "unsent": transaction.outbox.count_unsent() if store.search else 0,
            "refused": transaction.outbox.count_refused() if store.search else 0,
            "cursor": transaction.pages.last_cursor(),
            "workers": workers,
            "sites": _sites(transaction, reports.largest_sites(_MAX_SITES)),
            "latest_pages": list(map(_page, reports.latest_pages(_MAX_LATEST_PAGES))),
        }


def _scanned_figures(store: Store) -> dict[str, Any]:
    with store.read() as transaction:
        reports, counts = transaction.reports, transaction.reports.totals()
        return {
            "labelled": reports.label_counts(),
            "traps": [
                {"site": site_name(trap.key.site), **trap_record(trap, held)}
                for trap, held in transaction.pattern_stats.traps()[:_MAX_TRAPS]
            ],
            "reasons": {
                state: [
                    {"reason": reason, "links": count, "example": url}
                    for reason, count, url in (reports.commonest_reasons(state, _MAX_REASONS) if counts[state] else [])
                ]
                for state in _UNFETCHED
            },
        }


def _sites(transaction: Transaction, keys: list[str]) -> list[dict[str, Any]]:
    running = bool(worker_records(transaction))  # a crawl that was killed leaves its leases behind
    return [
        site_record(transaction, site)
        | {"delay": site.delay, "latency": site.pace.recent_latency, "under_way": site.busy if running else 0}
        for site in map(transaction.sites.peek, keys)
    ]


def _page(page: PageSummary) -> dict[str, Any]:
    labels = [*with_topic_label(page.labels, page.relevance), *["duplicate"] * bool(page.duplicate_kind)]
    return {"url": page.url, "title": page.title, "changed_at": iso_time(page.changed_at), "labels": labels}
