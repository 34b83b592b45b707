"""The part of `silkline status` that says what the requests went on, and what they gave."""

from collections import Counter

from silkline.cli.output import counted, out, print_table
from silkline.model.links import Traffic
from silkline.model.urls import site_name
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.units import format_duration
from silkline.stores.store import Transaction

_MOST_TRAPS = 30


def print_schedule(crawl_file: CrawlFile, transaction: Transaction) -> None:
    sums = transaction.reports.sums()
    requests = +Counter(sums.traffic)
    if sums.harvest_rate is not None:
        what, recent = "on topic" if crawl_file.options.topic else "new and good", transaction.crawl.run().harvest_rate
        lately = "" if recent is None else f"; {recent:.0%} of the latest"
        out.print(f"Harvest rate: {sums.harvest_rate:.0%} of the pages are {what}{lately}.")
    if requests:
        shares = (f"{traffic} {requests[traffic] / requests.total():.0%}" for traffic in Traffic if requests[traffic])
        due = transaction.checks.count_due(transaction.now)
        out.print(f"Traffic: {', '.join(shares)}." + (f" Due for a check: {counted(due, 'page')}." if due else ""))


def print_traps(transaction: Transaction) -> None:
    if traps := transaction.pattern_stats.traps():
        rows = (
            [
                site_name(trap.subject.site),
                str(trap.subject),
                trap.streak,
                held,
                trap.retry_at and f"in {format_duration(max(trap.retry_at - transaction.now, 0))}",
            ]
            for trap, held in traps[:_MOST_TRAPS]
        )
        out.print()
        print_table(out, rows, ["site", "trap", "barren fetches", "links held", "next try"])
        out.print("To crawl one all the same, `silkline explain` gives the line to add for any of its links.")
