"""Builds the parts of a crawl, and lists the steps of recording in order.

This is the one module that knows every feature. scrapy_settings.py, beside it, lists the Scrapy components.
"""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from random import Random

from scrapy import signals
from scrapy.crawler import Crawler

from silkline.crawl.dropped_pages import components_digest, offer_dropped_pages_again
from silkline.crawl.edits import apply_crawl_file, begin_run, config_digests_of
from silkline.crawl.stats import CrawlStats
from silkline.crawl.storage import open_store
from silkline.fetching.component_errors import ComponentErrors
from silkline.fetching.page_items import PageItems
from silkline.fetching.shutdown import Shutdown
from silkline.fetching.store_thread import StoreThread
from silkline.fetching.subrequests import SubRequests
from silkline.middlewares.challenges import Alerts
from silkline.middlewares.cookies import save_cookies
from silkline.middlewares.politeness.pace_recorder import PaceRecorder
from silkline.middlewares.traps.trap_detector import TrapDetector, load_ancestors, release_late_holds
from silkline.middlewares.traps.trap_filter import TrapFilter
from silkline.middlewares.traps.trap_rules import TrapRules
from silkline.model.fetches import Fetch, Lease
from silkline.model.links import LinkCandidate
from silkline.pipelines.dedup.stages import build_fingerprint
from silkline.pipelines.dedup.verdicts import judge_duplicates
from silkline.pipelines.storing.change_detection import log_changes
from silkline.pipelines.storing.commit import Recorder, lock_crawl, save_pages
from silkline.pipelines.storing.indexing import BackgroundIndexer
from silkline.pipelines.storing.relay import Relay, relaying
from silkline.pipelines.storing.settler import Settler, leave_for_settling, remove_settled
from silkline.pipelines.storing.sinks import Sinks
from silkline.plugins import LinkFilter
from silkline.readers.reader_pool import ReaderPool
from silkline.readers.sizing import pool_size
from silkline.recording import FetchResult, LinkHook, Phase, Step, update_sites
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.expansion import Expansion
from silkline.rules.plugin_loader import Loaded, load_link_filters, load_listeners, load_page_sinks, load_revisit_policy
from silkline.rules.seed_survey import SeedSurvey
from silkline.schedulers.background_loops import BackgroundLoops
from silkline.schedulers.backlog import Backlog
from silkline.schedulers.cluster.heartbeat import Heartbeat
from silkline.schedulers.cluster.liveness import this_worker
from silkline.schedulers.cluster.ownership import Ownership
from silkline.schedulers.cluster.proximity import hand_off_sites
from silkline.schedulers.committer import Committer
from silkline.schedulers.discovery.cookie_gates import follow_redirects_back, reopen_cookie_gates
from silkline.schedulers.discovery.edge_steps import EdgeSteps
from silkline.schedulers.discovery.routes import Discovery
from silkline.schedulers.frontier import Frontier
from silkline.schedulers.grading.learning import LinkLearner
from silkline.schedulers.grading.model_updater import ModelUpdater
from silkline.schedulers.grading.page_values import PageValues
from silkline.schedulers.plugin_guards import GuardedPolicy
from silkline.schedulers.queues.leasing import Leaser
from silkline.schedulers.queues.link_states import LinkStates, release_leases
from silkline.schedulers.queues.site_access import SiteAccess
from silkline.schedulers.queues.site_health import record_site_health
from silkline.schedulers.queues.traffic_queues import record_failed_checks, record_traffic_yields
from silkline.schedulers.revisits.listed_dates import apply_listed_dates
from silkline.schedulers.revisits.planner import RevisitPlanner
from silkline.schedulers.revisits.revisit_policy import ChkPolicy
from silkline.schedulers.standings import StandingsUpdater
from silkline.schedulers.upkeep import Upkeep
from silkline.schedulers.worker import Worker
from silkline.spiders.reading.link_requests import LinkRequests
from silkline.spiders.reading.responses import ResponseReader
from silkline.stores.store import Store, Transaction
from silkline.threads import ThreadPool

