"""Adapts a Scrapy project's settings, requests and responses for the durable scheduler."""

import logging

from scrapy import Request
from scrapy.crawler import Crawler

from silkline.errors import describe
from silkline.fetching.request_meta import LEASE, ROBOTS_CHECKED, redirect_target
from silkline.model import statuses
from silkline.model.fetches import Lease, NoPage, Outcome
from silkline.model.links import Retry, State
from silkline.rules.crawl_file import ProjectCrawl
from silkline.schedulers.frontier import Pause
from silkline.stores.store import Store

logger = logging.getLogger(__name__)

_RAW_FETCH_META = dict.fromkeys(("allow_offsite", "dont_obey_robotstxt", "dont_redirect", "dont_retry"), True)


def project_crawl(crawler: Crawler) -> ProjectCrawl:
    """Build a crawl's configuration from the project's Scrapy settings."""
    settings = crawler.settings
    assert crawler.spider
    delay = settings.getfloat("DOWNLOAD_DELAY")
    politeness = {
        "delay": f"{delay:f}s",
        # To Scrapy a delay means one request at a time, whatever the concurrency.
        "connections": 1 if delay else max(settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN"), 1),
        "user_agent": settings["ROBOTSTXT_USER_AGENT"] or settings["USER_AGENT"] or None,
    }
    options = {
        "name": settings["SILKLINE_NAME"] or crawler.spider.name,
        "store": {"links": settings["SILKLINE_LINKS"]},
        "weight": settings["SILKLINE_WEIGHT"],
        "politeness": politeness,
    }
    return ProjectCrawl(options, obeys_robots=settings.getbool("ROBOTSTXT_OBEY"))


async def fetch_robots(crawler: Crawler, lease: Lease) -> Outcome:
    """Fetch robots.txt through the project's own middlewares, so that its user agent and proxy apply."""
    try:
        response = await crawler.engine.download_async(Request(lease.url.href, meta={LEASE: lease, **_RAW_FETCH_META}))
    except Exception as error:
        return Outcome(State.FAILED, describe(error), Retry.SOON)
    if target := redirect_target(response, lease.url):
        return NoPage.redirect(f"HTTP {response.status}", target).outcome
    if response.status in statuses.CONTENT:
        return Outcome.robots_read(response.body)
    if statuses.means_no_robots_file(response.status):
        return Outcome.robots_read(b"")
    return Outcome(State.FAILED, f"HTTP {response.status}", Retry.SOON)


def outcome_of(request: Request, lease: Lease) -> Outcome:
    """Return a finished request's outcome. The project's middlewares schedule retries and redirects as new requests."""
    if request.meta.get("dont_obey_robotstxt") == ROBOTS_CHECKED and (refusal := lease.robots_refusal()):
        return refusal
    if lease.download and (lease.download.status is None or lease.download.status >= 400):
        return Outcome(State.FAILED, f"HTTP {lease.download.status}" if lease.download.status else "no answer")
    return Outcome(State.STORED, "handed to the spider")


def log_earlier_runs(store: Store) -> bool:
    """Log how many requests earlier runs left waiting and done. Return True if they finished the crawl."""
    waiting, done = _counts(store)
    if waiting or done:
        logger.info("%d requests are waiting in %s.", waiting, store.database.label)
        logger.info("%d are done and will not be repeated. To start afresh, set a new SILKLINE_NAME.", done)
    return bool(done) and not waiting


def log_remaining_requests(store: Store, pause: Pause | None) -> None:
    if waiting := _counts(store)[0]:
        cause = f" They wait for {pause.reason}." if pause else ""
        logger.warning("%d requests are kept for the next run.%s", waiting, cause)


def _counts(store: Store) -> tuple[int, int]:
    """Return the numbers of waiting and of finished requests."""
    with store.read() as transaction:
        totals = transaction.reports.totals()
    waiting = totals[State.QUEUED] + totals[State.FETCHING]
    return waiting, sum(totals.values()) - waiting
