"""`silkline status`: reports on links, sites, workers, traffic and traps."""

from collections import Counter
from contextlib import closing
from heapq import nlargest
from pathlib import Path

from silkline.cli.arguments import existing_store
from silkline.cli.output import ago, command, counted, out, print_json, print_table
from silkline.cli.unsettled import unsettled_note
from silkline.model.links import State, Traffic
from silkline.model.sites import Site
from silkline.model.urls import site_name
from silkline.reports.site_status import status_records, waiting, worker_records
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.units import format_duration
from silkline.stores.store import Transaction

_MAX_SITES = 30
_MAX_REASONS = 8
_MAX_TRAPS = 30


def show_status(path: Path, *, only_workers: bool, as_json: bool) -> None:
    crawl_file = CrawlFile(path, fetching=False)
    if not (store := existing_store(crawl_file)):
        return
    with closing(store), store.read() as transaction:
        if as_json:
            for record in status_records(transaction, only_workers=only_workers):
                print_json(record)
            return
        workers = worker_records(transaction)
        activity = f"running with {counted(len(workers), 'worker')}" if workers else "not running"
        out.print(f"{crawl_file.name}: {activity}", style="bold")
        if workers:
            rows = (
                [
                    each["worker"],
                    f"{each['load']} of {each['capacity']}",
                    each["fetches"],
                    f"{each['silent_for']:g}s ago",
                ]
                for each in workers
            )
            print_table(out, rows, ["worker", "load", "fetches", "heartbeat"])
        if not only_workers:
            _print_status(crawl_file, transaction, running=bool(workers))
            _print_traps(transaction)
            if note := unsettled_note(crawl_file, transaction):
                out.print(f"\n{note}")
            _print_outbox(crawl_file, transaction)


def labelled(counts: dict[str, int]) -> str:
    """Describe the counts of duplicate and low-quality pages in a sentence; empty if there are none."""
    parts = (
        f"{count:,} of low quality" if kind == "low_quality" else counted(count, f"{kind} duplicate")
        for kind, count in counts.items()
        if count
    )
    return f"Among the pages: {', '.join(parts)}." if any(counts.values()) else ""


def _print_outbox(crawl_file: CrawlFile, transaction: Transaction) -> None:
    if unsent := transaction.outbox.count_unsent():
        out.print(f"\n{counted(unsent, 'page')} not yet on the search server.")
    if refusals := transaction.outbox.refusals():
        out.print()
        rows = ([count, reason, url[:100]] for reason, count, url in refusals[:_MAX_REASONS])
        print_table(out, rows, ["refused", "by the search server, because", "such as"])
        refused = counted(transaction.outbox.count_refused(), "refused page")
        out.print(f"To send the {refused} again: {command('resend', crawl_file.path)}")


def _print_status(crawl_file: CrawlFile, transaction: Transaction, *, running: bool) -> None:
    totals = transaction.reports.totals()
    out.print("\n" * running + ", ".join(f"{count:,} {state}" for state, count in totals.items()))
    if labels := labelled(transaction.reports.label_counts()):
        out.print(labels)
    _print_traffic(crawl_file, transaction)
    out.print()
    sites = nlargest(_MAX_SITES + 1, transaction.sites.in_use(), key=lambda site: sum(site.counts.values()))
    if sites:
        header = ["site", "stored", "queued", "failed", "last page", "note"]
        print_table(out, (_row(transaction, site) for site in sites[:_MAX_SITES]), header)
    if len(sites) > _MAX_SITES:
        out.print(f"These are the {_MAX_SITES} largest sites; --json lists all.")
    for state in (State.FAILED, State.SKIPPED, State.REJECTED):
        if totals[state]:
            out.print()
            reasons = transaction.reports.commonest_reasons(state, _MAX_REASONS)
            rows: list[list[object]] = [[count, reason, url[:100]] for reason, count, url in reasons]
            if others := totals[state] - sum(count for _, count, _ in reasons):
                rows.append([others, "more, not broken down", ""])
            print_table(out, rows, [state, "because", "such as"])
    if paused := transaction.sites.blocked():
        out.print(f"\nTo ask a paused site again: {command('resume', crawl_file.path, site_name(paused[0].key))}")
    elif totals[State.QUEUED] + totals[State.FETCHING] and not running:
        out.print(f"\nTo go on: {command('crawl', crawl_file.path)}")


def _row(transaction: Transaction, site: Site) -> list[object]:
    wait = None if site.blocked_by else waiting(transaction, site)
    junk = "slowed down: mostly junk" if site.gives_junk else None
    note = "; ".join(filter(None, [wait and f"waiting: {wait}", site.problem, junk]))
    counts = (site.counts[state] for state in (State.STORED, State.QUEUED, State.FAILED))
    return [site_name(site.key), *counts, ago(site.last_new_page, transaction.now), note]


def _print_traffic(crawl_file: CrawlFile, transaction: Transaction) -> None:
    sums = transaction.reports.crawl_totals()
    requests = +Counter(sums.traffic)
    if sums.harvest_rate is not None:
        what, recent = "on topic" if crawl_file.options.topic else "new and good", transaction.crawl.run().harvest_rate
        lately = "" if recent is None else f"; {recent:.0%} of the latest"
        out.print(f"Harvest rate: {sums.harvest_rate:.0%} of the pages are {what}{lately}.")
    if requests:
        shares = (f"{traffic} {requests[traffic] / requests.total():.0%}" for traffic in Traffic if requests[traffic])
        due = transaction.checks.count_due(transaction.now)
        out.print(f"Traffic: {', '.join(shares)}." + (f" Due for a check: {counted(due, 'page')}." if due else ""))


def _print_traps(transaction: Transaction) -> None:
    if traps := transaction.pattern_stats.traps():
        rows = (
            [
                site_name(trap.key.site),
                str(trap.key),
                trap.streak,
                held,
                trap.retry_at and f"in {format_duration(max(trap.retry_at - transaction.now, 0))}",
            ]
            for trap, held in traps[:_MAX_TRAPS]
        )
        out.print()
        print_table(out, rows, ["site", "trap", "barren fetches", "links held", "next try"])
        out.print("To crawl one all the same, `silkline explain` gives the line to add for any of its links.")
