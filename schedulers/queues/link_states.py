"""Recording what came of each lease. Every fetch ends here, whatever happened to it."""

from collections.abc import Sequence

from silkline.middlewares.traps.trap_detector import ancestors_of
from silkline.model.fetches import Fetch, Lease, Outcome
from silkline.model.links import MAX_REDIRECTS, Link, Retry, State
from silkline.model.sites import Site
from silkline.pipelines.storing.change_detection import is_inconclusive
from silkline.rules.crawl_file import CrawlFile
from silkline.schedulers.cluster.ownership import Ownership
from silkline.schedulers.discovery.cookie_gates import follow_redirect_back, reopen_gate
from silkline.schedulers.discovery.routes import Discovery
from silkline.schedulers.grading.learning import LinkLearner
from silkline.schedulers.grading.page_values import Harvest
from silkline.schedulers.queues.site_health import RETRY_WAITS, SiteRecords, owner_of
from silkline.schedulers.queues.traffic_queues import record_traffic_yield
from silkline.schedulers.revisits.planner import RevisitPlanner
from silkline.stores import transitions
from silkline.stores.store import Transaction
from silkline.stores.transitions import LinkChange

_SHAKY_AFTER = 3  # failures in a row; then other links go first, in case only these are broken
_LAST_IN_LINE = 2**30


class Completion:
    def __init__(
        self,
        crawl_file: CrawlFile,
        discovery: Discovery,
        ownership: Ownership,
        planner: RevisitPlanner,
        learner: LinkLearner,
    ) -> None:
        self._weighs_parents = learner.weighs_parents
        self._discovery = discovery
        self._planner = planner
        self._site_records = SiteRecords(crawl_file, ownership)
        self._harvest = Harvest(crawl_file, discovery, planner, learner)

    def record(self, transaction: Transaction, fetches: Sequence[Fetch]) -> None:
        standing = transaction.leases.release(fetch.lease.token for fetch in fetches)
        fetches = [fetch for fetch in fetches if fetch.lease.token in standing]
        ancestors = ancestors_of(transaction, (fetch.lease.link for fetch in fetches if fetch.lease.link))
        sites = [key for fetch in fetches for key in (fetch.lease.site, owner_of(fetch.lease))]
        sites += [link.url.site for link in ancestors.values()]
        edges = (edge for fetch in fetches for edge in fetch.outcome.edges)
        self._discovery.open_sites(transaction, sites, edges, known_too=self._weighs_parents)
        for fetch in fetches:
            self._site_records.record(transaction, fetch.lease, fetch.outcome)
        conclusive: dict[bool, list[Fetch]] = {True: [], False: []}
        for fetch in fetches:
            conclusive[not is_inconclusive(fetch.lease, fetch.outcome)].append(fetch)
        self._put_off(transaction, conclusive[False])
        ended = self._settle(transaction, conclusive[True])
        found = {link: fetch.outcome.edges for link, fetch in ended.items() if fetch.outcome.replaces_edges}
        listings = [link for link in found if ended[link].outcome.listing]
        listed_before = transaction.edges.leaving(link.id for link in listings) if listings else {}
        new_links = self._discovery.follow(transaction, found)
        for link in listings:
            self._planner.heed_dates(transaction, listed_before[link.id], ended[link].outcome)
        for link, fetch in ended.items():
            if fetch.outcome.state is State.REDIRECTED and self._discovery.accepts(link, found[link][0]):
                set_cookies = bool(fetch.lease.download and fetch.lease.download.cookies_set)
                follow_redirect_back(transaction, link, found[link][0], set_cookies=set_cookies)
        if ended := {
            link: each for link, each in ended.items() if each.outcome.state is not State.QUEUED and not link.request
        }:
            self._harvest.gather(transaction, ended, new_links, ancestors)

    def _settle(self, transaction: Transaction, fetches: Sequence[Fetch]) -> dict[Link, Fetch]:
        """Give each link its new state."""
        # Read again: a shorter route to a link may have been found while it was being fetched.
        links = transaction.links.by_id(fetch.lease.link.id for fetch in fetches if fetch.lease.link)
        changes, ended = [], {}
        for lease, outcome in ((fetch.lease, fetch.outcome) for fetch in fetches):
            if lease.link is None:
                continue
            link = links[lease.link.id]
            if outcome.state is State.REDIRECTED and len(link.via) >= MAX_REDIRECTS:
                outcome = Outcome(State.FAILED, f"more than {MAX_REDIRECTS} redirects in a row")
            changes.append(self._transition(transaction.now, transaction.sites[lease.site], link, lease, outcome))
            ended[link] = Fetch(lease, outcome)
        transaction.links.apply(changes)
        return ended

    def _put_off(self, transaction: Transaction, fetches: Sequence[Fetch]) -> None:
        """Checks that showed nothing leave their links and pages as they are."""
        failed, put_back = [], []
        for lease, outcome in ((fetch.lease, fetch.outcome) for fetch in fetches):
            assert lease.check
            assert lease.link
            if outcome.state is State.QUEUED:
                put_back.append(lease.check)
                continue
            failed.append(lease.check)
            if outcome.state is State.REDIRECTED:
                lease.check.redirects += 1
                reopen_gate(transaction, lease.link, outcome.edges[0])
            record_traffic_yield(transaction.sites[lease.site], lease.traffic, 0.0)
            transaction.links.apply(
                [transitions.note_failed_check(lease.link, f"its last check failed: {outcome.reason}")]
            )
        self._planner.put_off(transaction, failed, put_back)

    def _transition(self, now: float, site: Site, link: Link, lease: Lease, outcome: Outcome) -> LinkChange:
        if outcome.state is State.QUEUED:
            return transitions.put_back(link)
        if outcome.retry is Retry.SOON and link.attempts < len(RETRY_WAITS):
            change = transitions.retry(link, outcome.reason, now + RETRY_WAITS[link.attempts])
            if site.failures >= _SHAKY_AFTER and not link.attempts:
                change |= transitions.update(link, priority=_LAST_IN_LINE)
        else:
            change = self._finish(now, link, lease, outcome)
        if lease.download:
            change |= transitions.update(link, http_status=lease.download.status, fetched_at=now)
        return change

    def _finish(self, now: float, link: Link, lease: Lease, outcome: Outcome) -> LinkChange:
        reason, retry, due_at, attempts = outcome.reason, outcome.retry, None, 0
        if retry is Retry.SOON:
            reason, retry = f"{reason}, on {link.attempts + 1} tries", Retry.NEXT_RUN
        elif retry is Retry.NEW_ROBOTS:
            due_at = lease.robots.expires_at
        elif outcome.state is State.FAILED and link.depth == 0:  # the user expects each run to try the seeds
            retry = Retry.NEXT_RUN
        if retry is Retry.NEXT_RUN and self._planner.watches:  # a watch has no next run
            due_at = now + self._planner.wait_after(max(link.attempts - len(RETRY_WAITS), 0))
            attempts = link.attempts + 1
        return transitions.finish(
            link, outcome.state, reason, outcome.code, retry=retry, due_at=due_at, attempts=attempts
        )
