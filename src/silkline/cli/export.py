"""`silkline export`."""

import codecs
import csv
import re
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, closing, nullcontext
from gzip import GzipFile
from pathlib import Path
from typing import Any, BinaryIO, cast

from silkline.cli.arguments import existing_store
from silkline.cli.output_file import belongs_to_the_crawl, opened
from silkline.errors import UsageError
from silkline.model.pages import Page
from silkline.rules.crawl_file import CrawlFile
from silkline.text import csv_cell, json_line

_CSV_COLUMNS = (
    *("id", "cursor", "gone", "url", "title", "text", "text_hash", "fields", "links", "labels", "content_type"),
    *("language", "published_at", "first_seen", "changed_at", "fetched_at", "depth", "kind"),
    *("relevance", "duplicate_of", "duplicate_kind", "details"),
)
_ENDINGS = {".csv": "csv", ".csv.gz": "csv", ".warc": "warc", ".warc.gz": "warc"}


def export_pages(
    path: Path, *, format: str | None, hidden_too: bool, cursor: str, html: bool, markdown: bool, output: Path | None
) -> None:
    name = output.name.lower() if output else ""
    format = format or next((each for ending, each in _ENDINGS.items() if name.endswith(ending)), "jsonl")
    added = [key for key, is_wanted in (("html", html), ("markdown", markdown)) if is_wanted]
    _check_format(format, added, output)
    if not re.fullmatch(r"[0-9]{0,18}", cursor):
        raise UsageError(f'"{cursor}" is not a cursor. Pass the "cursor" of the last line that you took.')
    after, crawl_file = int(cursor or 0), CrawlFile(path, fetching=False)
    if output and belongs_to_the_crawl(output, crawl_file):
        raise UsageError(f"{output} is one of the crawl's own files, and was left as it is. Give another name.")
    if not (store := existing_store(crawl_file)):
        return
    with closing(store), store.read() as transaction:
        if after > (last := transaction.pages.last_cursor()):
            raise UsageError(
                f"The cursor {after} is not from this store, whose last is {last}. Export without --after."
            )
        pages = transaction.pages.after(after, hidden_too=hidden_too, bodies=bool(added) or format == "warc")
        records = (stored.record(hidden_too=hidden_too) | _renditions(stored.page, added) for stored in pages)
        with opened(output) as raw, _packed(raw, name.endswith(".gz") and format != "warc") as file:
            if format == "warc":
                from silkline.export.warc import write_warc

                write_warc(file, pages, crawl_file.folder, hidden_too=hidden_too, gzip=name.endswith(".gz"))
            elif format == "csv":
                file.write(codecs.BOM_UTF8 if output else b"")  # without it, Excel does not read CSV as UTF-8
                _write_csv(file, records, [*_CSV_COLUMNS, *_field_columns(crawl_file), *added])
            else:
                file.writelines(json_line(record).encode() for record in records)


def _check_format(format: str, added: list[str], output: Path | None) -> None:
    if format not in ("jsonl", "csv", "warc"):
        raise UsageError(f'"{format}" is not a format. Use jsonl, csv or warc.')
    if format == "warc" and added:
        raise UsageError(f"--{added[0]} goes with jsonl or csv. A WARC file holds the bodies themselves.")
    if format == "warc" and output is None and sys.stdout.isatty():
        raise UsageError("A WARC file holds sites' raw bytes, which a terminal would obey. Add --output pages.warc.gz.")


def _renditions(page: Page, keys: list[str]) -> dict[str, str | None]:
    if not keys:
        return {}
    from silkline.documents.as_html import page_as_html
    from silkline.documents.as_markdown import page_as_markdown

    return {key: page_as_html(page) if key == "html" else page_as_markdown(page) for key in keys}


def _packed(file: BinaryIO, wanted: bool) -> AbstractContextManager[BinaryIO]:
    return cast(BinaryIO, GzipFile("", "wb", fileobj=file)) if wanted else nullcontext(file)


def _field_columns(crawl_file: CrawlFile) -> list[str]:
    rules = (rule for policy in crawl_file.policies() for rule in policy.rules.values())
    return list(dict.fromkeys(f"fields.{name}" for rule in rules for name in rule.fields))


def _write_csv(file: BinaryIO, records: Iterable[dict[str, Any]], columns: list[str]) -> None:
    writer = csv.writer(codecs.getwriter("utf-8")(file), quoting=csv.QUOTE_ALL)
    writer.writerow(columns)
    for record in records:
        record |= {f"fields.{name}": value for name, value in record["fields"].items()}
        writer.writerow(csv_cell(record.get(column)) for column in columns)
