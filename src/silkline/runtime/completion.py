"""Recording what came of each lease. Every fetch ends here, whatever happened to it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from silkline import statuses
from silkline.fetches import Fetch, Lease, Outcome, RobotsFile
from silkline.links import Link, Retry, State
from silkline.robots import RobotsRules
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.traps import TrapRules
from silkline.runtime.claims import Claims
from silkline.runtime.deduplication import Judged, store_pages
from silkline.runtime.discovery import Discovery
from silkline.runtime.gates import follow_redirect_back
from silkline.runtime.proximity import steer
from silkline.runtime.yields import Yield, Yields, barren_ancestors
from silkline.stores.sites import Site
from silkline.stores.store import Transaction
from silkline.urls import split

RETRY_WAITS = (1.0, 3.0, 9.0)
MOST_REDIRECTS = 10

_ROBOTS_LIFETIME = 24 * 3600.0
_UNREAD_ROBOTS_LIFETIME = 3600.0
_MOST_ROBOTS_REDIRECTS = 5
_SHAKY_AFTER = 3  # failures in a row; then other links go first, in case only these are broken
_LAST_IN_LINE = 2**30
_DOWN_AFTER, _DOWN_PAUSE = 16, 600.0


class Completion:
    def __init__(self, crawl_file: CrawlFile, discovery: Discovery, claims: Claims) -> None:
        self._claims = claims
        self._crawl_file = crawl_file
        self._discovery = discovery
        self._trap_rules = TrapRules(crawl_file.options.traps.exempt)

    def record(self, transaction: Transaction, fetches: Sequence[Fetch]) -> None:
        standing = transaction.leases.redeem(fetch.lease.token for fetch in fetches)
        fetches = [fetch for fetch in fetches if fetch.lease.token in standing]
        ancestors = barren_ancestors(transaction, (fetch.lease.link for fetch in fetches if fetch.lease.link))
        sites = [key for fetch in fetches for key in (fetch.lease.site, _owner(fetch.lease))]
        sites += [link.url.site for link in ancestors.values()]
        self._discovery.open_sites(transaction, sites, (edge for fetch in fetches for edge in fetch.outcome.edges))
        # Read again: a shorter route to a link may have been found while it was being fetched.
        links = transaction.links.by_id(fetch.lease.link.id for fetch in fetches if fetch.lease.link)
        changes, found, outcomes, redirected = [], {}, {}, []
        for fetch in fetches:
            lease, outcome, site = fetch.lease, fetch.outcome, transaction.sites[fetch.lease.site]
            self._record_visit(transaction, site, lease, outcome)
            if lease.link is None:
                self._record_robots(transaction, lease, outcome)
                continue
            link = links[lease.link.id]
            if outcome.state is State.REDIRECTED and len(link.via) >= MOST_REDIRECTS:
                outcome = Outcome(State.FAILED, f"more than {MOST_REDIRECTS} redirects in a row")
            changes.append((link, _link_columns(transaction.now, site, link, lease, outcome)))
            _note_on_site(transaction.now, site, link, outcome)
            if outcome.edges:
                found[link] = outcome.edges
            if outcome.state is State.REDIRECTED:
                redirected.append((link, bool(lease.visit and lease.visit.cookies_set)))
            if outcome.state is not State.QUEUED and not link.request:
                outcomes[link] = outcome
        transaction.links.change(changes)
        self._discovery.follow(transaction, found)
        for link, set_cookies in redirected:
            if self._discovery.accepts(link, found[link][0]):
                follow_redirect_back(transaction, link, found[link][0], set_cookies=set_cookies)
        if outcomes:
            yields = self._store_pages(transaction, outcomes)
            Yields(transaction, self._trap_rules, ancestors).record(yields, self._discovery)

    def _store_pages(self, transaction: Transaction, outcomes: dict[Link, Outcome]) -> list[Yield]:
        pages = [Judged(link, each.page, each.fingerprint) for link, each in outcomes.items() if each.page]
        yields = store_pages(transaction, pages, self._crawl_file.options.dedup) if pages else []
        return yields + [Yield(link, counts=not each.retry) for link, each in outcomes.items() if not each.page]

    def _record_visit(self, transaction: Transaction, site: Site, lease: Lease, outcome: Outcome) -> None:
        policy, visit, now = self._crawl_file.policy(site.key), lease.visit, transaction.now
        site.ready_at = now
        if visit is None:
            transaction.rates.refund(policy.rates)
            return
        ended = _on_store_clock(transaction, visit.ended)
        # A link that fails again says more about itself than about its site.
        first_try = not (lease.link or lease.robots).attempts
        if visit.strained and (first_try or visit.status == 429):
            site.pace.strained(lease.slowdown)
        elif visit.latency is not None and not visit.strained and lease.link:
            site.pace.answered(visit.latency)
        if visit.retry_after:
            site.pace.held_until = max(site.pace.held_until, ended + visit.retry_after)
        if not (outcome.robots_body and _owner(lease) == site.key):  # that rest is left to `_record_robots`
            site.rest(ended, lease.delay)
        if lease.link and outcome.state is not State.QUEUED:
            unavailable = visit.status is None or visit.status in statuses.UNAVAILABLE
            site.failures = site.failures + 1 if unavailable and outcome.retry is Retry.SOON else 0
            if site.failures >= _DOWN_AFTER:
                site.paused_until = now + _DOWN_PAUSE
        if self._claims.hands_off:
            steer(transaction, site, visit, self._claims)
        transaction.cookies.update(visit.cookies_set, visit.cookies_removed)

    def _record_robots(self, transaction: Transaction, lease: Lease, outcome: Outcome) -> None:
        site = transaction.sites[_owner(lease)]
        policy, site.ready_at = self._crawl_file.policy(site.key), transaction.now
        if outcome.robots_body and lease.visit:  # the rest after it is the first that its Crawl-delay governs
            delay = max(policy.politeness.delay, RobotsRules(outcome.robots_body, policy.token).crawl_delay)
            site.rest(_on_store_clock(transaction, lease.visit.ended), delay)
        if outcome.state is not State.QUEUED:
            file = _robots_after(lease.robots, outcome, transaction.now)
            site.problem = file.problem or site.problem
            transaction.robots.save(file)


def _owner(lease: Lease) -> str:
    """The site whose queue the lease serves. It differs from the one that is asked after a redirect of robots.txt."""
    return lease.site if lease.link else split(lease.robots.origin).site


def _on_store_clock(transaction: Transaction, moment: float) -> float:
    return transaction.now - (transaction.began - moment)


def _link_columns(now: float, site: Site, link: Link, lease: Lease, outcome: Outcome) -> dict[str, Any]:
    if outcome.state is State.QUEUED:
        return {"state": State.QUEUED}
    state: State = outcome.state
    reason, retry, due_at, attempts = outcome.reason, outcome.retry, None, 0
    if retry is Retry.SOON and link.attempts < len(RETRY_WAITS):
        state, attempts, due_at = State.QUEUED, link.attempts + 1, now + RETRY_WAITS[link.attempts]
    elif retry is Retry.SOON:
        reason, retry = f"{reason}, on {link.attempts + 1} tries", Retry.NEXT_RUN
    elif retry is Retry.NEW_ROBOTS:
        due_at = lease.robots.expires_at
    elif state is State.FAILED and link.depth == 0:  # whoever runs the crawl again expects its seeds to be tried
        retry = Retry.NEXT_RUN
    columns = {"state": state, "reason": reason, "retry": retry, "due_at": due_at, "attempts": attempts, "lost": 0}
    if state is State.QUEUED and site.failures >= _SHAKY_AFTER and not link.attempts:
        columns["priority"] = _LAST_IN_LINE
    return columns | ({"http_status": lease.visit.status, "fetched_at": now} if lease.visit else {})


def _note_on_site(now: float, site: Site, link: Link, outcome: Outcome) -> None:
    if outcome.state is State.STORED:
        site.last_success = site.last_new_page = now
        site.problem = None
        site.count_page(is_junk=bool(outcome.page and outcome.page.labels))
    elif outcome.state is State.REDIRECTED:
        site.last_success, site.problem = now, None
    elif outcome.state is State.FAILED and (outcome.retry or not site.counts[State.STORED]):
        site.problem = outcome.reason  # a dead link on a working site is no problem of the site's
    elif outcome.state is State.SKIPPED and not site.counts[State.STORED]:
        site.problem = outcome.reason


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