logger = logging.getLogger(__name__)


class FrontierParts:
    """The parts that work on the link store. They block, and need neither an event loop nor a network."""

    def __init__(
        self, store: Store, crawl_file: CrawlFile, filters: Sequence[Loaded[LinkFilter]], capacity: int, random: Random
    ) -> None:
        self.store = store
        self.crawl_file = crawl_file
        self.expansion = Expansion(crawl_file, filters, time.time)
        self.learner = LinkLearner(crawl_file, random)
        self.topic_judge = self.learner.judge
        self.stats = CrawlStats()
        self._filters = filters

        options, learner = crawl_file.options, self.learner
        ownership = Ownership(options.partition, this_worker(store.crawl, capacity))
        policy = GuardedPolicy(load_revisit_policy(crawl_file), ChkPolicy())
        self._planner = planner = RevisitPlanner(crawl_file, policy, learner.standings)
        trap_rules = TrapRules(options.traps.exempt)
        trap_filter = TrapFilter(trap_rules, self.expansion)
        values = PageValues(self.topic_judge)

        link_hooks: list[LinkHook] = [learner.grader.set_first_priorities, trap_filter.hold_back]
        new_discovery = partial(
            Discovery, crawl_file, self.expansion, link_hooks, updates_known_links=learner.uses_parents
        )
        # On PostgreSQL committing and settling have a thread each. A discovery's cache must not be shared between two.
        self._discovery = discovery = new_discovery()
        late_discovery = discovery if store.database.embedded else new_discovery()
        edges, late_edges = (EdgeSteps(each, self.expansion.scope) for each in (discovery, late_discovery))

        # What the fetches showed of their sites. These run under the sites' locks, when the worker next leases.
        site_steps: list[Step] = [
            PaceRecorder(crawl_file).record,
            record_site_health,
            partial(hand_off_sites, ownership),
            save_cookies,
        ]
        # What is safe once it is committed, and needs no lock that another worker needs.
        commit_steps: list[Step] = [
            # Give each fetched link its new state. Inconclusive checks leave theirs as it is.
            reopen_cookie_gates,
            planner.postpone_checks,
            record_failed_checks,
            LinkStates(planner.retry_wait).update,
            # Find new links.
            edges.follow_own_requests,
        ]
        # What needs one order over the whole crawl.
        settle_steps: list[Step] = [
            load_ancestors,
            # Find the links that the commit has left.
            partial(apply_listed_dates, options.recrawl.min),
            late_edges.follow_the_rest,
            partial(follow_redirects_back, self.expansion),
            # Store the pages.
            log_changes,
            lock_crawl,
            partial(judge_duplicates, options.dedup),
            save_pages,
            # Learn from the pages, and plan their next visits.
            TrapDetector(trap_rules, trap_filter, late_discovery, discovery.forget_known_links).detect,
            values.assess,
            values.count_harvest,
            record_traffic_yields,
            learner.learn,
            planner.plan_visits,
        ]

        self._models, self._edges, self._late_edges = ModelUpdater(store, learner), edges, late_edges
        self._late_discovery = late_discovery
        if store.database.embedded:
            self._recorder, settler = self._record_at_once(site_steps, commit_steps, settle_steps), None
        else:
            self._recorder, settler = self._commit_alone(commit_steps), self._settle_later(settle_steps)

        self.heartbeat = Heartbeat(store, ownership.me)
        self._standings_updater = StandingsUpdater(store, learner.standings, learner.regrade, planner.plan_again)
        self.upkeep = Upkeep(store, self.heartbeat, settler, self._models, self._standings_updater)
        access = SiteAccess(crawl_file, ownership)
        leaser = Leaser(crawl_file, ownership, access, random)
        self.frontier = Frontier(store, ownership, self.heartbeat, self.upkeep, access, leaser, site_steps)

    def _record_at_once(self, site_steps: list[Step], commit_steps: list[Step], settle_steps: list[Step]) -> Recorder:
        """SQLite has one writer, so there all phases share a transaction."""

        def prepare(fetches: Sequence[Fetch]) -> None:
            self._models.prepare_for((each.lease.link, each.outcome) for each in fetches)
            self._edges.filter_fetches(fetches, only_ordinary=False)

        first: list[Step] = [release_leases, self._edges.open_sites, partial(update_sites, site_steps)]
        phase = Phase(first + commit_steps + settle_steps, self.stats.count_both, self._discovery.undo)
        return Recorder(self.store, phase, prepare)

    def _commit_alone(self, commit_steps: list[Step]) -> Recorder:
        edges = self._edges
        steps: list[Step] = [release_leases, edges.open_sites, *commit_steps, edges.follow_ordinary, leave_for_settling]
        phase = Phase(steps, self.stats.count_committed, self._discovery.undo)
        return Recorder(self.store, phase, partial(edges.filter_fetches, only_ordinary=True))

    def _settle_later(self, settle_steps: list[Step]) -> Settler:
        def prepare(results: Sequence[FetchResult]) -> None:
            self._models.prepare_for((each.link, each.outcome) for each in results)
            self._late_edges.filter_results(results)

        # First correct what commits have rejected on grounds that settling was just changing.
        first: list[Step] = [self._late_edges.open_sites, self._late_edges.recheck_scope, release_late_holds]
        phase = Phase([*first, *settle_steps, remove_settled], self.stats.count_settled, self._late_discovery.undo)
        return Settler(self.store, phase, prepare, self._planner.retry_wait)

    def commit(self, candidates: Sequence[LinkCandidate], fetches: Sequence[Fetch]) -> None:
        """Add links that have no parent, and then commit the fetches."""
        if candidates:
            self._recorder.add(partial(self._discovery.add, candidates=candidates))
        self._recorder.record(fetches)

    def join(self, seeds: SeedSurvey, *, as_helper: bool = False, watch: bool = False) -> float:
        """Apply the crawl file to the store, and join the run or begin one. Return the run's age in seconds.

        The worker that begins a run decides whether it watches. A helper of `--workers` never begins one.
        """
        crawl_file = self.crawl_file
        digests = config_digests_of(crawl_file, seeds, self._filters, self.learner, self.store)

        def prepare(transaction: Transaction, is_alone: bool) -> None:
            alone = is_alone and not as_helper
            self._standings_updater.check_for_ranking(transaction)
            if crawl_file.is_scratch:
                transaction.cookies.update(crawl_file.saved_cookies(), [])
            else:
                apply_crawl_file(transaction, crawl_file, seeds, digests, self._discovery, self.learner, alone=alone)
            if alone:
                begin_run(transaction, watch=watch)

        age = self.frontier.join(digests, prepare)
        self._late_discovery.forget_known_links()  # an edit may have followed its settling
        self._planner.watches = watches = self.frontier.watches
        if watch and not watches:
            logger.warning("This worker joins a run that was begun without --watch, and will end with it.")
        if watches and (budget := crawl_file.options.recrawl.budget):
            crawl_file.cap_rate(budget)
            self._planner.budget = crawl_file.policy("").rates[""]
        return age


