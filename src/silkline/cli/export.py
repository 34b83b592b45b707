"""`silkline export`."""

import csv
import io
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from silkline.cli.status import existing_store
from silkline.errors import SilklineError, UsageError
from silkline.rules.crawl_file import CrawlFile
from silkline.runtime.storage import FILE_NAME
from silkline.text import json_line, printable

_CSV_COLUMNS = (
    *("id", "cursor", "gone", "url", "title", "text", "text_hash", "fields", "links", "labels", "content_type"),
    *("language", "published_at", "first_seen", "changed_at", "fetched_at", "depth", "kind"),
    *("relevance", "duplicate_of", "duplicate_kind"),
)
_STARTS_A_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")


def export_pages(
    path: Path, *, format: str | None, labelled_too: bool, cursor: str, html: bool, output: Path | None
) -> None:
    if format not in (None, "jsonl", "csv"):
        raise UsageError(f'"{format}" is not a format. Use jsonl or csv.')
    as_csv = format == "csv" or (format is None and output is not None and output.suffix.lower() == ".csv")
    if not re.fullmatch(r"[0-9]{0,18}", cursor):
        raise UsageError(f'"{cursor}" is not a cursor. Pass the "cursor" of the last line that you took.')
    after, crawl_file = int(cursor or 0), CrawlFile(path, fetching=False)
    if output and _belongs_to_the_crawl(output, crawl_file):
        raise UsageError(f"{output} is one of the crawl's own files, and was left as it is. Give another name.")
    if not (store := existing_store(crawl_file)):
        return
    with store.read() as transaction:
        if after > (last := transaction.pages.last_cursor()):
            raise UsageError(
                f"The cursor {after} is not from this store, whose last is {last}. Export without --after."
            )
        pages = transaction.pages.after(after, hidden_too=labelled_too, bodies=html)
        records = (
            stored.record(hidden_too=labelled_too) | ({"html": stored.page.html} if html else {}) for stored in pages
        )
        with _opened(output, for_spreadsheet=as_csv) as file:
            if as_csv:
                _write_csv(file, records, [*_CSV_COLUMNS, *_field_columns(crawl_file), *(["html"] if html else [])])
            else:
                file.writelines(map(json_line, records))


def _belongs_to_the_crawl(path: Path, crawl_file: CrawlFile) -> bool:
    inputs = [crawl_file.path, *(seed.file for seed in crawl_file.options.seeds if seed.file)]
    in_store = path.resolve().parent == crawl_file.data_folder.resolve() and path.name.startswith(FILE_NAME)
    return in_store or path.resolve() in [each.resolve() for each in inputs]


@contextmanager
def _opened(output: Path | None, *, for_spreadsheet: bool) -> Iterator[TextIO]:
    """A file appears under its name only when it is whole."""
    try:
        if output is None:
            assert isinstance(sys.stdout, io.TextIOWrapper)
            sys.stdout.reconfigure(encoding="utf-8", newline="")
            yield sys.stdout
            sys.stdout.flush()
            return
        is_stream = output.exists() and not output.is_file()
        partial = output if is_stream else output.with_name(f"{output.name}.part")
        try:  # without a byte-order mark, Excel does not read CSV as UTF-8
            with partial.open("w", encoding="utf-8-sig" if for_spreadsheet else "utf-8", newline="") as file:
                yield file
            if not is_stream:
                partial.replace(output)
        finally:
            if not is_stream:
                partial.unlink(missing_ok=True)
    except BrokenPipeError:  # as in `| head`; typer ends quietly
        raise
    except OSError as error:
        raise SilklineError(f"{output or 'The export'} cannot be written: {error.strerror}.") from None


def _field_columns(crawl_file: CrawlFile) -> list[str]:
    rules = (rule for policy in crawl_file.policies() for rule in policy.rules.values())
    return list(dict.fromkeys(f"fields.{name}" for rule in rules for name in rule.fields))


def _write_csv(file: TextIO, records: Iterable[dict[str, Any]], columns: list[str]) -> None:
    writer = csv.writer(file)
    writer.writerow(columns)
    for record in records:
        record |= {f"fields.{name}": value for name, value in record["fields"].items()}
        writer.writerow(_cell(record.get(column)) for column in columns)


def _cell(value: object) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        return json_line(value).strip()
    text = printable(value)
    return f"'{text}" if _STARTS_A_FORMULA.match(text) else text  # a spreadsheet would run it
