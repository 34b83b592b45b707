"""The results of a run, for `silkline crawl` and `Crawl.run`."""

from typing import Any

from silkline.fetching.shutdown import FinishReason
from silkline.model.checks import ChangeKind
from silkline.model.links import State
from silkline.model.sites import Site
from silkline.model.urls import site_name
from silkline.rules.crawl_file import CrawlFile
from silkline.stores.store import Transaction

MAX_SITES_LISTED = 20


class RunSummary:
    """The results of a run, read from the store when it ends."""

    def __init__(self, crawl_file: CrawlFile, transaction: Transaction, ended: FinishReason, seconds: float) -> None:
        self.ended, self.seconds = ended, seconds
        self.totals, run = transaction.reports.totals(), transaction.crawl.run()
        self.new_pages, self.checks = run.pages - run.checks, run.checks
        changes = transaction.changes.counts(run.began_at)
        self.changed, self.removed = changes[ChangeKind.CHANGED], changes[ChangeKind.REMOVED]
        self.harvest_rate = run.harvest_rate if crawl_file.options.topic else None
        self.labels, self.traps = transaction.reports.label_counts(), len(transaction.pattern_stats.traps())
        self.unrendered, self.remedy = transaction.renderings.unrendered(run.began_at)
        self.unsent, self.refused = transaction.outbox.count_unsent(), transaction.outbox.count_refused()
        self.empty_count, empty = transaction.sites.without_pages(MAX_SITES_LISTED)
        self.empty_sites = {site_name(site.key): _why_empty(transaction, site) for site in empty}
        self.paused_sites = {site_name(site.key): site.blocked_by for site in transaction.sites.blocked()}

    def record(self) -> dict[str, Any]:
        """Return the summary as `--json` prints it."""
        return {
            "ended": self.ended,
            "seconds": round(self.seconds, 1),
            "new_pages": self.new_pages,
            "checked": self.checks,
            "changed": self.changed,
            "removed": self.removed,
            "harvest_rate": self.harvest_rate,
            **{state.value: count for state, count in self.totals.items()},
            "labelled": self.labels,
            "traps": self.traps,
            "needed_browser": self.unrendered,
            "unsent": self.unsent,
            "refused": self.refused,
            "empty_sites": self.empty_sites,
            "paused_sites": self.paused_sites,
        }


def _why_empty(transaction: Transaction, site: Site) -> str:
    if site.problem:
        return site.problem
    states = (State.FAILED, State.SKIPPED)
    reasons = (found for state in states for found in transaction.reports.commonest_reasons(state, 1, site.key))
    return next((reason for reason, _, _ in reasons), "")
