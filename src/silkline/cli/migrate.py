"""`silkline migrate` and `silkline resend`: copy stored data to the database and search servers."""

import time
from pathlib import Path

from silkline.cli.arguments import existing_store
from silkline.cli.output import command, counted, err
from silkline.crawl.edits import move_pages
from silkline.crawl.storage import embedded_file, needs_migration, open_store
from silkline.errors import SilklineError, UsageError
from silkline.pipelines.storing.relay import FINAL_STALL_TIMEOUT_SECONDS, Relay
from silkline.rules.crawl_file import CrawlFile
from silkline.schedulers.cluster import liveness
from silkline.stores.database import Database
from silkline.stores.store import Store, Transaction
from silkline.stores.transfer import copy_crawl

_REPORTED_TABLES = ("links", "edges", "pages")


def migrate_crawl(path: Path) -> None:
    crawl_file = CrawlFile(path, fetching=False)
    file, options = embedded_file(crawl_file), crawl_file.options.store
    if not (options.links or options.pages):
        raise UsageError(f"{path}: name the servers first, as store.links, store.pages or both.")
    source = Store.find(Database.in_file(file), crawl_file.name) if file.exists() else None
    if source is None:
        raise SilklineError(f"There is nothing to copy: {file} holds no crawl of this name.")
    with source.write(exclusive=True) as transaction:
        _require_stopped(transaction)
    target = open_store(crawl_file, migrating=True)
    if needs_migration(crawl_file, target):
        copy_crawl(source, target, _report)
        err.print(f"The crawl is now in {target.database.label}. {file} is as it was, and can be deleted.")
    elif options.links:
        err.print(f"{target.database.label} holds this crawl already, so no link was copied.")
    if target.search:
        with target.write(exclusive=True) as transaction:
            config_digests = transaction.crawl.config_digests()
            if config_digests.search_index != target.search.index:
                _require_stopped(transaction)
                move_pages(transaction, config_digests.search_index, target.search.index)
                transaction.crawl.save_config_digests(config_digests._replace(search_index=target.search.index))
        _send_outbox(path, target)
    err.print(f"To go on: {command('crawl', path)}")


def resend_pages(path: Path) -> None:
    crawl_file = CrawlFile(path, fetching=False)
    if not crawl_file.options.store.pages:
        raise UsageError(f"{path}: this crawl has no search server under store.pages.")
    if store := existing_store(crawl_file):
        assert store.search
        store.search.prepare()
        with store.write() as transaction:
            transaction.outbox.retry_refused()
        _send_outbox(path, store)


def _send_outbox(path: Path, store: Store) -> None:
    assert store.search
    relay = Relay(store, store.search)
    with store.write() as transaction:
        liveness.remove_dead_workers(transaction)
        err.print(f"Sending {counted(transaction.outbox.count_unsent(), 'page')} to {store.search.label}.")
    while not relay.finish():
        time.sleep(relay.send_batch())
        relay.raise_if_stalled(FINAL_STALL_TIMEOUT_SECONDS)
    with store.read() as transaction:
        if refused := transaction.outbox.count_refused():
            raise SilklineError(f"The server refused {counted(refused, 'page')}. See why: {command('status', path)}")
    err.print(f'Every page is in the index "{store.search.index}".')


def _require_stopped(transaction: Transaction) -> None:
    if liveness.remove_dead_workers(transaction):
        raise SilklineError("The crawl is running. Stop it first.")


def _report(table: str, rows: int) -> None:
    if table in _REPORTED_TABLES:
        err.print(f"Copied {counted(rows, table.removesuffix('s'))}.")
