"""A page as the store gives it back: for the export, and for the search server."""

from base64 import b64encode
from typing import Any, NamedTuple

from silkline.model.fingerprints import Kind
from silkline.model.links import Link
from silkline.model.pages import GONE, Page, iso_time
from silkline.model.urls import site_name
from silkline.stores.packing import packed
from silkline.stores.search.server_index import Document


class Copy(NamedTuple):
    """That a page is a duplicate."""

    of: str
    kind: Kind
    hidden: bool


class StoredPage(NamedTuple):
    link: Link
    page: Page
    cursor: int
    first_seen: float
    changed_at: float
    checked_at: float
    first_cursor: int
    hidden: bool
    copy: Copy | None

    def record(self, *, hidden_too: bool) -> dict[str, Any]:
        """A line of `silkline export`."""
        gone = GONE in self.page.labels or (self.hidden and not hidden_too)
        return {**self._stored_record(), "gone": gone, "fetched_at": iso_time(self.checked_at)}

    def document(self) -> Document:
        """Its version is the time of the change, which also rises when a crawl is begun afresh over an old index."""
        body = b64encode(packed(self.page.body)).decode()
        source = {**self._stored_record(), "site": site_name(self.link.url.site), "hidden": self.hidden, "body": body}
        source["emphasis"] = self.page.emphasis
        relabelled = self.cursor - self.first_cursor
        return Document(self.page.id, round(self.changed_at * 1e6) + relabelled, source)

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
            "cursor": f"{self.cursor:012}",  # text to users, padded so that it sorts
        }
