"""Choosing what to fetch next: a site that is ready, then its best link."""

import secrets
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import inf
from random import Random

from silkline.model.fetches import Lease
from silkline.model.links import Link, ReasonCode, State
from silkline.model.sites import Site, Wait
from silkline.model.stored_cookies import cookie_domains
from silkline.model.urls import split
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.examples import example_urls
from silkline.rules.units import format_duration
from silkline.schedulers.cluster.ownership import Ownership
from silkline.schedulers.queues.robots_cache import Robots, RobotsCache
from silkline.schedulers.queues.traffic_mix import Bounds
from silkline.schedulers.queues.traffic_queues import QueueEntry, TrafficQueues, bring_a_check_forward
from silkline.stores import transitions
from silkline.stores.crawl_row import HARVEST_WINDOW, Run
from silkline.stores.store import Transaction

TRIED_ALONE_AFTER = 3
"""Lost leases. From then on, if the worker dies again, this link is known to be the cause."""

_SITES_AT_ONCE = 32
_DUE_AT_ONCE = 500
_EXAMPLES_AWAITED = 30.0
_BUSY_POLL = 1.0  # the crawl's own completions wake a site sooner
_RIVAL_POLL, _RIVAL_LATE = 0.03, 0.5  # another crawl's do not


@dataclass
class LeaseBatch:
    """The leases of one transaction."""

    room: int
    idle: bool  # the worker holds no lease from before
    answered: Counter[str] = field(default_factory=Counter)  # by site: its leases whose connections are free again
    leases: list[Lease] = field(default_factory=list)
    halt: Wait | None = None  # what keeps back the links of every site
    at_page_limit: bool = False
    harvest_has_fallen: bool = False
    moved_on: bool = False  # a site has left the line, so that others may now be seen
    spare_at: float = inf  # when the budget next has a request to spend

    @property
    def is_closed(self) -> bool:
        return self.halt is not None or len(self.leases) >= self.room

    def admit(self, lease: Lease, link: Link, now: float) -> bool:
        """Add `lease` if there is room. A link that may have killed workers goes only with nothing beside it."""
        alone = link.lost >= TRIED_ALONE_AFTER
        fits = not self.is_closed and not (alone and (self.leases or not self.idle))
        if fits:
            self.leases.append(lease)
        if alone and not self.halt:
            self.halt = Wait(now + _BUSY_POLL, "a link that must be tried alone")
        return fits


