"""The summary printed at the end of a run, with suggested next commands."""

from itertools import islice

from silkline.cli.output import command, counted, err, print_table
from silkline.cli.status import labelled
from silkline.crawl.assembly import CrawlParts
from silkline.errors import SilklineError
from silkline.fetching.shutdown import FinishReason
from silkline.middlewares.rendering.installation import no_browser_warning
from silkline.model.fingerprints import Kind
from silkline.model.links import State
from silkline.reports.run_summary import MAX_SITES_LISTED, RunSummary
from silkline.rules.units import format_duration
from silkline.schedulers.queues.site_health import no_seed_was_fetched

_HEADLINES = {
    FinishReason.FINISHED: "Finished",
    FinishReason.PAGE_LIMIT: "Stopped at stop_after.pages",
    FinishReason.TIME_LIMIT: "Stopped at stop_after.time",
    FinishReason.HARVEST_LIMIT: "Stopped at stop_after.harvest_rate",
    FinishReason.INTERRUPTED: "Stopped",
}


class Summary:
    """Prints the results of a run, and says whether it failed for want of a seed."""

    def __init__(self, parts: CrawlParts, seconds: float) -> None:
        self._path = parts.crawl_file.path
        self._finish_reason = parts.shutdown.reason or FinishReason.INTERRUPTED
        self._pause = parts.worker.pause if self._finish_reason is FinishReason.FINISHED else None
        with parts.store.read() as transaction:
            self.run = RunSummary(parts.crawl_file, transaction, self._finish_reason, seconds)
            self._totals = self.run.totals
            fetched = sum(self._totals[state] for state in (State.STORED, State.SKIPPED, State.FAILED))
            only_seeds = fetched <= parts.seeds.count and not self._totals[State.QUEUED]
            self._rejections = transaction.reports.commonest_reasons(State.REJECTED, 3) if only_seeds else []
            is_interrupted = self._finish_reason is FinishReason.INTERRUPTED
            self.no_seed_answered = not is_interrupted and no_seed_was_fetched(transaction)

    def require_a_seed(self) -> None:
        """Raise SilklineError if no seed could be fetched. Its notes give each site's reason."""
        if self.no_seed_answered:
            error = SilklineError("No seed could be fetched.")
            for site, why in self.run.empty_sites.items():
                error.add_note(f"{site}: {why}")
            raise error

    def print(self) -> None:
        run = f"{counted(self.run.new_pages, 'new page')} in {format_duration(self.run.seconds)}"
        err.print(f"{_HEADLINES[self._finish_reason]}: {run}.", style="bold")
        checks, changed, removed = self.run.checks, self.run.changed, self.run.removed
        if checks or removed:
            err.print(f"{counted(checks, 'check')} of earlier pages; {changed:,} changed, {removed:,} removed.")
        if self.run.harvest_rate is not None and self._finish_reason is not FinishReason.HARVEST_LIMIT:
            err.print(f"Of its latest pages, {self.run.harvest_rate:.0%} were on topic.")
        counts = ", ".join(f"{count:,} {state}" for state, count in self._totals.items() if count)
        err.print(f"Links in all: {counts}.")
        if labels := labelled(self.run.labels):
            err.print(labels)
        if self.run.traps:
            err.print(f"Cut off for giving nothing new: {counted(self.run.traps, 'URL pattern')}.")
        if self._pause and self._totals[State.QUEUED]:
            err.print(
                f"The next link is due in {format_duration(self._pause.seconds)}. It waits for {self._pause.reason}."
            )
        if self.run.unsent or self.run.refused:
            err.print(f"Not on the search server: {self.run.unsent:,} unsent, {self.run.refused:,} refused.")
        self._print_problems()

    def _print_problems(self) -> None:
        if self.run.unrendered:
            err.print(no_browser_warning(self.run.unrendered, self.run.remedy))
        if self.run.empty_sites:
            err.print(f"\n{counted(self.run.empty_count, 'site')} gave nothing:")
            print_table(err, ([f"  {site}", why] for site, why in self.run.empty_sites.items()))
        if self.run.paused_sites:
            err.print(f"\n{counted(len(self.run.paused_sites), 'site')} paused until you resume:")
            listed = islice(self.run.paused_sites.items(), MAX_SITES_LISTED)
            print_table(err, ([f"  {site}", why] for site, why in listed))
        if self._rejections:
            err.print("\nThe crawl got no further than its seeds. Links were rejected because:")
            print_table(err, ([count, reason, example] for reason, count, example in self._rejections))

    def print_next_steps(self) -> None:
        steps = [(command("crawl", self._path), "go on from here")] if self._totals[State.QUEUED] else []
        if paused := next(iter(self.run.paused_sites), None):
            steps.insert(0, (command("resume", self._path, paused), "let a paused site be asked again"))
        if self._totals[State.STORED]:
            steps.append((command("export", self._path, "> pages.jsonl"), "get the pages"))
        if self.run.checks:
            steps.append((command("changes", self._path), "see what is new, changed or removed"))
        if any(self.run.labels[kind] for kind in Kind):
            steps.append((command("duplicates", self._path), "see which pages repeat which"))
        if self.run.unsent or self.run.refused:
            steps.append((command("resend", self._path), "send what the search server lacks"))
        steps.append((command("status", self._path), "see each site, and what failed"))
        steps.append((command("explain", self._path, "URL"), "see why a URL was or was not fetched"))
        err.print("\nNext:")
        for line, purpose in steps:
            err.print(f"  {line:{max(len(each) for each, _ in steps)}}  # {purpose}")
