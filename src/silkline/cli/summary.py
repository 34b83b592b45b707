"""The summary printed at the end of a run, with suggested next commands."""

from itertools import islice
from typing import Any

from silkline.cli.output import command, counted, err, print_table
from silkline.cli.status import labelled
from silkline.crawl.assembly import CrawlParts
from silkline.fetching.shutdown import FinishReason
from silkline.middlewares.rendering.installation import no_browser_warning
from silkline.model.checks import ChangeKind
from silkline.model.fingerprints import Kind
from silkline.model.links import State
from silkline.model.sites import Site
from silkline.model.urls import site_name
from silkline.rules.units import format_duration
from silkline.stores.store import Transaction

_MAX_SITES_LISTED = 20
_HEADLINES = {
    FinishReason.FINISHED: "Finished",
    FinishReason.PAGE_LIMIT: "Stopped at stop_after.pages",
    FinishReason.TIME_LIMIT: "Stopped at stop_after.time",
    FinishReason.HARVEST_LIMIT: "Stopped at stop_after.harvest_rate",
    FinishReason.INTERRUPTED: "Stopped",
}


class Summary:
    """The results of a run, read from the store when it ends."""

    def __init__(self, parts: CrawlParts, seconds: float) -> None:
        self._path = parts.crawl_file.path
        self._finish_reason = parts.shutdown.reason or FinishReason.INTERRUPTED
        self._seconds = seconds
        self._pause = parts.worker.pause if self._finish_reason is FinishReason.FINISHED else None
        with parts.store.read() as transaction:
            self._totals, run = transaction.reports.totals(), transaction.crawl.run()
            self._new_pages, self._checks = run.pages - run.checks, run.checks
            self._changes = transaction.changes.counts(run.began_at)
            self._harvest_rate = run.harvest_rate if parts.crawl_file.options.topic else None
            self._labels, self._traps = transaction.reports.label_counts(), len(transaction.pattern_stats.traps())
            self._unrendered, self._remedy = transaction.renderings.unrendered(run.began_at)
            self._unsent = transaction.outbox.count_unsent()
            self._refused = transaction.outbox.count_refused()
            self._empty_count, empty = transaction.sites.without_pages(_MAX_SITES_LISTED)
            self._empty_sites = {site_name(site.key): _why_empty(transaction, site) for site in empty}
            self._paused = {site_name(site.key): site.blocked_by for site in transaction.sites.blocked()}
            fetched = sum(self._totals[state] for state in (State.STORED, State.SKIPPED, State.FAILED))
            only_seeds = fetched <= parts.seeds.count and not self._totals[State.QUEUED]
            self._rejections = transaction.reports.commonest_reasons(State.REJECTED, 3) if only_seeds else []
            gave_up = self._finish_reason is not FinishReason.INTERRUPTED and (
                bool(empty) or not self._totals[State.QUEUED]
            )
            self.no_seed_answered = gave_up and not transaction.reports.any_seed_answered()

    def record(self) -> dict[str, Any]:
        """Return the summary as `--json` prints it."""
        return {
            "ended": self._finish_reason,
            "seconds": round(self._seconds, 1),
            "new_pages": self._new_pages,
            "checked": self._checks,
            "changed": self._changes[ChangeKind.CHANGED],
            "removed": self._changes[ChangeKind.REMOVED],
            "harvest_rate": self._harvest_rate,
            **{state.value: count for state, count in self._totals.items()},
            "labelled": self._labels,
            "traps": self._traps,
            "needed_browser": self._unrendered,
            "unsent": self._unsent,
            "refused": self._refused,
            "empty_sites": self._empty_sites,
            "paused_sites": self._paused,
        }

    def print(self) -> None:
        run = f"{counted(self._new_pages, 'new page')} in {format_duration(self._seconds)}"
        err.print(f"{_HEADLINES[self._finish_reason]}: {run}.", style="bold")
        changed, removed = self._changes[ChangeKind.CHANGED], self._changes[ChangeKind.REMOVED]
        if self._checks or removed:
            err.print(f"{counted(self._checks, 'check')} of earlier pages; {changed:,} changed, {removed:,} removed.")
        if self._harvest_rate is not None and self._finish_reason is not FinishReason.HARVEST_LIMIT:
            err.print(f"Of its latest pages, {self._harvest_rate:.0%} were on topic.")
        counts = ", ".join(f"{count:,} {state}" for state, count in self._totals.items() if count)
        err.print(f"Links in all: {counts}.")
        if labels := labelled(self._labels):
            err.print(labels)
        if self._traps:
            err.print(f"Cut off for giving nothing new: {counted(self._traps, 'URL pattern')}.")
        if self._pause and self._totals[State.QUEUED]:
            err.print(
                f"The next link is due in {format_duration(self._pause.seconds)}. It waits for {self._pause.reason}."
            )
        if self._unsent or self._refused:
            err.print(f"Not on the search server: {self._unsent:,} unsent, {self._refused:,} refused.")
        self._print_problems()

    def _print_problems(self) -> None:
        if self._unrendered:
            err.print(no_browser_warning(self._unrendered, self._remedy))
        if self._empty_sites:
            err.print(f"\n{counted(self._empty_count, 'site')} gave nothing:")
            print_table(err, ([f"  {site}", why] for site, why in self._empty_sites.items()))
        if self._paused:
            err.print(f"\n{counted(len(self._paused), 'site')} paused until you resume:")
            print_table(err, ([f"  {site}", why] for site, why in islice(self._paused.items(), _MAX_SITES_LISTED)))
        if self._rejections:
            err.print("\nThe crawl got no further than its seeds. Links were rejected because:")
            print_table(err, ([count, reason, example] for reason, count, example in self._rejections))

    def print_next_steps(self) -> None:
        steps = [(command("crawl", self._path), "go on from here")] if self._totals[State.QUEUED] else []
        if self._paused:
            steps.insert(
                0, (command("resume", self._path, next(iter(self._paused))), "let a paused site be asked again")
            )
        if self._totals[State.STORED]:
            steps.append((command("export", self._path, "> pages.jsonl"), "get the pages"))
        if self._checks:
            steps.append((command("changes", self._path), "see what is new, changed or removed"))
        if any(self._labels[kind] for kind in Kind):
            steps.append((command("duplicates", self._path), "see which pages repeat which"))
        if self._unsent or self._refused:
            steps.append((command("resend", self._path), "send what the search server lacks"))
        steps.append((command("status", self._path), "see each site, and what failed"))
        steps.append((command("explain", self._path, "URL"), "see why a URL was or was not fetched"))
        err.print("\nNext:")
        for line, purpose in steps:
            err.print(f"  {line:{max(len(each) for each, _ in steps)}}  # {purpose}")


def _why_empty(transaction: Transaction, site: Site) -> str:
    if site.problem:
        return site.problem
    states = (State.FAILED, State.SKIPPED)
    reasons = (found for state in states for found in transaction.reports.commonest_reasons(state, 1, site.key))
    return next((reason for reason, _, _ in reasons), "")
