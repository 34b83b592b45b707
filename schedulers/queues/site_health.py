"""Records how each site is doing: its successes and problems, and whether it is down or paused."""

from silkline.model import statuses
from silkline.model.fetches import Barrier, Fetch, Outcome
from silkline.model.links import Retry, State
from silkline.model.sites import Site
from silkline.recording import Batch
from silkline.stores.store import Transaction

_FAILURES_WHEN_DOWN, _DOWN_PAUSE_SECONDS = 16, 600.0
_CHALLENGES_BEFORE_PAUSE = 3


def record_site_health(transaction: Transaction, batch: Batch) -> None:
    """Update each site's failure count, last success, problem and pause from the batch's fetches."""
    for fetch in batch.fetches:
        if fetch.lease.link:
            site = transaction.sites[fetch.lease.site]
            _count_failures(transaction.now, site, fetch)
            if not (fetch.lease.link.request and fetch.outcome.state is State.SKIPPED):  # as own requests end
                _note_outcome(transaction.now, site, fetch)
            _note_barrier(site, fetch.outcome)


def _count_failures(now: float, site: Site, fetch: Fetch) -> None:
    if (download := fetch.lease.download) and fetch.outcome.state is not State.QUEUED:
        is_unavailable = download.status is None or download.status in statuses.UNAVAILABLE
        site.failures = site.failures + 1 if is_unavailable and fetch.outcome.retry is Retry.SOON else 0
        if site.failures >= _FAILURES_WHEN_DOWN:
            site.paused_until = now + _DOWN_PAUSE_SECONDS


def _note_outcome(now: float, site: Site, fetch: Fetch) -> None:
    outcome = fetch.outcome
    if outcome.state is State.STORED:
        site.last_success, site.problem = now, None
        if not fetch.lease.check:
            site.last_new_page = now
            site.media += bool(outcome.page and outcome.page.is_media)
            site.count_page(is_junk=bool(outcome.page and outcome.page.labels))
    elif outcome.state is State.REDIRECTED or outcome.listing:
        site.last_success, site.problem = now, None
    elif outcome.state is State.FAILED and (outcome.retry or not site.counts[State.STORED]):
        site.problem = outcome.reason  # a dead link on a working site is not a problem of the site
    elif outcome.state is State.SKIPPED and not site.counts[State.STORED]:
        site.problem = outcome.reason


def _note_barrier(site: Site, outcome: Outcome) -> None:
    """Pause a site that refuses the crawler. A few URLs behind a CAPTCHA, such as a login page, are not enough."""
    if outcome.barrier:
        site.challenges += 1
    elif outcome.state is State.STORED:
        site.challenges = 0
    is_closed = outcome.barrier is Barrier.LOGIN or site.challenges >= _CHALLENGES_BEFORE_PAUSE or not site.last_success
    outcome.paused_its_site = bool(outcome.barrier and is_closed and not site.blocked_by)
    if outcome.paused_its_site:
        site.blocked_by = outcome.reason
    if site.blocked_by:
        site.problem = f"paused until `silkline resume`: {site.blocked_by}"


def no_seed_was_fetched(transaction: Transaction) -> bool:
    """Return True if the crawl has given up on some site, or has nothing left to try, and no seed has answered."""
    if transaction.reports.any_seed_answered():
        return False
    return bool(transaction.sites.without_pages(1)[0]) or not transaction.reports.totals()[State.QUEUED]
