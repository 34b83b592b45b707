"""`silkline.Crawl`: runs a crawl and reads its results from Python."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from silkline.crawl.storage import find_store, is_left_embedded
from silkline.errors import StoreError, UsageError
from silkline.export.records import check_cursor, exported_records, parse_cursor
from silkline.library.child_process import run_in_child
from silkline.reports.explanation import explain
from silkline.reports.searching import search_page
from silkline.reports.site_status import status_records
from silkline.rules.crawl_dict import CrawlDict
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.seeds import url_argument
from silkline.stores.store import Store


class Crawl:
    """A crawl, from the path of a crawl file or from a dict with the same keys.

    Each method returns what a command prints with `--json`, and its keyword arguments are that command's options.
    A `Crawl` holds nothing open between calls, and threads may share it.
    Raises UsageError for a mistake in the configuration or the arguments, and SilklineError for any other failure.
    """

    def __init__(self, config: str | os.PathLike[str] | Mapping[str, Any]) -> None:
        # A later change of the working directory must not move the crawl.
        self._folder = Path.cwd()
        self._config: Path | dict[str, Any]
        if isinstance(config, Mapping):
            crawl_file: CrawlFile = CrawlDict(config, self._folder, fetching=False)
            self._config = crawl_file.source.data
        elif isinstance(config, str | os.PathLike):
            crawl_file = CrawlFile(Path(config), fetching=False)
            self._config = crawl_file.path.absolute()
        else:
            raise UsageError(f"Crawl takes the path of a crawl file or a dict, not {type(config).__name__}.")
        self._description = f"{crawl_file.name!r} in {crawl_file.folder}"

    def __repr__(self) -> str:
        return f"<Crawl {self._description}>"

    def run(
        self, *, watch: bool = False, workers: int = 1, capacity: int | None = None, verbose: bool = False
    ) -> dict[str, Any]:
        """Start or resume the crawl in a child process, and return its summary. Progress goes to `sys.stderr`.

        KeyboardInterrupt stops the crawl without losing anything, and is then raised again.
        Raises SilklineError if no seed could be fetched.
        """
        _check_count("workers", workers, 256)
        options = [f"--workers={workers}"]
        if capacity is not None:
            _check_count("capacity", capacity)
            options.append(f"--capacity={capacity}")
        options += [name for name, is_set in (("--watch", watch), ("--verbose", verbose)) if is_set]
        return run_in_child(self._load(), options)

    def pages(
        self, after: str | None = None, *, all: bool = False, html: bool = False, markdown: bool = False
    ) -> Iterator[dict[str, Any]]:
        """Iterate over the stored pages, oldest change first, as `silkline export` writes them.

        `after` is the `cursor` of the last page taken before. The pages come from one snapshot of the store.
        """
        cursor = parse_cursor("" if after is None else str(after))
        with self._opened() as (_, store):
            if store:
                with store.read() as transaction:
                    check_cursor(transaction, cursor)
                    records = exported_records(transaction, after=cursor, hidden_too=all, html=html, markdown=markdown)
                    yield from map(_as_printed, records)

    def search(self, query: str, *, limit: int = 10, page: int = 1, explain: bool = False) -> list[dict[str, Any]]:
        """Return one page of the hits for a query, best first. `explain` adds the parts of each score."""
        _check_count("limit", limit, 1000)
        _check_count("page", page)
        with self._opened() as (crawl_file, store):
            hits = search_page(crawl_file, store, query, limit=limit, page=page).hits if store else []
        return [_as_printed(hit.record(with_parts=explain)) for hit in hits]

    def explain(self, url: str) -> dict[str, Any]:
        """Return a URL's state, and why it was or was not fetched."""
        with self._opened() as (crawl_file, store):
            return _as_printed(explain(crawl_file, store, url_argument(url)))

    def status(self, *, workers: bool = False) -> list[dict[str, Any]]:
        """Return a dict for each site, or with `workers` for each running worker."""
        with self._opened() as (_, store):
            if not store:
                return []
            with store.read() as transaction:
                return [*map(_as_printed, status_records(transaction, only_workers=workers))]

    def _load(self) -> CrawlFile:
        """Read the configuration again, as every command does, so that edits to the file apply."""
        if isinstance(self._config, Path):
            return CrawlFile(self._config, fetching=False)
        return CrawlDict(self._config, self._folder, fetching=False)

    @contextmanager
    def _opened(self) -> Iterator[tuple[CrawlFile, Store | None]]:
        """Open the store for the duration of the block. It is None if the crawl has never run."""
        crawl_file = self._load()
        if store := find_store(crawl_file):
            with closing(store):
                yield crawl_file, store
        elif is_left_embedded(crawl_file):
            raise StoreError(f'"{crawl_file.name}" is still in its embedded store. `silkline migrate` copies it.')
        else:
            yield crawl_file, None


def _as_printed(record: dict[str, Any]) -> dict[str, Any]:
    """Replace enums and tuples with the strings and lists that a reader of `--json` gets."""
    plain: dict[str, Any] = json.loads(json.dumps(record))
    return plain


def _check_count(name: str, value: object, most: int | None = None) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or not 1 <= value <= (most or value):
        bounds = f"from 1 to {most:,}" if most else "of at least 1"
        raise UsageError(f"{name} must be a whole number {bounds}, not {value!r}.")
