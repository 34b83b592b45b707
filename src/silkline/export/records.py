"""Reads stored pages as export records, and writes records as JSON Lines or CSV."""

import codecs
import csv
from collections.abc import Generator, Iterable, Sequence
from typing import Any, BinaryIO

from silkline.model.pages import Page
from silkline.rules.crawl_file import CrawlFile
from silkline.stores.store import Store
from silkline.text import csv_cell, json_line

_CSV_COLUMNS = (
    *("id", "cursor", "gone", "url", "title", "text", "text_hash", "fields", "links", "labels", "content_type"),
    *("language", "published_at", "first_seen", "changed_at", "fetched_at", "depth", "kind"),
    *("relevance", "duplicate_of", "duplicate_kind", "details"),
)


def exported_records(
    store: Store, *, after: int = 0, hidden_too: bool = False, html: bool = False, markdown: bool = False
) -> Generator[dict[str, Any], None, None]:
    """Yield a record for each page that has changed since the cursor `after`, in cursor order.

    `hidden_too` includes duplicates, junk, off-topic and gone pages. `html` and `markdown` add keys of those names.
    A read transaction stays open until the generator is exhausted or closed.
    """
    keys = rendition_keys(html=html, markdown=markdown)
    with store.read() as transaction:
        for stored in transaction.pages.after(after, include_hidden=hidden_too, bodies=bool(keys)):
            yield stored.record(include_hidden=hidden_too) | _renditions(stored.page, keys)


def rendition_keys(*, html: bool, markdown: bool) -> list[str]:
    """Return the optional keys that these options add to a record."""
    return [key for key, is_wanted in (("html", html), ("markdown", markdown)) if is_wanted]


def csv_columns(crawl_file: CrawlFile, *, html: bool = False, markdown: bool = False) -> list[str]:
    """Return the standard columns, then one for each field that the rules extract, then the renditions."""
    rules = (rule for policy in crawl_file.policies() for rule in policy.rules.values())
    fields = dict.fromkeys(f"fields.{name}" for rule in rules for name in rule.fields)
    return [*_CSV_COLUMNS, *fields, *rendition_keys(html=html, markdown=markdown)]


def write_jsonl(file: BinaryIO, records: Iterable[dict[str, Any]]) -> None:
    file.writelines(json_line(record).encode() for record in records)


def write_csv(file: BinaryIO, records: Iterable[dict[str, Any]], columns: Sequence[str], *, bom: bool) -> None:
    """Write a header and a row for each record, in UTF-8. Excel detects that encoding only with `bom`."""
    file.write(codecs.BOM_UTF8 if bom else b"")
    writer = csv.writer(codecs.getwriter("utf-8")(file), quoting=csv.QUOTE_ALL)
    writer.writerow(columns)
    for record in records:
        cells = record | {f"fields.{name}": value for name, value in record["fields"].items()}
        writer.writerow(csv_cell(cells.get(column)) for column in columns)


def _renditions(page: Page, keys: list[str]) -> dict[str, str | None]:
    if not keys:
        return {}
    from silkline.documents.as_html import page_as_html
    from silkline.documents.as_markdown import page_as_markdown

    return {key: page_as_html(page) if key == "html" else page_as_markdown(page) for key in keys}
