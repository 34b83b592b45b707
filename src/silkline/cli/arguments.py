"""Resolves the FILE and URL arguments that commands share."""

from silkline.cli.output import command, err
from silkline.crawl.storage import embedded_file, find_store
from silkline.errors import UsageError
from silkline.model.urls import Url
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.seeds import parse_seed
from silkline.stores.store import Store


def existing_store(crawl_file: CrawlFile) -> Store | None:
    """Open the crawl's store. If there is none, print the command that creates it and return None."""
    store = find_store(crawl_file)
    if store is None and crawl_file.options.store.links and embedded_file(crawl_file).exists():
        err.print(f'"{crawl_file.name}" is still in its embedded store. Run: {command("migrate", crawl_file.path)}')
    elif store is None:
        err.print(f'"{crawl_file.name}" has not been crawled yet. Run: {command("crawl", crawl_file.path)}')
    return store


def url_argument(text: str) -> Url:
    """Parse a URL from the command line. Raises UsageError if it is invalid."""
    try:
        return parse_seed(text)
    except ValueError as error:
        raise UsageError(str(error)) from None
