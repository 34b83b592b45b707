"""Tells the user of pages that a killed run has left committed but not settled."""

from silkline.cli.output import command
from silkline.reports.site_status import worker_records
from silkline.rules.crawl_file import CrawlFile
from silkline.stores.store import Transaction


def unsettled_note(crawl_file: CrawlFile, transaction: Transaction) -> str | None:
    """Return a note on the unsettled fetches, unless there are none or a worker is about to settle them."""
    if not (count := transaction.unsettled.count()) or worker_records(transaction):
        return None
    return (
        f"Fetched and kept, but not yet exported or searched: {count:,}. "
        f"The next run settles them first: {command('crawl', crawl_file.path)}"
    )
