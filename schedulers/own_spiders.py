"""Adapts a Scrapy project's settings, requests and responses for the durable scheduler."""

import logging
from contextlib import suppress

from scrapy import Request, Spider
from scrapy.crawler import Crawler

from silkline.errors import describe
from silkline.fetching.request_meta import LEASE, ROBOTS_CHECKED, redirect_target
from silkline.model import statuses
from silkline.model.fetches import Lease, NoPage, Outcome
from silkline.model.links import ReasonCode, Retry, State
from silkline.rules.crawl_file import ProjectCrawl
from silkline.schedulers.frontier import Pause
from silkline.schedulers.logins.login_signs import LOGIN
from silkline.schedulers.logins.login_tracker import LoginTracker
from silkline.schedulers.logins.request_routes import RouteStep
from silkline.schedulers.request_json import from_json
from silkline.stores.store import Store

logger = logging.getLogger(__name__)

_SAMPLE_SIZE = 200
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


def outcome_of(request: Request, lease: Lease, step: RouteStep, logins: LoginTracker) -> Outcome:
    """Return a finished request's outcome. The project's middlewares schedule retries and redirects as new requests."""
    if request.meta.get("dont_obey_robotstxt") == ROBOTS_CHECKED and (refusal := lease.robots_refusal()):
        return refusal
    if step.is_sent_to_login:
        return Outcome(State.FAILED, "it was redirected to the login", Retry.NEXT_RUN, code=ReasonCode.REFUSED)
    if not lease.download or ((status := lease.download.status) and status < 400):
        return Outcome(State.STORED, "handed to the spider")
    reason = f"HTTP {status}" if status else "no answer"
    # Each new crawl yields such a request again, so kept ones would pile up.
    comes_again = request.dont_filter and request.meta.get("is_start_request") and not logins.any_known
    if (status in statuses.FORBIDDEN or logins.has_failed) and not (step.is_resent or comes_again):
        return Outcome(State.FAILED, reason, Retry.NEXT_RUN, code=ReasonCode.REFUSED)
    return Outcome(State.FAILED, reason)


def sample_requests(store: Store, spider: Spider) -> list[Request]:
    """Return the oldest and the newest of the stored requests. Those that cannot be restored are reported later."""
    with store.read() as transaction:
        stored = transaction.link_scans.own_requests_at_ends(_SAMPLE_SIZE)
    requests = []
    for text in stored:
        with suppress(Exception):
            requests.append(from_json(text, spider))
    return requests


def log_earlier_runs(store: Store) -> bool:
    """Log how many requests earlier runs left waiting and done. Return True if they finished the crawl."""
    waiting, done = _counts(store)
    if waiting or done:
        logger.info("%d requests are waiting in %s.", waiting, store.database.label)
        logger.info("%d are done and will not be repeated. To start afresh, set a new SILKLINE_NAME.", done)
    return bool(done) and waiting == _count_refused(store, State.QUEUED)  # a page may be forbidden for good


def log_remaining_requests(store: Store, pause: Pause | None) -> None:
    if waiting := _counts(store)[0]:
        cause = f" They wait for {pause.reason}." if pause else ""
        logger.warning("%d requests are kept for the next run.%s", waiting, cause)
    if refused := _count_refused(store, State.FAILED):
        logger.warning(
            "%d requests were refused, and are kept for the next run. "
            "If the spider logs in and a resumed run does not, set meta[%r] = True on its login request.",
            refused,
            LOGIN,
        )


def _count_refused(store: Store, state: State) -> int:
    with store.read() as transaction:
        return transaction.link_scans.count_refused(state)


def _counts(store: Store) -> tuple[int, int]:
    """Return the numbers of waiting and of finished requests."""
    with store.read() as transaction:
        totals = transaction.reports.totals()
    waiting = totals[State.QUEUED] + totals[State.FETCHING]
    return waiting, sum(totals.values()) - waiting
