"""`silkline export`: checks the arguments and opens the output. `silkline.export` writes the formats."""

import sys
from contextlib import AbstractContextManager, closing, nullcontext
from gzip import GzipFile
from pathlib import Path
from typing import BinaryIO, cast

from silkline.cli.arguments import existing_store
from silkline.cli.output import counted, err
from silkline.cli.output_file import is_crawl_owned, open_output
from silkline.cli.unsettled import unsettled_note
from silkline.errors import UsageError
from silkline.export.records import (
    check_cursor,
    csv_columns,
    exported_records,
    parse_cursor,
    rendition_keys,
    write_csv,
    write_jsonl,
)
from silkline.rules.crawl_file import CrawlFile

_FORMATS_BY_SUFFIX = {".csv": "csv", ".csv.gz": "csv", ".warc": "warc", ".warc.gz": "warc"}


def export_pages(
    path: Path, *, format: str | None, hidden_too: bool, cursor: str, html: bool, markdown: bool, output: Path | None
) -> None:
    name = output.name.lower() if output else ""
    format = format or next((each for suffix, each in _FORMATS_BY_SUFFIX.items() if name.endswith(suffix)), "jsonl")
    renditions = rendition_keys(html=html, markdown=markdown)
    _check_format(format, renditions, output)
    after, crawl_file = parse_cursor(cursor), CrawlFile(path, fetching=False)
    if output and is_crawl_owned(output, crawl_file):
        raise UsageError(f"{output} is one of the crawl's own files, and was left as it is. Give another name.")
    if not (store := existing_store(crawl_file)):
        return
    gzip = name.endswith(".gz")
    with closing(store), store.read() as transaction:
        check_cursor(transaction, after)
        if note := unsettled_note(crawl_file, transaction):
            err.print(note)
        with open_output(output) as raw, _gzipped(raw, gzip and format != "warc") as file:
            if format == "warc":
                from silkline.export.warc import write_warc

                folder = crawl_file.folder
                if missing := write_warc(file, transaction, folder, after=after, hidden_too=hidden_too, gzip=gzip):
                    err.print(f"Not on this machine, and so only described: {counted(missing, 'media file')}.")
                return
            records = exported_records(transaction, after=after, hidden_too=hidden_too, html=html, markdown=markdown)
            if format == "csv":
                stored_fields = transaction.pages.field_names(after, include_hidden=hidden_too)
                write_csv(file, records, csv_columns(crawl_file, stored_fields, renditions), bom=bool(output))
            else:
                write_jsonl(file, records)


def _check_format(format: str, renditions: list[str], output: Path | None) -> None:
    if format not in ("jsonl", "csv", "warc"):
        raise UsageError(f'"{format}" is not a format. Use jsonl, csv or warc.')
    if format == "warc" and renditions:
        raise UsageError(f"--{renditions[0]} goes with jsonl or csv. A WARC file holds the bodies themselves.")
    if format == "warc" and output is None and sys.stdout.isatty():
        raise UsageError("A WARC file holds sites' raw bytes, which a terminal would obey. Add --output pages.warc.gz.")


def _gzipped(file: BinaryIO, enabled: bool) -> AbstractContextManager[BinaryIO]:
    return cast(BinaryIO, GzipFile("", "wb", fileobj=file)) if enabled else nullcontext(file)
