"""Storing what a batch of fetches has brought, and learning from it."""

from collections.abc import Mapping, Sequence

from silkline.checks import Difference
from silkline.fetches import Fetch
from silkline.links import Link, State
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.traps import TrapRules
from silkline.runtime.changes import differences, log_changes
from silkline.runtime.deduplication import Judged, store_pages
from silkline.runtime.discovery import Discovery
from silkline.runtime.lines import note_yield
from silkline.runtime.planning import Planning, Seen
from silkline.runtime.yields import Yield, Yields
from silkline.stores.store import Transaction


class Harvest:
    def __init__(self, crawl_file: CrawlFile, discovery: Discovery, planning: Planning) -> None:
        self._dedup = crawl_file.options.dedup
        self._trap_rules = TrapRules(crawl_file.options.traps.exempt)
        self._discovery = discovery
        self._planning = planning

    def gather(
        self,
        transaction: Transaction,
        fetches: Mapping[Link, Fetch],
        new_links: Mapping[int, Sequence[int]],
        ancestors: Mapping[int, Link],
    ) -> None:
        outcomes = {link: fetch.outcome for link, fetch in fetches.items()}
        checks = transaction.checks.by_id(link.id for link in fetches)
        found = differences(outcomes, checks)
        log_changes(transaction, found, outcomes)
        stored = [link for link, outcome in outcomes.items() if outcome.state is State.STORED]
        # From here until the commit, other workers wait.
        last_cursor = transaction.crawl.count_pages(len(stored), sum(link.id in checks for link in stored))
        pages = [Judged(link, each.page, each.fingerprint) for link, each in outcomes.items() if each.page]
        gone = [link for link, change in found.items() if change is Difference.REMOVED and not outcomes[link].page]
        yields = store_pages(transaction, pages, gone, last_cursor, self._dedup) if pages or gone else []
        yields += [Yield(link, counts=not each.retry) for link, each in outcomes.items() if not each.page]
        firsts = [each for each in yields if each.link.id not in checks]
        Yields(transaction, self._trap_rules, ancestors).record(firsts, self._discovery)
        worths = {each.link: float(each.is_novel) for each in firsts}
        visits = []
        for link, fetch in fetches.items():
            news, worth = new_links.get(link.id, ()), worths.get(link, link.worth or 1.0)
            paid = worth if link in worths else float(link in found or bool(news))
            note_yield(transaction.sites[link.url.site], fetch.lease.traffic, paid)
            if fetch.outcome.page or (link.id in checks and not fetch.outcome.retry):
                visits.append(Seen(link, checks.get(link.id), fetch.outcome, found.get(link), news, worth))
        if visits:
            self._planning.plan(transaction, visits)
