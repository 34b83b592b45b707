"""Choosing what to fetch next: a site that is ready, then its best link."""

import secrets
from functools import lru_cache

from silkline.cookies import cookie_domains
from silkline.fetches import Lease, RobotsFile
from silkline.links import Link, State
from silkline.pace import Wait
from silkline.robots import RobotsRules
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.policy import SitePolicy
from silkline.rules.units import format_duration
from silkline.stores.sites import Site
from silkline.stores.store import Transaction
from silkline.urls import split

TRIED_ALONE_AFTER = 3
"""Lost leases. From then on, if the worker dies again, this link is known to be the cause."""

_SITES_AT_ONCE = 32
_DUE_AT_ONCE = 500
_MOST_ROBOTS_FILES = 4096
_BUSY_POLL = 1.0  # a site's own completions wake it sooner; another crawl's do not

_read_robots = lru_cache(maxsize=_MOST_ROBOTS_FILES)(RobotsRules)


class Leasing:
    """Grants only what can start at once, so no request waits in Scrapy's downloader."""

    def __init__(self, crawl_file: CrawlFile, worker: int) -> None:
        self._crawl_file = crawl_file
        self._worker = worker
        self._robots: dict[str, RobotsFile] = {}

    def grant(self, transaction: Transaction, room: int, *, idle: bool) -> tuple[list[Lease], Wait | None]:
        """Up to `room` leases; and what stopped the granting early, if it was not any one site.

        `idle` says that the worker holds no lease.
        """
        _wake_due_links(transaction)
        granted: list[Lease] = []
        halt = None
        for site in transaction.sites.ready(transaction.now, _SITES_AT_ONCE):
            if len(granted) >= room or (halt := self._grant_on(transaction, site, granted, room, idle)):
                break
        transaction.links.change((lease.link, {"state": State.FETCHING}) for lease in granted if lease.link)
        transaction.leases.add(self._worker, granted)
        _hand_out_cookies(transaction, granted)
        return granted, halt

    def _grant_on(
        self, transaction: Transaction, site: Site, granted: list[Lease], room: int, idle: bool
    ) -> Wait | None:
        policy, now = self._crawl_file.policy(site.key), transaction.now
        if (most := policy.limits.pages_per_site) and site.counts[State.STORED] >= most:
            transaction.links.reject_ready(site.key, f"the site has reached limits.pages_per_site ({most})")
            site.look_again(None)
            return None
        # One more than can start: it tells whether, and for what, the site goes on waiting.
        for link in transaction.links.best(site.key, min(policy.politeness.connections, room - len(granted)) + 1):
            robots = self._robots_file(transaction, link.url.origin)
            rules = None if robots.body is None else _read_robots(robots.body, policy.token)
            if wait := _site_wait(transaction, site, policy, robots, rules):
                site.look_again(wait)
                return None
            if (free_at := transaction.rates.free_at(policy.rates)) > now:
                wait = Wait(free_at, "limits.rate")
                if policy.rates.keys() == {""}:
                    return wait  # the site keeps its place in the line
                site.look_again(wait)
                return None
            if len(granted) >= room:
                site.look_again(Wait(now, "its turn"))
                return None
            suspect = link.lost >= TRIED_ALONE_AFTER
            alone = Wait(now + _BUSY_POLL, "a link that must be tried alone")
            if suspect and (granted or not idle):
                return alone
            granted.append(_lease(transaction, site, policy, link, robots, rules))
            if suspect:
                return alone
            if granted[-1].link is None:
                site.look_again(Wait(now + _BUSY_POLL, "robots.txt"))
                return None
        site.look_again(None)
        return None

    def _robots_file(self, transaction: Transaction, origin: str) -> RobotsFile:
        file = self._robots.get(origin)
        if file is None or file.expires_at <= transaction.now:
            file = transaction.robots.get(origin)
            if len(self._robots) >= _MOST_ROBOTS_FILES:
                self._robots.clear()
            if file.body is not None:
                self._robots[origin] = file
        return file


def _site_wait(
    transaction: Transaction, site: Site, policy: SitePolicy, robots: RobotsFile, rules: RobotsRules | None
) -> Wait | None:
    now = transaction.now
    if site.paused_until > now:
        return Wait(site.paused_until, f"the site seems to be down ({site.problem})")
    if robots.body is None and not robots.settled and robots.expires_at > now:
        return Wait(robots.expires_at, f"another try at robots.txt after: {robots.problem}")
    crawl_delay = rules.crawl_delay if rules else 0.0
    connections = 1 if crawl_delay or robots.expires_at <= now else policy.politeness.connections
    if most := policy.limits.pages_per_site:
        connections = min(connections, most - site.counts[State.STORED])
    if site.busy >= connections:
        return Wait(now + _BUSY_POLL, "its answers")
    wait = site.pace.wait(now, connections - site.busy)
    if wait and crawl_delay > policy.politeness.delay and wait.until > site.pace.held_until:
        return Wait(wait.until, f"Crawl-delay of {format_duration(crawl_delay)} in robots.txt")
    return wait


def _lease(
    transaction: Transaction, site: Site, policy: SitePolicy, link: Link, robots: RobotsFile, rules: RobotsRules | None
) -> Lease:
    """A lease for `link`, or for the robots.txt that must be read before it."""
    site.busy += 1
    transaction.rates.spend(policy.rates)
    robots_first = robots.expires_at <= transaction.now
    return Lease(
        token=secrets.randbits(63),
        url=split(robots.location or f"{robots.origin}/robots.txt") if robots_first else link.url,
        site=site.key,
        delay=max(policy.politeness.delay, rules.crawl_delay if rules else 0.0),
        slowdown=site.pace.slowdown,
        robots=robots,
        link=None if robots_first else link,
        rules=rules,
    )


def _wake_due_links(transaction: Transaction) -> None:
    if due := transaction.links.due(_DUE_AT_ONCE):
        transaction.sites.open(link.url.site for link in due)
        transaction.links.queue_again(due)


def _hand_out_cookies(transaction: Transaction, leases: list[Lease]) -> None:
    domains = {lease.url.host: cookie_domains(lease.url.host) for lease in leases}
    if domains and (cookies := transaction.cookies.for_domains({each for some in domains.values() for each in some})):
        for lease in leases:
            lease.cookies = [cookie for cookie in cookies if cookie.domain in domains[lease.url.host]]
