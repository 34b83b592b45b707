"""Writes stored pages as a WARC file."""

import io
import json
import re
from pathlib import Path
from typing import Any, BinaryIO

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from silkline import __version__
from silkline.model.pages import Page, iso_time
from silkline.stores.store import Transaction

_INFO = {
    "software": f"silkline/{__version__}",
    "format": "WARC File Format 1.1",
    "description": "Responses are rebuilt from a store, and are not captures: bodies are decoded, header names are in "
    "lower case, repeated headers are joined, those that may hold secrets are left out, and the status is assumed.",
}
_TRANSFER_HEADERS = frozenset(
    {"content-length", "transfer-encoding", "content-md5", "digest", "content-digest", "repr-digest"}
)  # Content-Encoding is dropped when a body is decoded
_SECRET_HEADER = re.compile(r"cookie|auth(?!or\b)|token|secret|session|passw|credential|[cx]srf|api-?key|jwt|signature")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.A)
_METADATA_KEYS = (
    *("id", "cursor", "gone", "title", "fields", "labels", "content_type", "details", "language", "published_at"),
    *("depth", "relevance", "duplicate_of", "duplicate_kind", "first_seen", "changed_at", "fetched_at"),
)


def write_warc(
    file: BinaryIO, transaction: Transaction, folder: Path, *, after: int, hidden_too: bool, gzip: bool
) -> int:
    """Write a content record and a metadata record for each page. Return the number of missing media files.

    `after` and `hidden_too` select pages as in `exported_records`. Media paths are relative to `folder`,
    and a page whose media file is missing gets only its metadata record.
    """
    writer, missing = WARCWriter(file, gzip=gzip, warc_version="1.1"), 0
    writer.write_record(writer.create_warcinfo_record("", _INFO))
    for stored in transaction.pages.after(after, include_hidden=hidden_too, bodies=True):
        page, warc_headers = stored.page, {"WARC-Date": iso_time(stored.page.fetched_at.timestamp())}
        if hidden_too or not stored.hidden:
            if (body := _body(page, folder)) is None:
                missing += 1
            else:
                record = _content_record(writer, page, body, warc_headers)
                writer.write_record(record)
                warc_headers["WARC-Concurrent-To"] = record.rec_headers["WARC-Record-ID"]
        line = stored.record(include_hidden=hidden_too)
        description = json.dumps({key: line[key] for key in _METADATA_KEYS}).encode()
        writer.write_record(
            _record(writer, page, "metadata", description, warc_headers, warc_content_type="application/json")
        )
    return missing


def _body(page: Page, folder: Path) -> bytes | None:
    if not page.is_media:
        return page.body
    path: Path = folder / page.details["file"]
    return path.read_bytes() if path.is_file() else None


def _content_record(writer: WARCWriter, page: Page, body: bytes, warc_headers: dict[str, str]) -> Any:
    if page.is_assembled:  # assembled by the crawler, so not a server's response
        return _record(writer, page, "conversion", body, warc_headers, warc_content_type="text/html; charset=utf-8")
    headers = [
        (f"x-archive-orig-{name}" if name in _TRANSFER_HEADERS else name, value)
        for name, value in page.headers.items()
        if _HEADER_NAME.fullmatch(name) and not _SECRET_HEADER.search(name)
    ]
    http = StatusAndHeaders("200 OK", [*headers, ("content-length", str(len(body)))], protocol="HTTP/1.1")
    warc_headers = warc_headers | {"WARC-Identified-Payload-Type": page.content_type}
    return _record(writer, page, "response", body, warc_headers, http_headers=http)


def _record(writer: WARCWriter, page: Page, kind: str, body: bytes, headers: dict[str, str], **more: object) -> Any:
    return writer.create_warc_record(page.url, kind, io.BytesIO(body), len(body), warc_headers_dict=headers, **more)
