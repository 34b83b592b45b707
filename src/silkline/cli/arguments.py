"""Opens the store of the crawl that a command's FILE argument names."""

from silkline.cli.output import command, err
from silkline.crawl.storage import find_store, is_left_embedded
from silkline.rules.crawl_file import CrawlFile
from silkline.stores.store import Store


def existing_store(crawl_file: CrawlFile) -> Store | None:
    """Open the crawl's store. If there is none, print the command that creates it and return None."""
    store = find_store(crawl_file)
    if store is None and is_left_embedded(crawl_file):
        err.print(f'"{crawl_file.name}" is still in its embedded store. Run: {command("migrate", crawl_file.path)}')
    elif store is None:
        err.print(f'"{crawl_file.name}" has not been crawled yet. Run: {command("crawl", crawl_file.path)}')
    return store
