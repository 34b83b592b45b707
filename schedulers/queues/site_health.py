"""Recording what each fetch has shown of its site: its pace, its health, its cookies and its robots.txt."""

from dataclasses import replace

from silkline.model import statuses
from silkline.model.fetches import Barrier, Lease, Outcome, RobotsFile
from silkline.model.links import Retry, State
from silkline.model.robots_txt import RobotsRules
from silkline.model.sites import Site
from silkline.model.urls import split
from silkline.rules.crawl_file import CrawlFile
from silkline.schedulers.cluster.ownership import Ownership
from silkline.schedulers.cluster.proximity import steer
from silkline.stores.store import Transaction

RETRY_WAITS = (1.0, 3.0, 9.0)

_ROBOTS_LIFETIME = 24 * 3600.0
_UNREAD_ROBOTS_LIFETIME = 3600.0
_MOST_ROBOTS_REDIRECTS = 5
_DOWN_AFTER, _DOWN_PAUSE = 16, 600.0
_CHALLENGES_IN_A_ROW = 3


class SiteRecords:
    def __init__(self, crawl_file: CrawlFile, ownership: Ownership) -> None:
        self._ownership = ownership
        self._crawl_file = crawl_file

    def record(self, transaction: Transaction, lease: Lease, outcome: Outcome) -> None:
        site = transaction.sites[lease.site]
        self._record_visit(transaction, site, lease, outcome)
        if lease.link is None:
            self._record_robots(transaction, lease, outcome)
        else:
            _note_on_site(transaction.now, site, lease, outcome)
            _note_barrier(site, outcome)

    def _record_visit(self, transaction: Transaction, site: Site, lease: Lease, outcome: Outcome) -> None:
        policy, download, now = self._crawl_file.policy(site.key), lease.download, transaction.now
        site.ready_at = now
        if download is None:
            transaction.rates.refund(policy.rates)
            return
        ended = _on_store_clock(transaction, download.ended)
        # A link that fails again says more about itself than about its site.
        first_try = not ((lease.link or lease.robots).attempts or (lease.check and lease.check.failures))
        if download.overloaded and (first_try or download.status == 429):
            site.pace.overloaded(lease.slowdown)
        elif download.latency is not None and not download.overloaded and lease.link:
            site.pace.answered(download.latency)
        if download.retry_after:
            site.pace.held_until = max(site.pace.held_until, ended + download.retry_after)
        if not (outcome.robots_body and owner_of(lease) == site.key):  # that rest is left to `_record_robots`
            site.rest(ended, lease.delay)
        if lease.link and outcome.state is not State.QUEUED:
            unavailable = download.status is None or download.status in statuses.UNAVAILABLE
            site.failures = site.failures + 1 if unavailable and outcome.retry is Retry.SOON else 0
            if site.failures >= _DOWN_AFTER:
                site.paused_until = now + _DOWN_PAUSE
        if self._ownership.hands_off:
            steer(transaction, site, download, self._ownership)
        transaction.cookies.update(download.cookies_set, download.cookies_removed)

    def _record_robots(self, transaction: Transaction, lease: Lease, outcome: Outcome) -> None:
        site = transaction.sites[owner_of(lease)]
        policy, site.ready_at = self._crawl_file.policy(site.key), transaction.now
        if outcome.robots_body and lease.download:  # the rest after it is the first that its Crawl-delay governs
            delay = max(policy.politeness.delay, RobotsRules(outcome.robots_body, policy.token).crawl_delay)
            site.rest(_on_store_clock(transaction, lease.download.ended), delay)
        if outcome.state is not State.QUEUED:
            file = _robots_after(lease.robots, outcome, transaction.now)
            site.problem = file.problem or site.problem
            transaction.robots.save(file)


def owner_of(lease: Lease) -> str:
    """The site whose queue the lease serves. It differs from the one that is asked after a redirect of robots.txt."""
    return lease.site if lease.link else split(lease.robots.origin).site


def _on_store_clock(transaction: Transaction, moment: float) -> float:
    return transaction.now - (transaction.began - moment)


def _note_on_site(now: float, site: Site, lease: Lease, outcome: Outcome) -> None:
    if outcome.state is State.STORED:
        site.last_success, site.problem = now, None
        if not lease.check:
            site.last_new_page = now
            site.media += bool(outcome.page and outcome.page.is_media)
            site.count_page(is_junk=bool(outcome.page and outcome.page.labels))
    elif outcome.state is State.REDIRECTED or outcome.listing:
        site.last_success, site.problem = now, None
    elif outcome.state is State.FAILED and (outcome.retry or not site.counts[State.STORED]):
        site.problem = outcome.reason  # a dead link on a working site is no problem of the site's
    elif outcome.state is State.SKIPPED and not site.counts[State.STORED]:
        site.problem = outcome.reason


def _note_barrier(site: Site, outcome: Outcome) -> None:
    """A few URLs behind a CAPTCHA, such as a login page, do not mean that a site has closed its doors."""
    if outcome.barrier:
        site.challenges += 1
    elif outcome.state is State.STORED:
        site.challenges = 0
    is_closed = outcome.barrier is Barrier.LOGIN or site.challenges >= _CHALLENGES_IN_A_ROW or not site.last_success
    outcome.paused_its_site = bool(outcome.barrier and is_closed and not site.blocked_by)
    if outcome.paused_its_site:
        site.blocked_by = outcome.reason
    if site.blocked_by:
        site.problem = f"paused until `silkline resume`: {site.blocked_by}"


def _robots_after(file: RobotsFile, outcome: Outcome, now: float) -> RobotsFile:
    if outcome.state is State.REDIRECTED and file.hops < _MOST_ROBOTS_REDIRECTS:
        return replace(file, expires_at=0.0, location=outcome.edges[0].url.href, hops=file.hops + 1)
    if outcome.state is State.REDIRECTED or outcome.robots_body is not None:
        # RFC 9309: a file behind too many redirects counts as missing, which allows everything.
        return RobotsFile(file.origin, now + _ROBOTS_LIFETIME, outcome.robots_body or b"")
    problem = f"{outcome.reason} (asking for robots.txt)"
    if outcome.retry is Retry.SOON and file.attempts < len(RETRY_WAITS):
        return RobotsFile(file.origin, now + RETRY_WAITS[file.attempts], file.body, problem, file.attempts + 1)
    # An older copy goes on holding. Without one, nothing is allowed.
    return RobotsFile(file.origin, now + _UNREAD_ROBOTS_LIFETIME, file.body, problem)
