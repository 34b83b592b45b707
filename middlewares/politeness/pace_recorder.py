"""Stores the politeness state that fetches produce: each site's delay, slowdown and robots.txt."""

from dataclasses import replace

from silkline.model.fetches import RETRY_WAITS, Lease, Outcome, RobotsFile
from silkline.model.links import Retry, State
from silkline.model.robots_txt import RobotsRules
from silkline.recording import Batch
from silkline.rules.crawl_file import CrawlFile
from silkline.stores.store import Transaction

_ROBOTS_TTL_SECONDS, _UNREAD_ROBOTS_TTL_SECONDS = 24 * 3600.0, 3600.0
_MAX_ROBOTS_REDIRECTS = 5


class PaceRecorder:
    """Writes each site's pace to the link store, where leasing enforces it for all workers."""

    def __init__(self, crawl_file: CrawlFile) -> None:
        self._crawl_file = crawl_file

    def record(self, transaction: Transaction, batch: Batch) -> None:
        for fetch in batch.fetches:
            self._record_pace(transaction, fetch.lease, fetch.outcome)
            if fetch.lease.is_for_robots:
                self._record_robots(transaction, fetch.lease, fetch.outcome)

    def _record_pace(self, transaction: Transaction, lease: Lease, outcome: Outcome) -> None:
        site, download = transaction.sites[lease.site], lease.download
        site.ready_at = transaction.now
        if lease.is_released:  # its connection was recorded then
            return
        if download is None or not lease.is_sent:  # a cached response costs the site nothing
            transaction.rates.refund(self._crawl_file.policy(site.key).rates)
            return
        ended = _on_store_clock(transaction, download.ended)
        # A repeated failure points to the link, not to an overloaded site.
        is_first_try = not ((lease.link or lease.robots).attempts or (lease.check and lease.check.failures))
        if download.overloaded and (is_first_try or download.status == 429):
            site.pace.overloaded(lease.slowdown)
        elif download.latency is not None and not download.overloaded and not lease.is_for_robots:
            site.pace.answered(download.latency)
        if download.retry_after:
            site.pace.held_until = max(site.pace.held_until, ended + download.retry_after)
        if not (outcome.robots_body and lease.queue_site == site.key):  # `_record_robots` starts that delay
            site.start_delay(ended, lease.delay)

    def _record_robots(self, transaction: Transaction, lease: Lease, outcome: Outcome) -> None:
        site = transaction.sites[lease.queue_site]
        policy, site.ready_at = self._crawl_file.policy(site.key), transaction.now
        if outcome.robots_body and lease.download and lease.is_sent:  # apply Crawl-delay from the next request
            delay = max(policy.politeness.delay, RobotsRules(outcome.robots_body, policy.token).crawl_delay)
            site.start_delay(_on_store_clock(transaction, lease.download.ended), delay)
        if outcome.state is not State.QUEUED:
            file = _robots_file_after(lease.robots, outcome, transaction.now)
            site.problem = file.problem or site.problem
            transaction.robots.save(file)


def _on_store_clock(transaction: Transaction, monotonic_time: float) -> float:
    return transaction.now - (transaction.began - monotonic_time)


def _robots_file_after(file: RobotsFile, outcome: Outcome, now: float) -> RobotsFile:
    """Return what is known of a robots.txt after one more request for it."""
    if outcome.state is State.REDIRECTED and file.hops < _MAX_ROBOTS_REDIRECTS:
        return replace(file, expires_at=0.0, location=outcome.edges[0].url.href, hops=file.hops + 1)
    if outcome.state is State.REDIRECTED or outcome.robots_body is not None:
        # RFC 9309: a file behind too many redirects counts as missing, which allows everything.
        return RobotsFile(file.origin, now + _ROBOTS_TTL_SECONDS, outcome.robots_body or b"")
    problem = f"{outcome.reason} (asking for robots.txt)"
    if outcome.retry is Retry.SOON and file.attempts < len(RETRY_WAITS):
        return RobotsFile(file.origin, now + RETRY_WAITS[file.attempts], file.body, problem, file.attempts + 1)
    # An older copy still applies. Without one, nothing is allowed.
    return RobotsFile(file.origin, now + _UNREAD_ROBOTS_TTL_SECONDS, file.body, problem)
