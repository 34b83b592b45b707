"""`silkline status`."""

from collections import defaultdict
from heapq import nlargest
from pathlib import Path
from typing import Any

from silkline.cli.output import ago, command, counted, err, out, print_json, print_table
from silkline.cli.yields import media_by_site, print_schedule, print_traps, trap_record
from silkline.links import State, Traffic
from silkline.pages import iso_time
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.units import format_duration
from silkline.runtime.liveness import host_name, is_alive
from silkline.runtime.storage import embedded_file, find_store
from silkline.stores.leases import WorkerRow
from silkline.stores.sites import NEXT_CHECK, Site
from silkline.stores.store import Store, Transaction
from silkline.urls import site_name

_MOST_SITES = 30
_MOST_REASONS = 8


def existing_store(crawl_file: CrawlFile) -> Store | None:
    """None, after saying so, if the crawl has never run."""
    store = find_store(crawl_file)
    if store is None and crawl_file.options.store.links and embedded_file(crawl_file).exists():
        err.print(f'"{crawl_file.name}" is still in its embedded store. Run: {command("migrate", crawl_file.path)}')
    elif store is None:
        err.print(f'"{crawl_file.name}" has not been crawled yet. Run: {command("crawl", crawl_file.path)}')
    return store


def show_status(path: Path, *, only_workers: bool, as_json: bool) -> None:
    crawl_file = CrawlFile(path, fetching=False)
    if not (store := existing_store(crawl_file)):
        return
    with store.read() as transaction:
        workers = [
            _worker_record(each, transaction.now)
            for each in transaction.leases.workers()
            if is_alive(each, transaction.now)
        ]
        if as_json:
            refused = transaction.outbox.refused_by_site()
            traps, media = defaultdict(list), media_by_site(crawl_file, transaction)
            for trap, held in transaction.tallies.traps():
                traps[trap.subject.site].append(trap_record(trap, held))
            sites = (
                _record(transaction, site, media.get(site.key, 0))
                | {"refused": refused.get(site.key, 0), "traps": traps.get(site.key, [])}
                for site in transaction.sites.in_use()
            )
            for record in workers if only_workers else sites:
                print_json(record)
            return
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
            print_traps(transaction)
            _print_outbox(crawl_file, transaction)


def waiting(transaction: Transaction, site: Site) -> str | None:
    """What keeps a site's queued links from being fetched this moment."""
    if not site.counts[State.QUEUED]:
        return None
    if site.blocked_by:
        return "`silkline resume`"
    if site.ready_at is None or site.waits_for == NEXT_CHECK:
        return "another try at links that failed"
    if site.ready_at > transaction.now and site.waits_for:
        return f"{site.waits_for}, for {format_duration(site.ready_at - transaction.now)} more"
    return None


def labelled(counts: dict[str, int]) -> str:
    parts = (
        f"{count:,} of low quality" if kind == "low_quality" else counted(count, f"{kind} duplicate")
        for kind, count in counts.items()
        if count
    )
    return f"Among the pages: {', '.join(parts)}." if any(counts.values()) else ""


def _record(transaction: Transaction, site: Site, media: int) -> dict[str, Any]:
    pages = site.counts[State.STORED] - media
    return {
        "site": site_name(site.key),
        **{state.value: count for state, count in site.counts.items()},
        "last_success": site.last_success and iso_time(site.last_success),
        "last_new_page": site.last_new_page and iso_time(site.last_new_page),
        "problem": site.problem,
        "paused": site.blocked_by is not None,
        "waiting_for": waiting(transaction, site),
        "slowdown": round(site.pace.slowdown, 3),
        "harvest_rate": round(min(site.harvested / pages, 1), 3) if pages > 0 else None,
        "traffic": {traffic: site.requests.get(traffic, 0) for traffic in Traffic},
        "next_check": None if site.check_at is None else iso_time(max(site.check_at, transaction.now)),
        "junk_share": round(site.junk_share, 2),
    }


def _worker_record(worker: WorkerRow, now: float) -> dict[str, Any]:
    counts = {"load": worker.load, "capacity": worker.capacity, "fetches": worker.fetches}
    silent_for = round(max(now - worker.heartbeat_at, 0), 1)
    return {"worker": f"{host_name(worker)}:{worker.pid}", "pid": worker.pid, **counts, "silent_for": silent_for}


def _print_outbox(crawl_file: CrawlFile, transaction: Transaction) -> None:
    if unsent := transaction.outbox.unsent():
        out.print(f"\n{counted(unsent, 'page')} not yet on the search server.")
    if refusals := transaction.outbox.refusals():
        out.print()
        rows = ([count, reason, url[:100]] for reason, count, url in refusals[:_MOST_REASONS])
        print_table(out, rows, ["refused", "by the search server, because", "such as"])
        refused = counted(transaction.outbox.refused(), "refused page")
        out.print(f"To send the {refused} again: {command('resend', crawl_file.path)}")


def _print_status(crawl_file: CrawlFile, transaction: Transaction, *, running: bool) -> None:
    totals = transaction.reports.totals()
    out.print("\n" * running + ", ".join(f"{count:,} {state}" for state, count in totals.items()))
    if labels := labelled(transaction.reports.label_counts()):
        out.print(labels)
    print_schedule(crawl_file, transaction)
    out.print()
    sites = nlargest(_MOST_SITES + 1, transaction.sites.in_use(), key=lambda site: sum(site.counts.values()))
    if sites:
        header = ["site", "stored", "queued", "failed", "last page", "note"]
        print_table(out, (_row(transaction, site) for site in sites[:_MOST_SITES]), header)
    if len(sites) > _MOST_SITES:
        out.print(f"These are the {_MOST_SITES} largest sites; --json lists all.")
    for state in (State.FAILED, State.SKIPPED, State.REJECTED):
        if totals[state]:
            out.print()
            reasons = transaction.reports.commonest_reasons(state, _MOST_REASONS)
            rows: list[list[object]] = [[count, reason, url[:100]] for reason, count, url in reasons]
            if others := totals[state] - sum(count for _, count, _ in reasons):
                rows.append([others, "more, not broken down", ""])
            print_table(out, rows, [state, "because", "such as"])
    if totals[State.QUEUED] + totals[State.FETCHING] and not running:
        out.print(f"\nTo go on: {command('crawl', crawl_file.path)}")


def _row(transaction: Transaction, site: Site) -> list[object]:
    wait = None if site.blocked_by else waiting(transaction, site)
    junk = "slowed down: mostly junk" if site.gives_junk else None
    note = "; ".join(filter(None, [wait and f"waiting: {wait}", site.problem, junk]))
    counts = (site.counts[state] for state in (State.STORED, State.QUEUED, State.FAILED))
    return [site_name(site.key), *counts, ago(site.last_new_page, transaction.now), note]
