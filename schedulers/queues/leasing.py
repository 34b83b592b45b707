"""Chooses what to fetch next: a site that is ready, then its best link."""

from collections.abc import Set
from dataclasses import dataclass, field
from math import inf
from random import Random

from silkline.model.fetches import Lease
from silkline.model.links import Link, ReasonCode, State
from silkline.model.sites import Site, Wait
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.examples import example_urls
from silkline.schedulers.cluster.ownership import Ownership
from silkline.schedulers.queues.site_access import BUSY_POLL_SECONDS, SHORT_POLL_SECONDS, SiteAccess
from silkline.schedulers.queues.traffic_mix import ShareBounds
from silkline.schedulers.queues.traffic_queues import TrafficQueues, bring_check_forward
from silkline.stores import transitions
from silkline.stores.crawl_row import HARVEST_WINDOW, Run
from silkline.stores.store import Transaction

TRIED_ALONE_AFTER = 3
"""A link with this many lost leases is fetched alone, so that another crash can be blamed on it."""

_UNFETCHED = (State.QUEUED, State.FETCHING)
_DUE_LINKS_PER_BATCH = 500
_DUE_POLL_SECONDS = 0.25  # for links that other workers have made due; the workers share this polling
_EXAMPLES_TIMEOUT_SECONDS = 30.0
_TURN_TIMEOUT_SECONDS = 0.5  # how long to wait for another crawl to take its turn


@dataclass
class LeaseBatch:
    """The leases granted in one transaction, and the reasons why no more were."""

    room: int  # the maximum number of leases to grant
    idle: bool  # the worker holds no earlier lease
    reserved: Set[str] = frozenset()  # the sites on which direct downloads are waiting, and go first
    leases: list[Lease] = field(default_factory=list)
    halt: Wait | None = None  # a wait that applies to every site
    at_page_limit: bool = False
    harvest_has_fallen: bool = False
    moved_on: bool = False  # a site has left the ready queue, so others may have come into view
    spare_at: float = inf  # when the budget next has a request to spend

    @property
    def is_closed(self) -> bool:
        return self.halt is not None or len(self.leases) >= self.room

    def admit(self, lease: Lease, link: Link, now: float) -> bool:
        """Add `lease` if there is room, and return True if so. A link suspected of killing workers goes alone."""
        alone = link.lost >= TRIED_ALONE_AFTER
        fits = not self.is_closed and not (alone and (self.leases or not self.idle))
        if fits:
            self.leases.append(lease)
        if alone and not self.halt:
            self.halt = Wait(now + BUSY_POLL_SECONDS, "a link that must be tried alone")
        return fits


