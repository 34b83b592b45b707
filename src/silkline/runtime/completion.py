"""Recording what came of each lease. Every fetch ends here, whatever happened to it."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from silkline.fetches import Fetch, Lease, Outcome, Retry, RobotsFile
from silkline.links import Edge, Link, State
from silkline.robots import RobotsRules
from silkline.rules.crawl_file import CrawlFile
from silkline.runtime.discovery import Discovery
from silkline.stores.sites import Site
from silkline.stores.store import Transaction

RETRY_WAITS = (1.0, 3.0, 9.0)
MOST_REDIRECTS = 10

_ROBOTS_LIFETIME = 24 * 3600.0
_UNREAD_ROBOTS_LIFETIME = 3600.0
_MOST_ROBOTS_REDIRECTS = 5
_UNAVAILABLE = (None, 429, 502, 503, 504)
_SHAKY_AFTER, _SHAKY_WAIT = 3, 30.0  # failures in a row; then other links go first, in case only these are broken
_DOWN_AFTER, _DOWN_PAUSE = 16, 600.0


class Completion:
    def __init__(self, crawl_file: CrawlFile, discovery: Discovery) -> None:
        self._crawl_file = crawl_file
        self._discovery = discovery

    def record(self, transaction: Transaction, fetches: Sequence[Fetch]) -> None:
        standing = transaction.leases.redeem(fetch.lease.token for fetch in fetches)
        fetches = [fetch for fetch in fetches if fetch.lease.token in standing]
        transaction.sites.open(fetch.lease.site for fetch in fetches)
        # Read again: a shorter route to a link may have been found while it was being fetched.
        links = transaction.links.by_id(fetch.lease.link.id for fetch in fetches if fetch.lease.link)
        changes, found, pages = [], {}, []
        for fetch in fetches:
            lease, outcome, site = fetch.lease, fetch.outcome, transaction.sites[fetch.lease.site]
            self._record_visit(transaction, site, lease, outcome)
            if lease.link is None:
                _record_robots(transaction, site, lease.robots, outcome)
                continue
            link = links[lease.link.id]
            if outcome.state is State.REDIRECTED and len(link.via) >= MOST_REDIRECTS:
                outcome = Outcome(State.FAILED, f"more than {MOST_REDIRECTS} redirects in a row")
            changes.append((link, _link_columns(transaction.now, site, link, lease, outcome)))
            _note_on_site(transaction.now, site, link, outcome)
            if outcome.edges:
                found[link] = outcome.edges
            if outcome.page:
                pages.append((link.id, outcome.page))
        transaction.links.change(changes)
        self._discovery.follow(transaction, found)
        for link, columns in changes:
            if columns["state"] is State.REDIRECTED:
                _follow_redirect_back(transaction, link, found[link][0])
        transaction.pages.save(pages)

    def _record_visit(self, transaction: Transaction, site: Site, lease: Lease, outcome: Outcome) -> None:
        policy, visit, now = self._crawl_file.policy(site.key), lease.visit, transaction.now
        site.ready_at = now
        if visit is None:
            transaction.rates.refund(policy.rates)
            return
        ended, delay = now - (time.monotonic() - visit.ended), lease.delay
        if outcome.robots_body:
            delay = max(policy.politeness.delay, RobotsRules(outcome.robots_body, policy.token).crawl_delay)
        # A link that fails again says more about itself than about its site.
        first_try = not (lease.link or lease.robots).attempts
        if visit.strained and (first_try or visit.status == 429):
            site.pace.strained(lease.slowdown)
        elif visit.latency is not None and not visit.strained and lease.link:
            site.pace.answered(visit.latency)
        if visit.retry_after:
            site.pace.held_until = max(site.pace.held_until, ended + visit.retry_after)
        site.pace.rest(ended, delay)
        if lease.link and outcome.state is not State.QUEUED:
            site.failures = site.failures + 1 if visit.status in _UNAVAILABLE and outcome.retry is Retry.SOON else 0
            if site.failures >= _DOWN_AFTER:
                site.paused_until = now + _DOWN_PAUSE
        transaction.cookies.update(visit.cookies_set, visit.cookies_removed)


def _link_columns(now: float, site: Site, link: Link, lease: Lease, outcome: Outcome) -> dict[str, Any]:
    if outcome.state is State.QUEUED:
        return {"state": State.QUEUED}
    state: State = outcome.state
    reason, retry, due_at, attempts = outcome.reason, outcome.retry, None, 0
    if retry is Retry.SOON and link.attempts < len(RETRY_WAITS):
        shaky = site.failures >= _SHAKY_AFTER and not link.attempts
        state, attempts = State.QUEUED, link.attempts + 1
        due_at = now + (_SHAKY_WAIT if shaky else RETRY_WAITS[link.attempts])
    elif retry is Retry.SOON:
        reason, retry = f"{reason}, on {link.attempts + 1} tries", Retry.NEXT_RUN
    elif retry is Retry.NEW_ROBOTS:
        due_at = lease.robots.expires_at
    elif state is State.FAILED and link.depth == 0:  # whoever runs the crawl again expects its seeds to be tried
        retry = Retry.NEXT_RUN
    columns = {"state": state, "reason": reason, "retry": retry, "due_at": due_at, "attempts": attempts, "lost": 0}
    return columns | ({"http_status": lease.visit.status, "fetched_at": now} if lease.visit else {})


def _note_on_site(now: float, site: Site, link: Link, outcome: Outcome) -> None:
    if outcome.state is State.STORED:
        site.last_success = site.last_new_page = now
        site.problem = None
    elif outcome.state is State.FAILED and (outcome.retry or not site.counts[State.STORED]):
        site.problem = outcome.reason  # a dead link on a working site is no problem of the site's
    elif outcome.state is State.SKIPPED and not site.counts[State.STORED]:
        site.problem = outcome.reason


def _follow_redirect_back(transaction: Transaction, link: Link, edge: Edge) -> None:
    """A chain that returns to one of its own links is a cookie gate or a respelling: fetch that link again."""
    via = (*link.via, link.url.key)
    if edge.url.key in via:
        target = transaction.links.by_url([edge.url])[edge.url.key]
        if target.state is State.REDIRECTED:
            transaction.sites.open([target.url.site])
            transaction.links.queue_again([target], url=edge.url.href, via=" ".join(map(str, via)))


def _record_robots(transaction: Transaction, site: Site, file: RobotsFile, outcome: Outcome) -> None:
    now = transaction.now
    if outcome.state is State.QUEUED:
        return
    if outcome.state is State.REDIRECTED and file.hops < _MOST_ROBOTS_REDIRECTS:
        file = replace(file, expires_at=0.0, location=outcome.edges[0].url.href, hops=file.hops + 1)
    elif outcome.state is State.REDIRECTED or outcome.robots_body is not None:
        # RFC 9309: a file behind too many redirects counts as missing, which allows everything.
        file = RobotsFile(file.origin, now + _ROBOTS_LIFETIME, outcome.robots_body or b"")
    elif outcome.retry is Retry.SOON and file.attempts < len(RETRY_WAITS):
        file = RobotsFile(file.origin, now + RETRY_WAITS[file.attempts], file.body, outcome.reason, file.attempts + 1)
    else:  # an older copy goes on holding; without one, nothing is allowed
        file = RobotsFile(file.origin, now + _UNREAD_ROBOTS_LIFETIME, file.body, outcome.reason)
    if file.problem:
        site.problem = f"robots.txt could not be read: {file.problem}"
    transaction.robots.save(file)
