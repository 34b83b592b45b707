"""`silkline export`: checks the arguments and opens the output. `silkline.export` writes the formats."""

import re
import sys
from contextlib import AbstractContextManager, closing, nullcontext
from gzip import GzipFile
from pathlib import Path
from typing import BinaryIO, cast

from silkline.cli.arguments import existing_store
from silkline.cli.output import counted, err
from silkline.cli.output_file import is_crawl_owned, open_output
from silkline.errors import UsageError
from silkline.export.records import csv_columns, exported_records, rendition_keys, write_csv, write_jsonl
from silkline.rules.crawl_file import CrawlFile
from silkline.stores.store import Store

_FORMATS_BY_SUFFIX = {".csv": "csv", ".csv.gz": "csv", ".warc": "warc", ".warc.gz": "warc"}


def export_pages(
    path: Path, *, format: str | None, hidden_too: bool, cursor: str, html: bool, markdown: bool, output: Path | None
) -> None:
    name = output.name.lower() if output else ""
    format = format or next((each for suffix, each in _FORMATS_BY_SUFFIX.items() if name.endswith(suffix)), "jsonl")
    _check_format(format, rendition_keys(html=html, markdown=markdown), output)
    if not re.fullmatch(r"[0-9]{0,18}", cursor):
        raise UsageError(f'"{cursor}" is not a cursor. Pass the "cursor" of the last line that you took.')
    after, crawl_file = int(cursor or 0), CrawlFile(path, fetching=False)
    if output and is_crawl_owned(output, crawl_file):
        raise UsageError(f"{output} is one of the crawl's own files, and was left as it is. Give another name.")
    if not (store := existing_store(crawl_file)):
        return
    gzip = name.endswith(".gz")
    with closing(store):
        _check_cursor(store, after)
        with open_output(output) as raw, _gzipped(raw, gzip and format != "warc") as file:
            if format == "warc":
                from silkline.export.warc import write_warc

                if missing := write_warc(file, store, crawl_file.folder, after=after, hidden_too=hidden_too, gzip=gzip):
                    err.print(f"Not on this machine, and so only described: {counted(missing, 'media file')}.")
                return
            records = exported_records(store, after=after, hidden_too=hidden_too, html=html, markdown=markdown)
            with closing(records):
                if format == "csv":
                    write_csv(file, records, csv_columns(crawl_file, html=html, markdown=markdown), bom=bool(output))
                else:
                    write_jsonl(file, records)


def _check_format(format: str, renditions: list[str], output: Path | None) -> None:
    if format not in ("jsonl", "csv", "warc"):
        raise UsageError(f'"{format}" is not a format. Use jsonl, csv or warc.')
    if format == "warc" and renditions:
        raise UsageError(f"--{renditions[0]} goes with jsonl or csv. A WARC file holds the bodies themselves.")
    if format == "warc" and output is None and sys.stdout.isatty():
        raise UsageError("A WARC file holds sites' raw bytes, which a terminal would obey. Add --output pages.warc.gz.")


def _check_cursor(store: Store, after: int) -> None:
    with store.read() as transaction:
        last = transaction.pages.last_cursor()
    if after > last:
        raise UsageError(f"The cursor {after} is not from this store, whose last is {last}. Export without --after.")


def _gzipped(file: BinaryIO, enabled: bool) -> AbstractContextManager[BinaryIO]:
    return cast(BinaryIO, GzipFile("", "wb", fileobj=file)) if enabled else nullcontext(file)