class Leaser:
    """Grants leases, but only those that can start at once, so that no request waits in Scrapy's downloader."""

    def __init__(self, crawl_file: CrawlFile, ownership: Ownership, access: SiteAccess, random: Random) -> None:
        self._crawl_file = crawl_file
        self._ownership = ownership
        self._access = access
        shares = crawl_file.options.traffic.by_type()
        self._bounds = {traffic: ShareBounds(min(share.min, share.max), share.max) for traffic, share in shares.items()}
        self._awaited_examples = set(example_urls(crawl_file))
        self.run = Run(0.0, 0, 0, watches=False, harvest="")
        has_levels = crawl_file.options.order == "graded" and crawl_file.options.seeds  # own spiders set priorities
        self._random = random if has_levels else None
        self._due_link_at = 0.0

    def expect_due_link(self, due_at: float) -> None:
        self._due_link_at = min(self._due_link_at, due_at)

    def fill(self, transaction: Transaction, batch: LeaseBatch) -> None:
        """Lease links from the open sites that are ready into `batch`, and store the leases."""
        if transaction.now >= self._due_link_at:
            self._due_link_at = transaction.now + _DUE_POLL_SECONDS * max(len(self._ownership.workers), 1)
            _wake_due_links(transaction)
        self._apply_stops(transaction, batch)
        self._await_examples(transaction)
        if batch.halt:
            return
        sites = transaction.sites.ready(self._ownership.site_filter(transaction.now))
        likely = [site.key for site in sites[: batch.room + 2] if site.counts[State.QUEUED] and not site.blocked_by]
        transaction.links.claim_best(likely, self._head_length("", batch))
        for site in sites:
            if not batch.is_closed:
                self._serve(transaction, site, batch)
        if self.run.watches and self._crawl_file.options.recrawl.budget:
            self._spend_spare_budget(transaction, batch)
        transaction.checks.set_due([lease.check.link_id for lease in batch.leases if lease.check], None)
        transaction.links.apply(
            transitions.lease(link, is_handoff=self._ownership.is_handoff(link.url.site))
            for link in (lease.link for lease in batch.leases if lease.link and not lease.check)
        )
        self._access.grant(transaction, batch.leases)

    def _head_length(self, site: str, batch: LeaseBatch) -> int:
        """Return how many of a site's links to read: one more than can start, to learn what the next must wait for."""
        return min(self._crawl_file.policy(site).politeness.connections, batch.room) + 1 + self._ownership.lookahead()

    def _apply_stops(self, transaction: Transaction, batch: LeaseBatch) -> None:
        stop_after, soon = self._crawl_file.options.stop_after, transaction.now + BUSY_POLL_SECONDS
        if stop_after.harvest_rate and len((run := transaction.crawl.run()).harvest) >= HARVEST_WINDOW:
            batch.harvest_has_fallen = (run.harvest_rate or 0) < stop_after.harvest_rate
            batch.halt = Wait(soon, "stop_after.harvest_rate") if batch.harvest_has_fallen else None
        if stop_after.pages and not transaction.try_lock("stop_after.pages"):
            batch.halt = Wait(transaction.now + SHORT_POLL_SECONDS, "another worker")
        elif stop_after.pages:
            stored, pending = transaction.crawl.run_progress()
            batch.at_page_limit = stored >= stop_after.pages
            batch.room = min(batch.room, stop_after.pages - stored - pending)
            if batch.room <= 0:
                batch.halt = Wait(soon, "the last pages of stop_after.pages")

    def _await_examples(self, transaction: Transaction) -> None:
        """Update the set of topic examples that are still to be fetched.

        Other pages wait for the examples, up to a timeout, since they would otherwise be judged without them.
        """
        if self._awaited_examples and transaction.now < self.run.began_at + _EXAMPLES_TIMEOUT_SECONDS:
            links = transaction.links.by_url(self._awaited_examples).values()
            redirects = transaction.edges.outgoing(link.id for link in links if link.state is State.REDIRECTED)
            self._awaited_examples = {link.url for link in links if not _is_settled(link, link.id in redirects)}
            self._awaited_examples |= {edges[0].url for edges in redirects.values()}
        else:
            self._awaited_examples = set()

    def _serve(self, transaction: Transaction, site: Site, batch: LeaseBatch) -> None:
        self._ownership.clear_stale_handoff(site)
        site.reschedule(wait := None if site.blocked_by else self._lease_from_site(transaction, site, batch))
        batch.moved_on |= wait is None or wait.until > transaction.now

    def _spend_spare_budget(self, transaction: Transaction, batch: LeaseBatch) -> None:
        """Run the next check early if nothing is due and the budget has a request to spare."""
        now, rates = transaction.now, {"": self._crawl_file.policy("").rates[""]}
        has_room = not (batch.is_closed or batch.leases) and transaction.rates.free_at(rates) <= now
        if has_room and (site := bring_check_forward(transaction, self._crawl_file.options.recrawl.min, self._bounds)):
            self._serve(transaction, site, batch)
        free_at = transaction.rates.free_at(rates)
        idle_for = max(1 / rates[""], self._crawl_file.options.recrawl.min / 10)  # until more pages may be checked
        batch.spare_at = free_at if free_at > now or batch.leases else now + idle_for

    def _lease_from_site(self, transaction: Transaction, site: Site, batch: LeaseBatch) -> Wait | None:
        """Lease what can start on one site. Return what its next link waits for, or None if it has no more."""
        policy, now = self._crawl_file.policy(site.key), transaction.now
        if (
            (max_pages := policy.limits.pages_per_site)
            and site.counts[State.STORED] >= max_pages
            and site.counts[State.QUEUED]
        ):
            transaction.links.reject_ready(site.key, f"the site has reached limits.pages_per_site ({max_pages})")
        turn_wait = Wait(site.ready_at or now, "its turn")  # the site keeps its place until it is served
        queues = self._load_queues(transaction, site, self._head_length(site.key, batch))
        all_claimable = queues.keep(self._ownership.may_take)
        while entry := queues.peek_claimed():
            link = entry.link
            if self._awaited_examples and all(link.url.key != url.key for url in self._awaited_examples):
                return Wait(now + SHORT_POLL_SECONDS, "the topic's examples")
            lease = self._access.build_lease(transaction, link.url, entry)
            if wait := self._wait(transaction, site, lease, batch):
                return wait
            if batch.admit(lease, link, now):
                self._charge(transaction, site, lease)
                turn_wait = Wait(now, "its turn")
            else:
                return turn_wait
            if lease.link is None:
                return Wait(now + BUSY_POLL_SECONDS, "robots.txt")
            queues.serve(entry)
        if queues.has_locked_links:
            return Wait(now + SHORT_POLL_SECONDS, "another worker")
        if not all_claimable:
            site.handed_to = None  # a link that was handed off too often goes to the owner
            return Wait(now, "another worker")
        return self._wait_for_next_check(queues)

    def _wait_for_next_check(self, queues: TrafficQueues) -> Wait | None:
        if queues.next_check is not None and (self.run.watches or queues.next_check <= self.run.began_at):
            return Wait(queues.next_check, "its next check", ReasonCode.NEXT_CHECK)
        return None

    def _wait(self, transaction: Transaction, site: Site, lease: Lease, batch: LeaseBatch) -> Wait | None:
        """Return what keeps the lease from starting. The crawl-wide rate limit halts the whole batch instead."""
        if site.key in batch.reserved:
            return Wait(transaction.now + BUSY_POLL_SECONDS, "a pipeline's downloads")
        max_pages, is_new_page = self._crawl_file.policy(site.key).limits.pages_per_site, lease.link and not lease.check
        if max_pages and is_new_page and not lease.is_own_request:
            pending = site.counts[State.FETCHING] + sum(each.site == site.key for each in batch.leases)
            if pending and site.counts[State.STORED] + pending >= max_pages:
                return Wait(transaction.now + SHORT_POLL_SECONDS, "its answers")
        if wait := self._access.wait(transaction, site, lease) or self._wait_for_other_crawls(transaction, site):
            return wait
        wait = self._access.rate_wait(transaction, site)
        if wait and self._crawl_file.policy(site.key).rates.keys() == {""}:
            batch.halt, wait = wait, None
        return wait

    def _load_queues(self, transaction: Transaction, site: Site, count: int) -> TrafficQueues:
        queues = TrafficQueues(transaction, site, self._bounds)
        if site.counts[State.QUEUED]:
            queues.add_links(count, self._random)
        # A run that does not watch checks only what was due when it began, so that it ends.
        queues.add_checks(count, transaction.now if self.run.watches else self.run.began_at)
        return queues

    def _charge(self, transaction: Transaction, site: Site, lease: Lease) -> None:
        """Count a lease against the politeness limits, and against this crawl's turns on the site."""
        self._access.charge(transaction, site, lease)
        if self._ownership.other_crawls:
            site.pace.turn = max(site.next_turn, site.pace.turn)
            site.next_turn = site.pace.turn + 1 / self._crawl_file.options.weight

    def _wait_for_other_crawls(self, transaction: Transaction, site: Site) -> Wait | None:
        """Return a wait if it is another crawl's turn on the site.

        Crawls that want the same site take turns by weight. One that is late for its turn is not waited for.
        """
        if not self._ownership.other_crawls:
            return None
        now, clock = transaction.now, site.pace.turn
        turn = transaction.sites.other_crawls_turn(site, now - _TURN_TIMEOUT_SECONDS, now + SHORT_POLL_SECONDS)
        goes_first = turn is not None and max(turn, clock) < max(site.next_turn, clock)
        return Wait(now + SHORT_POLL_SECONDS, "another crawl's turn") if goes_first else None


def _is_settled(example: Link, has_edges: bool) -> bool:
    if example.state is State.REDIRECTED:
        return has_edges
    return example.value is not None if example.state is State.STORED else example.state not in _UNFETCHED


def _wake_due_links(transaction: Transaction) -> None:
    if due := transaction.links.due(_DUE_LINKS_PER_BATCH):
        transaction.sites.open_if_free(link.url.site for link in due)
        # Another worker may have woken some before their sites were locked.
        still_due = transaction.links.due(_DUE_LINKS_PER_BATCH)
        transaction.links.apply(transitions.requeue(link) for link in still_due if link.url.site in transaction.sites)
