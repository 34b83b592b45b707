"""From a request's parameters to the record that answers it. Each of these blocks."""

from collections.abc import Callable
from typing import Any

from silkline.web.history import history_of
from silkline.web.overview import sites_of, status_of, totals_of
from silkline.web.parameters import Parameters
from silkline.web.rule_tester import try_rules
from silkline.web.search_views import HITS_A_PAGE, record_click, search_pages
from silkline.web.url_report import label_page, url_report
from silkline.web.visit_views import give_label, visits_of
from silkline.web.watched import Crawl

Record = dict[str, Any]
View = Callable[[Crawl, Parameters], Record]


def totals(crawl: Crawl, given: Parameters) -> Record:
    return totals_of(crawl)


def status(crawl: Crawl, given: Parameters) -> Record:
    return status_of(crawl)


def overview(crawl: Crawl, given: Parameters) -> Record:
    return status_of(crawl) | {"history": history(crawl, given)}


def history(crawl: Crawl, given: Parameters) -> Record:
    return history_of(crawl, given.text("span") or "run")


def sites(crawl: Crawl, given: Parameters) -> Record:
    offset = given.number("offset", range(10**9 + 1), 0)
    return sites_of(crawl, given.text("name"), troubled=given.flag("troubled", False), offset=offset)


def url(crawl: Crawl, given: Parameters) -> Record:
    return url_report(crawl, given.url("url"))


def rules(crawl: Crawl, given: Parameters) -> Record:
    return try_rules(crawl, given.url("url"), given.url_if_given("found_on"), given.text("anchor"))


def label(crawl: Crawl, given: Parameters) -> Record:
    return label_page(crawl, given.url("url"), relevant=given.flag("relevant"))


def visits(crawl: Crawl, given: Parameters) -> Record:
    return visits_of(crawl)


def session_label(crawl: Crawl, given: Parameters) -> Record:
    return give_label(crawl, given.text("session"), given.text("label"))


def search(crawl: Crawl, given: Parameters) -> Record:
    limit, offset = given.number("limit", range(1, 101), HITS_A_PAGE), given.number("offset", range(10_001), 0)
    return search_pages(crawl, given.query(), limit=limit, offset=offset, recorded=not given.from_elsewhere)


def click(crawl: Crawl, given: Parameters) -> Record:
    return record_click(crawl, given.query(), given.url("url"), given.number("position", range(1, 10_101)))
