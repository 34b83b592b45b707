"""Reads stored pages as export records, and writes records as JSON Lines or CSV."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any, BinaryIO

from silkline.errors import UsageError
from silkline.model.pages import Page
from silkline.readers.reader_pool import ReaderPool
from silkline.rules.crawl_file import CrawlFile
from silkline.stores.store import Transaction
from silkline.text import csv_cell, json_line

_CSV_COLUMNS = (
    *("id", "cursor", "gone", "url", "title", "text", "text_hash", "fields", "links", "labels", "content_type"),
    *("language", "published_at", "first_seen", "changed_at", "fetched_at", "depth", "kind"),
    *("relevance", "duplicate_of", "duplicate_kind", "details"),
)
_MAX_UNNAMED_FIELD_COLUMNS = 1000  # names may come from sites, and a spreadsheet holds only 16,384 columns


def parse_cursor(cursor: str) -> int:
    """Parse a cursor that the user gave. The empty string stands for the start."""
    if not re.fullmatch(r"[0-9]{0,18}", cursor):
        raise UsageError(f'"{cursor}" is not a cursor. Pass the "cursor" of the last line that you took.')
    return int(cursor or 0)


def check_cursor(transaction: Transaction, after: int) -> None:
    """Raise UsageError if the cursor is beyond the store's last."""
    if after > (last := transaction.pages.last_cursor()):
        raise UsageError(f"The cursor {after} is not from this store, whose last is {last}. Export without --after.")


def exported_records(
    transaction: Transaction, *, after: int = 0, hidden_too: bool = False, html: bool = False, markdown: bool = False
) -> Iterator[dict[str, Any]]:
    """Yield a record for each page that has changed since the cursor `after`, in cursor order.

    `hidden_too` includes duplicates, junk, off-topic and gone pages. `html` and `markdown` add keys of those names.
    """
    keys = rendition_keys(html=html, markdown=markdown)
    with closing(ReaderPool()) as readers:
        for stored in transaction.pages.after(after, include_hidden=hidden_too, bodies=bool(keys)):
            yield stored.record(include_hidden=hidden_too) | _renditions(stored.page, keys, readers)


def rendition_keys(*, html: bool, markdown: bool) -> list[str]:
    """Return the optional keys that these options add to a record."""
    return [key for key, is_wanted in (("html", html), ("markdown", markdown)) if is_wanted]


def csv_columns(crawl_file: CrawlFile, stored_fields: Counter[str], renditions: list[str]) -> list[str]:
    """Return the standard columns, then one for each field, then the renditions.

    The fields that the rules extract come first. The commonest of the other `stored_fields` follow, sorted by name.
    """
    rules = (rule for policy in crawl_file.policies() for rule in policy.rules.values())
    named = dict.fromkeys(name for rule in rules for name in rule.fields)
    others = [name for name, _ in stored_fields.most_common() if name not in named][:_MAX_UNNAMED_FIELD_COLUMNS]
    return [*_CSV_COLUMNS, *field_cells(named | dict.fromkeys(sorted(others))), *renditions]


def field_cells(fields: dict[str, Any]) -> dict[str, Any]:
    """Return a page's fields by the names of their CSV columns."""
    return {f"fields.{name}": value for name, value in fields.items()}


def write_jsonl(file: BinaryIO, records: Iterable[dict[str, Any]]) -> None:
    file.writelines(json_line(record).encode() for record in records)


def write_csv(file: BinaryIO, records: Iterable[dict[str, Any]], columns: Sequence[str], *, bom: bool) -> None:
    """Write a header and a row for each record, in UTF-8. Excel detects that encoding only with `bom`."""
    file.write(codecs.BOM_UTF8 if bom else b"")
    writer = csv.writer(codecs.getwriter("utf-8")(file), quoting=csv.QUOTE_ALL)
    writer.writerow(map(csv_cell, columns))
    for record in records:
        cells = record | field_cells(record["fields"])
        writer.writerow(csv_cell(cells.get(column)) for column in columns)


def _renditions(page: Page, keys: list[str], readers: ReaderPool) -> dict[str, str | None]:
    if not keys:
        return {}
    from silkline.documents.as_html import page_as_html
    from silkline.documents.as_markdown import page_as_markdown

    return {key: page_as_html(page) if key == "html" else page_as_markdown(page, readers) for key in keys}
