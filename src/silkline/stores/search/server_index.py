"""Creates, writes and reads a crawl's index on Elasticsearch or OpenSearch."""

import logging
import time
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from silkline.errors import StoreError
from silkline.stores.search import mapping
from silkline.stores.search.client import (
    SearchClient,
    SearchRequestError,
    SearchUnavailable,
    exceeds_memory_limit,
    is_transient,
    parse_error,
)
from silkline.stores.search.mapping import MAPPING, MAPPING_VERSION, SETTINGS
from silkline.text import json_line

logger = logging.getLogger(__name__)

_MAX_ID_BYTES = 512
_SELF_REFRESH_SECONDS = 1.5  # the default refresh interval is 1 s
_NO_INDEX = "index_not_found_exception"


class IndexDocument(NamedTuple):
    """A page as it is sent to the search server."""

    id: str
    version: int  # a lower version never replaces a higher one
    source: dict[str, Any]


class IndexResult(NamedTuple):
    """The server's result for one document. If neither flag is set, the document is permanently refused."""

    accepted: bool
    retry: bool
    reason: str


class SearchServer:
    """A crawl's index on a search server.

    Writes go through an alias. Deleting the index deletes the alias too, so a later write fails. A write to the index's
    own name would instead create a new index with a guessed mapping.
    """

    def __init__(self, url: str, index: str, *, api_key: str | None = None, ca_file: Path | None = None) -> None:
        self._client = SearchClient(url, api_key, ca_file)
        self.label = self._client.label
        self.index = index
        self._alias = f"{index}.write"
        self._searchable_at = 0.0  # when the server will have refreshed what was sent, by time.monotonic()

    def prepare(self) -> None:
        """Create the index if it is missing, and check that this version of silkline can write to it."""
        create = {"settings": SETTINGS, "mappings": MAPPING, "aliases": {self._alias: {}}}
        found = self._client.call(lambda api: api.indices.get(index=self.index), unless=_NO_INDEX)
        if found is None:
            self._client.call(
                lambda api: api.indices.create(index=self.index, body=create),
                unless="resource_already_exists_exception",  # another worker was quicker
            )
            found = self._client.call(lambda api: api.indices.get(index=self.index))
        name, index = next(iter(found.items()), ("", None))
        if not isinstance(index, dict) or "mappings" not in index:
            raise self._client.not_a_search_server()
        version = mapping.mapping_version(index["mappings"])
        if version is None:
            raise StoreError(f"{self.label}: silkline did not make the index {name}. Remove it or rename the crawl.")
        if version > MAPPING_VERSION:
            raise StoreError(f"{self.label}: the index {name} was made by a newer silkline. Upgrade this one.")
        if self._alias not in index.get("aliases", {}):  # as after a restore without aliases
            self._client.call(lambda api: api.indices.put_alias(index=name, name=self._alias))

    def send(self, documents: Sequence[IndexDocument]) -> list[IndexResult]:
        """Index the documents, and return one result for each, in order. Sending a document twice is harmless."""
        # One invalid id would fail the whole call.
        valid = [document for document in documents if _is_valid_id(document.id)]
        items = self._bulk(valid)
        if any(parse_error(item)[0] == _NO_INDEX for item in items):
            logger.warning("The index %s is missing from %s: making it anew.", self.index, self.label)
            self.prepare()
            items = self._bulk(valid)
        self._searchable_at = time.monotonic() + _SELF_REFRESH_SECONDS
        results = map(self._result, items)
        bad_id = IndexResult(False, False, f"the id must have 1 to {_MAX_ID_BYTES} bytes")
        return [next(results) if _is_valid_id(document.id) else bad_id for document in documents]

    def get(self, ids: Sequence[str], *, bodies: bool) -> dict[str, dict[str, Any]]:
        """Return the sources of the documents that exist, by id, whether or not they are searchable yet."""
        if not ids:
            return {}
        options = {} if bodies else {"_source_excludes": "body"}
        response = self._client.call(lambda api: api.mget(index=self.index, body={"ids": list(ids)}, **options))
        sources = {}
        for found in self._expect_list(response, "docs", len(ids)):
            if found.get("found"):
                sources[found["_id"]] = mapping.without_search_keys(found["_source"])
            elif "error" in found and (error := parse_error(found))[0] != _NO_INDEX:
                # A shard that cannot answer must not be mistaken for a missing page.
                raise self._client.failure(403 if error[0] == "security_exception" else 503, found)
        return sources

    def search(self, requests: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
        """Run several searches in one call, and return the `hits` of each."""
        lines = "".join("{}\n" + json_line(request) for request in requests).encode()
        response = self._client.call(lambda api: api.msearch(index=self.index, body=lines))
        responses = self._expect_list(response, "responses", len(requests))
        for each in responses:
            if "error" in each:
                raise self._client.failure(each.get("status", 500), each)
            if each["_shards"]["failed"] or each["timed_out"]:  # partial results must not look complete
                raise SearchUnavailable(f"{self.label} could search only a part of the index {self.index}.")
        return [each["hits"] for each in responses]

    @cached_property
    def bm25_factor(self) -> float:
        """The constant k1 + 1 in the server's BM25 scores, or 1 for OpenSearch 3 and later, which omit it."""
        try:
            version = self._client.call(lambda api: api.info()).get("version", {})
        except SearchRequestError:  # this call needs a separate privilege
            return 1.0 if self._client.is_opensearch else 2.2
        return 1.0 if version.get("distribution") == "opensearch" and version["number"][:2] not in ("1.", "2.") else 2.2

    def refresh(self) -> None:
        """Make every document that was sent searchable. Without the privilege, wait for the server's own refresh."""
        try:
            self._client.call(lambda api: api.indices.refresh(index=self.index), unless=_NO_INDEX)
        except SearchRequestError:
            time.sleep(max(self._searchable_at - time.monotonic(), 0))

    def close(self) -> None:
        self._client.close()

    def _bulk(self, documents: Sequence[IndexDocument]) -> list[dict[str, Any]]:
        """Send a bulk request and return its items. Split the request in half if it is too large."""
        if not documents:
            return []
        lines = "".join(map(_bulk_lines, documents)).encode()
        try:
            response = self._client.call(lambda api: api.bulk(index=self._alias, body=lines, require_alias=True))
        except SearchRequestError as error:
            if error.status != 413:
                raise
        else:
            items = [item["index"] for item in self._expect_list(response, "items", len(documents))]
            if not any(item["status"] == 429 and exceeds_memory_limit(item) for item in items):
                return items
        if len(documents) == 1:
            return [{"status": 413, "error": f"too large for the server, at {len(lines):,} bytes"}]
        half = len(documents) // 2
        return self._bulk(documents[:half]) + self._bulk(documents[half:])

    def _result(self, item: dict[str, Any]) -> IndexResult:
        status = item["status"]
        kind, reason = parse_error(item)
        if status < 300 or kind == "version_conflict_engine_exception":
            return IndexResult(True, False, "")
        if kind == "security_exception":  # not caused by this page
            raise self._client.failure(status, item)
        return IndexResult(False, is_transient(status, kind) or kind == _NO_INDEX, reason)

    def _expect_list(self, response: dict[str, Any], key: str, length: int) -> list[dict[str, Any]]:
        entries = response.get(key)
        if not isinstance(entries, list) or len(entries) != length:
            raise self._client.not_a_search_server()
        return entries


def _is_valid_id(document_id: str) -> bool:
    return 0 < len(document_id.encode()) <= _MAX_ID_BYTES


def _bulk_lines(document: IndexDocument) -> str:
    action = {"index": {"_id": document.id, "version": document.version, "version_type": "external_gte"}}
    return json_line(action) + json_line(mapping.with_search_keys(document.source))
