"""Stored pages as a WARC file."""

import io
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from silkline import __version__
from silkline.cli.output import counted, err
from silkline.model.pages import Page, iso_time
from silkline.stores.stored_pages import StoredPage

_INFO = {
    "software": f"silkline/{__version__}",
    "format": "WARC File Format 1.1",
    "description": "Responses are rebuilt from a store, and are not captures: bodies are decoded, header names are in "
    "lower case, repeated headers are joined, those that may hold secrets are left out, and the status is assumed.",
}
_OF_THE_TRANSFER = frozenset(
    {"content-length", "transfer-encoding", "content-md5", "digest", "content-digest", "repr-digest"}
)  # Content-Encoding was dropped when it was undone
_MAY_BE_SECRET = re.compile(r"cookie|auth(?!or\b)|token|secret|session|passw|credential|[cx]srf|api-?key|jwt|signature")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.A)
_DESCRIBING = (
    *("id", "cursor", "gone", "title", "labels", "content_type", "details", "language", "published_at", "depth"),
    *("relevance", "duplicate_of", "duplicate_kind", "first_seen", "changed_at", "fetched_at"),
)


def write_warc(file: BinaryIO, pages: Iterable[StoredPage], folder: Path, *, hidden_too: bool, gzip: bool) -> None:
    """For each page its content, and then a metadata record. `folder` is where the names of media files start."""
    writer, missing = WARCWriter(file, gzip=gzip, warc_version="1.1"), 0
    writer.write_record(writer.create_warcinfo_record("", _INFO))
    for stored in pages:
        page, about = stored.page, {"WARC-Date": iso_time(stored.page.fetched_at.timestamp())}
        if hidden_too or not stored.hidden:
            if (body := _body(page, folder)) is None:
                missing += 1
            else:
                record = _content_record(writer, page, body, about)
                writer.write_record(record)
                about["WARC-Concurrent-To"] = record.rec_headers["WARC-Record-ID"]
        line = stored.record(hidden_too=hidden_too)
        description = json.dumps({key: line[key] for key in _DESCRIBING}).encode()
        writer.write_record(_record(writer, page, "metadata", description, about, warc_content_type="application/json"))
    if missing:
        err.print(f"Not on this machine, and so only described: {counted(missing, 'media file')}.")


def _body(page: Page, folder: Path) -> bytes | None:
    if not page.is_media:
        return page.body
    path: Path = folder / page.details["file"]
    return path.read_bytes() if path.is_file() else None


def _content_record(writer: WARCWriter, page: Page, body: bytes, about: dict[str, str]) -> Any:
    if page.is_assembled:  # no server sent this, so it is no response
        return _record(writer, page, "conversion", body, about, warc_content_type="text/html; charset=utf-8")
    headers = [
        (f"x-archive-orig-{name}" if name in _OF_THE_TRANSFER else name, value)
        for name, value in page.headers.items()
        if _HEADER_NAME.fullmatch(name) and not _MAY_BE_SECRET.search(name)
    ]
    http = StatusAndHeaders("200 OK", [*headers, ("content-length", str(len(body)))], protocol="HTTP/1.1")
    about = about | {"WARC-Identified-Payload-Type": page.content_type}
    return _record(writer, page, "response", body, about, http_headers=http)


def _record(writer: WARCWriter, page: Page, kind: str, body: bytes, headers: dict[str, str], **more: object) -> Any:
    return writer.create_warc_record(page.url, kind, io.BytesIO(body), len(body), warc_headers_dict=headers, **more)