class Leaser:
    """Grants only what can start at once, so no request waits in Scrapy's downloader."""

    def __init__(self, crawl_file: CrawlFile, ownership: Ownership, random: Random) -> None:
        self._crawl_file = crawl_file
        self._ownership = ownership
        self._robots = RobotsCache(obeyed=crawl_file.obeys_robots)
        shares = crawl_file.options.traffic.by_type()
        self._bounds = {traffic: Bounds(min(share.min, share.max), share.max) for traffic, share in shares.items()}
        self._examples = set(example_urls(crawl_file))
        self.run = Run(0.0, 0, 0, watches=False, harvest="")
        has_levels = crawl_file.options.order == "graded" and crawl_file.options.seeds  # own spiders set priorities
        self._random = random if has_levels else None

    def fill(self, transaction: Transaction, batch: LeaseBatch) -> None:
        _wake_due_links(transaction)
        self._apply_stops(transaction, batch)
        self._await_examples(transaction)
        if batch.halt:
            return
        for site in self._ready_sites(transaction, batch):
            if not batch.is_closed and site.ready_at is not None:
                self._serve(transaction, site, batch)
        if self.run.watches and self._crawl_file.options.recrawl.budget:
            self._spend_the_rest(transaction, batch)
        transaction.checks.set_due([lease.check.link_id for lease in batch.leases if lease.check], None)
        transaction.links.apply(
            transitions.lease(link, is_handoff=self._ownership.is_handoff(link.url.site))
            for link in (lease.link for lease in batch.leases if lease.link and not lease.check)
        )
        transaction.leases.add(self._ownership.me.id, batch.leases)
        _hand_out_cookies(transaction, batch.leases)

    def _ready_sites(self, transaction: Transaction, batch: LeaseBatch) -> Iterable[Site]:
        count = _SITES_AT_ONCE if self._ownership.is_alone else min(batch.room + 2, _SITES_AT_ONCE)  # each gets locked
        ready = transaction.sites.ready(transaction.now, count, self._ownership.site_filter(transaction.now))
        sites = {site.key: site for site in ready}
        transaction.sites.open(batch.answered)
        for key, answered in batch.answered.items():
            site = sites.setdefault(key, transaction.sites[key])
            site.busy, site.ready_at = site.busy - answered, transaction.now
        return sites.values()

    def _apply_stops(self, transaction: Transaction, batch: LeaseBatch) -> None:
        stop_after, soon = self._crawl_file.options.stop_after, transaction.now + _BUSY_POLL
        if stop_after.harvest_rate and len((run := transaction.crawl.run()).harvest) >= HARVEST_WINDOW:
            batch.harvest_has_fallen = (run.harvest_rate or 0) < stop_after.harvest_rate
            batch.halt = Wait(soon, "stop_after.harvest_rate") if batch.harvest_has_fallen else None
        if stop_after.pages:
            stored = transaction.crawl.lock_run_pages()
            batch.at_page_limit = stored >= stop_after.pages
            batch.room = min(batch.room, stop_after.pages - stored - transaction.leases.count())
            if batch.room <= 0:
                batch.halt = Wait(soon, "the last pages of stop_after.pages")

    def _await_examples(self, transaction: Transaction) -> None:
        """Other pages wait for the topic's examples, as they would be judged without them. But not for long."""
        if self._examples and transaction.now < self.run.began_at + _EXAMPLES_AWAITED:
            links = transaction.links.by_url(self._examples).values()
            moved = transaction.edges.outgoing(link.id for link in links if link.state is State.REDIRECTED)
            self._examples = {link.url for link in links if link.state in (State.QUEUED, State.FETCHING)}
            self._examples |= {edges[0].url for edges in moved.values()}
        else:
            self._examples = set()

    def _serve(self, transaction: Transaction, site: Site, batch: LeaseBatch) -> None:
        self._ownership.forget_departed(site)
        site.look_again(wait := None if site.blocked_by else self._lease_on(transaction, site, batch))
        batch.moved_on |= wait is None or wait.until > transaction.now

    def _spend_the_rest(self, transaction: Transaction, batch: LeaseBatch) -> None:
        """When nothing is due and the budget has a request left, the check that is due next comes early."""
        now, rates = transaction.now, {"": self._crawl_file.policy("").rates[""]}
        has_room = not (batch.is_closed or batch.leases) and transaction.rates.free_at(rates) <= now
        if has_room and (
            site := bring_a_check_forward(transaction, self._crawl_file.options.recrawl.min, self._bounds)
        ):
            self._serve(transaction, site, batch)
        free_at = transaction.rates.free_at(rates)
        idle_for = max(1 / rates[""], self._crawl_file.options.recrawl.min / 10)  # until more pages have rested
        batch.spare_at = free_at if free_at > now or batch.leases else now + idle_for

    def _lease_on(self, transaction: Transaction, site: Site, batch: LeaseBatch) -> Wait | None:
        """Lease what can start on one site. Gives what its next link waits for, or None if it has no more."""
        policy, now = self._crawl_file.policy(site.key), transaction.now
        if (most := policy.limits.pages_per_site) and site.counts[State.STORED] >= most and site.counts[State.QUEUED]:
            transaction.links.reject_ready(site.key, f"the site has reached limits.pages_per_site ({most})")
        its_turn = Wait(site.ready_at or now, "its turn")  # it keeps its place in the line until it is served
        # One link more than can start: it shows whether, and for what, the site goes on waiting.
        count = min(policy.politeness.connections, batch.room) + 1
        lines = self._lines_of(transaction, site, count + self._ownership.window())
        all_claimable = lines.keep(self._ownership.may_take)
        while candidate := lines.first():
            link = candidate.link
            if self._examples and all(link.url.key != url.key for url in self._examples):
                return Wait(now + _RIVAL_POLL, "the topic's examples")
            robots = self._robots.get(transaction, link.url.origin, policy.token)
            lease = self._draft(transaction, site, candidate, robots)
            if wait := self._wait(transaction, site, lease, robots) or self._rivals_first(transaction, site):
                return wait
            if wait := _rate_wait(transaction, policy.rates, batch):
                return wait
            if batch.admit(lease, link, now):
                self._charge(transaction, site, lease)
                its_turn = Wait(now, "its turn")
            else:
                return its_turn
            if lease.link is None:
                return Wait(now + _BUSY_POLL, "robots.txt")
            lines.serve(candidate)
        if not all_claimable:
            site.handed_to = None  # a link that was handed off too often is for the owner
            return Wait(now, "another worker")
        if lines.next_check is not None and (self.run.watches or lines.next_check <= self.run.began_at):
            return Wait(lines.next_check, "its next check", ReasonCode.NEXT_CHECK)
        return None

    def _lines_of(self, transaction: Transaction, site: Site, count: int) -> TrafficQueues:
        lines = TrafficQueues(transaction, site, self._bounds)
        if site.counts[State.QUEUED]:
            lines.add_links(count, self._random)
        # A run that does not watch checks only what was due when it began. So it ends.
        lines.add_checks(count, transaction.now if self.run.watches else self.run.began_at)
        return lines

    def _charge(self, transaction: Transaction, site: Site, lease: Lease) -> None:
        transaction.rates.spend(self._crawl_file.policy(site.key).rates)
        transaction.sites[lease.site].busy += 1
        if self._ownership.other_crawls:
            site.pace.turn = max(site.next_turn, site.pace.turn)
            site.next_turn = site.pace.turn + 1 / self._crawl_file.options.weight

    def _rivals_first(self, transaction: Transaction, site: Site) -> Wait | None:
        """Crawls that want the same site take turns by weight. One that is late for its turn is not waited for."""
        if not self._ownership.other_crawls:
            return None
        now, clock = transaction.now, site.pace.turn
        turn = transaction.sites.other_crawls_turn(site, now - _RIVAL_LATE, now + _RIVAL_POLL)
        goes_first = turn is not None and max(turn, clock) < max(site.next_turn, clock)
        return Wait(now + _RIVAL_POLL, "another crawl's turn") if goes_first else None

    def _draft(self, transaction: Transaction, site: Site, candidate: QueueEntry, robots: Robots) -> Lease:
        """A lease for the candidate, or for the robots.txt that must be read first, wherever that has moved to."""
        file, link = robots.file, candidate.link
        robots_first = file.expires_at <= transaction.now
        url = split(file.location or f"{file.origin}/robots.txt") if robots_first else link.url
        transaction.sites.open([url.site])
        crawl_delay = robots.crawl_delay if url.site == site.key else 0.0
        return Lease(
            token=secrets.randbits(63),
            url=url,
            delay=max(self._crawl_file.policy(url.site).politeness.delay, crawl_delay),
            slowdown=transaction.sites[url.site].pace.slowdown,
            robots=file,
            link=None if robots_first else link,
            traffic=candidate.traffic,
            check=None if robots_first else candidate.check,
            rules=robots.rules,
        )

    def _wait(self, transaction: Transaction, site: Site, lease: Lease, robots: Robots) -> Wait | None:
        """What keeps `lease`, for a link in the queue of `site`, from starting now."""
        policy, asked, now = self._crawl_file.policy(site.key), transaction.sites[lease.site], transaction.now
        if site.paused_until > now:
            return Wait(site.paused_until, f"the site seems to be down ({site.problem})")
        if lease.link and robots.rules is None and not robots.file.settled:
            return Wait(robots.file.expires_at, f"another try after: {robots.file.problem}")
        connections = policy.politeness.connections if lease.link and not robots.crawl_delay else 1
        if (most := policy.limits.pages_per_site) and not lease.check:
            connections = min(connections, max(most - site.counts[State.STORED], 1))
        if asked.busy >= connections:
            return Wait(now + (_RIVAL_POLL if self._ownership.other_crawls else _BUSY_POLL), "its answers")
        if lease.link:
            site.adopt(lease.delay)
        wait = asked.pace.wait(now, connections - asked.busy)
        if wait and robots.crawl_delay > policy.politeness.delay and wait.until > asked.pace.held_until:
            return Wait(wait.until, f"Crawl-delay of {format_duration(robots.crawl_delay)} in robots.txt")
        return wait


def _rate_wait(transaction: Transaction, rates: dict[str, float], batch: LeaseBatch) -> Wait | None:
    """What a domain's own ceiling makes its sites wait for. The whole crawl's halts the grant instead."""
    if (free_at := transaction.rates.free_at(rates)) > transaction.now:
        if rates.keys() != {""}:
            return Wait(free_at, "limits.rate")
        batch.halt = Wait(free_at, "limits.rate")
    return None


def _wake_due_links(transaction: Transaction) -> None:
    if due := transaction.links.due(_DUE_AT_ONCE):
        transaction.sites.open(link.url.site for link in due)
        # Another worker may have woken some while this one waited for their sites.
        ids = {link.id for link in due}
        transaction.links.apply(
            transitions.requeue(link) for link in transaction.links.due(_DUE_AT_ONCE) if link.id in ids
        )


def _hand_out_cookies(transaction: Transaction, leases: list[Lease]) -> None:
    domains = {lease.url.host: cookie_domains(lease.url.host) for lease in leases}
    if domains and (cookies := transaction.cookies.for_domains({each for some in domains.values() for each in some})):
        for lease in leases:
            lease.cookies = [cookie for cookie in cookies if cookie.domain in domains[lease.url.host]]
