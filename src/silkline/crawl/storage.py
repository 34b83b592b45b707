"""Opens the stores that a crawl file names."""

from pathlib import Path

from silkline.errors import SilklineError, UsageError
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.values import STORE_CHECKS, from_environment
from silkline.stores.database import Database, make_folder_for
from silkline.stores.search.mapping import index_name
from silkline.stores.search.server_index import SearchServer
from silkline.stores.store import Store

FILE_NAME = "crawl.db"
_SQLITE_PREFIX = "sqlite:///"


def open_store(crawl_file: CrawlFile, *, migrating: bool = False) -> Store:
    """Open the crawl's store for writing, and create whatever is missing."""
    search, database = _search_server(crawl_file), _database(crawl_file)
    if database.embedded:
        make_folder_for(Path(database.label))
    if search:
        search.prepare()
    store = Store.open(database, crawl_file.name, search)
    if not migrating and needs_migration(crawl_file, store):
        migrate = f"Copy it there with `silkline migrate {crawl_file.path}`. " if crawl_file.options.seeds else ""
        raise SilklineError(
            f"This crawl is in {embedded_file(crawl_file)}, and not in {database.label}. "
            f"{migrate}To start afresh there, delete that file."
        )
    return store


def find_store(crawl_file: CrawlFile) -> Store | None:
    """Open the crawl's store for reading. Return None if the crawl has never run."""
    database = _database(crawl_file)
    if database.embedded and not Path(database.label).exists():
        return None
    if not (store := Store.find(database, crawl_file.name, _search_server(crawl_file))):
        database.close()
    return store


def embedded_file(crawl_file: CrawlFile) -> Path:
    """Return the SQLite file that holds the crawl when `store.links` is not set."""
    return crawl_file.data_folder / FILE_NAME


def store_file(crawl_file: CrawlFile) -> Path | None:
    """Return the SQLite file in use, or None if the link store is on a server."""
    database = _database(crawl_file)
    return Path(database.label) if database.embedded else None


def is_left_embedded(crawl_file: CrawlFile) -> bool:
    """For a crawl that `find_store` does not find, return True if that is because it has not been migrated."""
    return bool(crawl_file.options.store.links) and embedded_file(crawl_file).exists()


def needs_migration(crawl_file: CrawlFile, store: Store) -> bool:
    """Return True if the crawl began in its embedded store, and `store` holds none of it."""
    if store.database.label == str(embedded_file(crawl_file)) or not embedded_file(crawl_file).exists():
        return False
    with store.read() as transaction:
        return transaction.crawl.config_digests().judging_digest is None


def _database(crawl_file: CrawlFile) -> Database:
    url = _store_option(crawl_file, "links")
    if url is None:
        return Database.in_file(embedded_file(crawl_file))
    return (
        Database.in_file(crawl_file.folder / url.removeprefix(_SQLITE_PREFIX))
        if url.startswith(_SQLITE_PREFIX)
        else Database.on_server(url)
    )


def _search_server(crawl_file: CrawlFile) -> SearchServer | None:
    url = _store_option(crawl_file, "pages")
    if url is None:
        return None
    options = crawl_file.options.store
    index = options.index or index_name(crawl_file.name)
    return SearchServer(url, index, api_key=_store_option(crawl_file, "api_key"), ca_file=options.ca_file)


def _store_option(crawl_file: CrawlFile, key: str) -> str | None:
    """Return an option under `store` with its environment variables expanded.

    Even a command that fetches nothing needs these variables.
    """
    value = getattr(crawl_file.options.store, key)
    try:
        return value and STORE_CHECKS[key](from_environment(value))
    except ValueError as error:
        raise UsageError(f"{crawl_file.source.place(('store', key))}: store.{key}: {error}") from None
