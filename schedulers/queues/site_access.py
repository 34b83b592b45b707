"""Decides whether a site may be sent a request now, and builds the lease for that request."""

import secrets
from collections.abc import Sequence

from silkline.model.fetches import Lease, NoPage
from silkline.model.links import Retry, State
from silkline.model.robots_txt import RobotsRules
from silkline.model.sites import Site, Wait
from silkline.model.stored_cookies import cookie_domains
from silkline.model.urls import Url, split
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.units import format_duration
from silkline.schedulers.cluster.ownership import Ownership
from silkline.schedulers.queues.robots_cache import RobotsCache
from silkline.schedulers.queues.traffic_queues import QueueEntry
from silkline.stores.store import Transaction

BUSY_POLL_SECONDS = 1.0  # this crawl's completed fetches wake a site sooner
SHORT_POLL_SECONDS = 0.03  # another crawl's fetches wake nothing here, so poll often

MAX_DIRECT_WAIT_SECONDS = 300.0
"""A direct download fails if its site takes no request for this long, since a page is waiting for it."""

_ROBOTS_PATH = "/robots.txt"


class SiteAccess:
    """The politeness rules that links and direct downloads share: robots.txt first, connections, delays and rates."""

    def __init__(self, crawl_file: CrawlFile, ownership: Ownership) -> None:
        self._crawl_file = crawl_file
        self._ownership = ownership
        self._robots = RobotsCache(obeyed=crawl_file.obeys_robots)

    def lease_direct(self, transaction: Transaction, urls: Sequence[Url], room: int) -> list[Lease | Wait | NoPage]:
        """Return, for each URL of a direct download, its lease, what it waits for, or why it cannot be made.

        The lease may be for the robots.txt that must be read first.
        """
        transaction.sites.open(url.site for url in urls)
        answers: list[Lease | Wait | NoPage] = []
        for url in urls:
            no_room = Wait(transaction.now + BUSY_POLL_SECONDS, "other downloads")
            answers.append(self._lease_direct(transaction, url) if room > 0 else no_room)
            room -= isinstance(answers[-1], Lease)
        self.grant(transaction, [each for each in answers if isinstance(each, Lease)])
        return answers

    def build_lease(self, transaction: Transaction, url: Url, entry: QueueEntry | None) -> Lease:
        """Build a lease for a queue's entry, or without one for a direct download.

        If robots.txt must be read first, the lease is for that file, at its redirected URL if it has one.
        """
        robots = self._robots.get(transaction, url.origin, self._crawl_file.policy(url.site).token)
        file, rules, crawl_delay = robots.file, robots.rules, robots.crawl_delay
        if entry is None and url.path == _ROBOTS_PATH:  # a middleware has moved the request for that file
            is_for_robots, rules = False, RobotsRules(b"", "")
        elif is_for_robots := file.expires_at <= transaction.now:
            site, url = url.site, split(file.location or file.origin + _ROBOTS_PATH)
            transaction.sites.open([url.site])
            crawl_delay = crawl_delay if url.site == site else 0.0
        lease = Lease(
            token=secrets.randbits(63),
            url=url,
            delay=max(self._crawl_file.policy(url.site).politeness.delay, crawl_delay),
            slowdown=transaction.sites[url.site].pace.slowdown,
            robots=file,
            rules=rules,
            is_direct=entry is None and not is_for_robots,
        )
        if entry and not is_for_robots:
            lease.traffic, lease.link, lease.check = entry
        return lease

    def wait(self, transaction: Transaction, site: Site, lease: Lease) -> Wait | None:
        """Return what keeps `lease`, for a URL of `site`, from starting, or None if nothing does."""
        policy, target_site, now = self._crawl_file.policy(site.key), transaction.sites[lease.site], transaction.now
        crawl_delay = lease.rules.crawl_delay if lease.rules else 0.0
        if site.paused_until > now:
            return Wait(site.paused_until, f"the site seems to be down ({site.problem})")
        if not lease.is_for_robots and lease.rules is None and not lease.robots.settled:
            return Wait(lease.robots.expires_at, f"another try after: {lease.robots.problem}")
        connections = 1 if lease.is_for_robots or crawl_delay else policy.politeness.connections
        if target_site.busy >= connections:
            is_shared = self._ownership.other_crawls or (lease.is_direct and not self._ownership.is_alone)
            return Wait(now + (SHORT_POLL_SECONDS if is_shared else BUSY_POLL_SECONDS), "its answers")
        if not lease.is_for_robots:
            site.apply_delay_change(lease.delay)
        wait = target_site.pace.wait(now, connections - target_site.busy)
        if wait and crawl_delay > policy.politeness.delay and wait.until > target_site.pace.held_until:
            return Wait(wait.until, f"Crawl-delay of {format_duration(crawl_delay)} in robots.txt")
        return wait

    def rate_wait(self, transaction: Transaction, site: Site) -> Wait | None:
        """Return the wait that `limits.rate` imposes on the site, if any."""
        free_at = transaction.rates.free_at(self._crawl_file.policy(site.key).rates)
        return Wait(free_at, "limits.rate") if free_at > transaction.now else None

    def charge(self, transaction: Transaction, site: Site, lease: Lease) -> None:
        """Count a lease against the rate limits and its site's connections."""
        transaction.rates.spend(self._crawl_file.policy(site.key).rates)
        transaction.sites[lease.site].busy += 1

    def grant(self, transaction: Transaction, leases: Sequence[Lease]) -> None:
        """Store the leases, and give each the cookies for its host."""
        transaction.leases.add(self._ownership.me.id, leases)
        domains = {lease.url.host: cookie_domains(lease.url.host) for lease in leases}
        if domains and (cookies := transaction.cookies.for_domains(set().union(*domains.values()))):
            for lease in leases:
                lease.cookies = [cookie for cookie in cookies if cookie.domain in domains[lease.url.host]]

    def _lease_direct(self, transaction: Transaction, url: Url) -> Lease | Wait | NoPage:
        site = transaction.sites[url.site]
        if site.blocked_by:
            return NoPage(State.FAILED, f"its site is paused: {site.blocked_by}", Retry.NEXT_RUN)
        lease = self.build_lease(transaction, url, None)
        if not (wait := self.wait(transaction, site, lease) or self.rate_wait(transaction, site)):
            self.charge(transaction, site, lease)
            return lease
        if (seconds := wait.until - transaction.now) > MAX_DIRECT_WAIT_SECONDS:
            return NoPage(State.FAILED, f"it would wait {format_duration(seconds)} for {wait.reason}", Retry.NEXT_RUN)
        return wait