class CrawlParts(FrontierParts):
    """Everything that one process needs to crawl. A `Component` is given the attributes that its constructor names.

    Building it blocks: it checks the seeds and plugins, opens the store, applies the crawl file and joins the run.
    `workers` is the number of processes that share this machine's cores.
    """

    def __init__(
        self,
        crawl_file: CrawlFile,
        capacity: int,
        *,
        watch: bool = False,
        as_helper: bool = False,
        workers: int = 1,
        interrupt: threading.Event | None = None,
    ) -> None:
        self.shutdown = shutdown = Shutdown(interrupt)
        self.seeds = SeedSurvey(crawl_file)
        filters = load_link_filters(crawl_file)
        self.sinks = Sinks(load_page_sinks(crawl_file))
        self.alerts = Alerts(crawl_file.name, load_listeners(crawl_file), shutdown)
        store = open_store(crawl_file)
        super().__init__(store, crawl_file, filters, capacity, Random())
        self._run_age = self.join(self.seeds, as_helper=as_helper, watch=watch)

        self.relay = Relay(store, store.search, self.frontier.me.id) if store.search else None
        self.store_thread = StoreThread(store, shutdown)
        is_shared = not store.database.embedded
        commit_thread, upkeep_thread = (ThreadPool(n) if is_shared else self.store_thread for n in ("commit", "upkeep"))
        self._threads = [self.store_thread, commit_thread, upkeep_thread]
        committer = Committer(commit_thread, self.commit, self._after_commit, runs_beside_leasing=is_shared)
        self._loops = BackgroundLoops(store, self.heartbeat, self.upkeep, self._threads, shutdown)
        backlog = Backlog(crawl_file, is_embedded=not is_shared)
        self.worker = Worker(self.frontier, self.heartbeat, backlog, committer, self.store_thread, shutdown)
        self.readers = ReaderPool(pool_size(crawl_file.options.reader_processes, workers), shutdown.interruptible)
        self.worker.is_backed_up = lambda: self.readers.is_full() or self._loops.is_stuck
        self.complete = self.worker.complete
        self.set_aside = self.worker.set_aside
        self.lease_direct = self.worker.direct_downloads.lease
        self.run_id = str(self.frontier.run_began_at)
        self.crawler: Crawler | None = None

    def attach(self, crawler: Crawler) -> None:
        """Build the parts of a focused crawl that need Scrapy's crawler."""
        self.crawler = crawler
        self.subrequests = SubRequests(crawler, self.crawl_file, self.shutdown)
        fingerprinter = partial(build_fingerprint, stages=self.crawl_file.options.dedup.stages)
        self.reader = ResponseReader(
            self.crawl_file,
            self.expansion,
            self.subrequests,
            self.shutdown,
            self.store_thread,
            self.readers,
            fingerprinter,
        )
        self.component_errors = ComponentErrors(crawler, self.shutdown)
        self.link_requests = LinkRequests(crawler, self.reader, self.component_errors)
        self.page_items = PageItems()
        crawler.signals.connect(self.reader.close, signals.spider_closed)
        crawler.signals.connect(self.readers.close, signals.spider_closed)

    async def run(self, start: Callable[[Lease], None], on_idle: Callable[[], None]) -> None:
        """Run the worker and its background tasks until the run ends. An error is left in `shutdown.error`."""
        limit = self.crawl_file.options.stop_after.time
        try:
            if self.crawler:
                self.stats.publish_to(self.crawler.stats)
                digest = components_digest(self.crawler.settings)
                await self.store_thread.run(offer_dropped_pages_again, self.store, digest)
            async with (  # these end from last to first
                BackgroundIndexer(self.crawl_file, self.store, self.shutdown).running(),
                self.alerts.running(),
                self.worker.leaving_at_end(),
                self._loops.beating(),
                relaying(self.relay, self.shutdown),
                self._loops.keeping_up(self._after_upkeep),
                self.sinks.opened(),
            ):
                await self.worker.run(start, on_idle, limit - self._run_age if limit else None)
            await self.store_thread.run(self.stats.publish_totals, self.store)
        except Exception as error:
            self.shutdown.fail(error)
        finally:
            for thread in set(self._threads):
                thread.close()

    def _after_commit(self, fetches: Sequence[Fetch]) -> None:
        self.alerts.announce(fetches)
        self.stats.publish()
        self._loops.note_commit()

    def _after_upkeep(self) -> None:
        self.stats.publish()
        self.worker.wake()
