"""The views: each takes a request's parameters and returns a record. They block, so they run in threads."""

from collections.abc import Callable
from typing import Any

from silkline.analytics.access_logs.readership import VisitReport, label_session
from silkline.web.history import history_of
from silkline.web.overview import SHORT_TTL_FACTOR, sites_of, status_of, totals_of
from silkline.web.parameters import Parameters
from silkline.web.rule_tester import try_rules
from silkline.web.search_views import HITS_PER_PAGE, record_click, search_pages
from silkline.web.url_report import label_page, url_report
from silkline.web.watched import CrawlContext

Record = dict[str, Any]
View = Callable[[CrawlContext, Parameters], Record]

_MAX_VISIT_ROWS = 10  # in each list of the visits page


def totals(crawl: CrawlContext, parameters: Parameters) -> Record:
    return totals_of(crawl)


def status(crawl: CrawlContext, parameters: Parameters) -> Record:
    return status_of(crawl)


def overview(crawl: CrawlContext, parameters: Parameters) -> Record:
    return status_of(crawl) | {"history": history(crawl, parameters)}


def history(crawl: CrawlContext, parameters: Parameters) -> Record:
    return history_of(crawl, parameters.text("span") or "run")


def sites(crawl: CrawlContext, parameters: Parameters) -> Record:
    offset = parameters.number("offset", range(10**9 + 1), 0)
    return sites_of(crawl, parameters.text("name"), troubled=parameters.flag("troubled", False), offset=offset)


def url(crawl: CrawlContext, parameters: Parameters) -> Record:
    return url_report(crawl, parameters.url("url"))


def rules(crawl: CrawlContext, parameters: Parameters) -> Record:
    return try_rules(crawl, parameters.url("url"), parameters.url_if_given("found_on"), parameters.text("anchor"))


def label(crawl: CrawlContext, parameters: Parameters) -> Record:
    return label_page(crawl, parameters.url("url"), relevant=parameters.flag("relevant"))


def visits(crawl: CrawlContext, parameters: Parameters) -> Record:
    return crawl.cached(
        "visits", lambda: VisitReport(crawl.store).summary(_MAX_VISIT_ROWS), ttl_factor=SHORT_TTL_FACTOR
    )


def session_label(crawl: CrawlContext, parameters: Parameters) -> Record:
    record = label_session(crawl.store, parameters.text("session"), parameters.text("label"))
    crawl.invalidate("visits")
    return record


def search(crawl: CrawlContext, parameters: Parameters) -> Record:
    limit, offset = (
        parameters.number("limit", range(1, 101), HITS_PER_PAGE),
        parameters.number("offset", range(10_001), 0),
    )
    return search_pages(crawl, parameters.query(), limit=limit, offset=offset, recorded=not parameters.cross_origin)


def click(crawl: CrawlContext, parameters: Parameters) -> Record:
    return record_click(
        crawl, parameters.query(), parameters.url("url"), parameters.number("position", range(1, 10_101))
    )
