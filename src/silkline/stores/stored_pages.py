"""A page as it is read from the store, its exported and indexed forms, and the compression of its content."""

import sys
from base64 import b64encode
from typing import Any, NamedTuple

from silkline.model.fingerprints import Kind
from silkline.model.links import Link
from silkline.model.pages import GONE, Page, iso_time
from silkline.model.urls import site_name
from silkline.stores.search.server_index import IndexDocument

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


class DuplicateMark(NamedTuple):
    """Marks a page as a duplicate of the page at the URL `of`."""

    of: str
    kind: Kind
    hidden: bool


class StoredPage(NamedTuple):
    """A page with its link, cursors, timestamps and visibility."""

    link: Link
    page: Page
    cursor: int
    first_seen: float
    changed_at: float
    checked_at: float
    first_cursor: int
    hidden: bool
    copy: DuplicateMark | None

    def record(self, *, include_hidden: bool) -> dict[str, Any]:
        """Return the page as a record of `silkline export`."""
        gone = GONE in self.page.labels or (self.hidden and not include_hidden)
        return {**self._stored_record(), "gone": gone, "fetched_at": iso_time(self.checked_at)}

    def document(self) -> IndexDocument:
        """Return the page as a document for the search server.

        The version is based on the time of the last change, so it also increases when a crawl is restarted from scratch
        over an old index.
        """
        body = b64encode(compress(self.page.body)).decode()
        source = {**self._stored_record(), "site": site_name(self.link.url.site), "hidden": self.hidden, "body": body}
        source["emphasis"] = self.page.emphasis
        relabelled = self.cursor - self.first_cursor
        return IndexDocument(self.page.id, round(self.changed_at * 1e6) + relabelled, source)

    def _stored_record(self) -> dict[str, Any]:
        record = self.page.record()
        return {
            **record,
            "labels": [*record["labels"], *(["duplicate"] if self.copy else [])],
            "duplicate_of": self.copy and self.copy.of,
            "duplicate_kind": self.copy and self.copy.kind,
            "kind": self.link.kind,
            "first_seen": iso_time(self.first_seen),
            "changed_at": iso_time(self.changed_at),
            "cursor": f"{self.cursor:012}",  # a string for users, padded so that it sorts
        }


def compress(data: bytes) -> bytes:
    return zstd.compress(data, level=1)


def decompress(data: bytes) -> bytes:
    return zstd.decompress(data)
