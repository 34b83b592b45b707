"""One index on Elasticsearch or OpenSearch, through each server's official client."""

import logging
import ssl
import warnings
from base64 import b64encode
from collections.abc import Callable, Sequence
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

import certifi

from silkline.errors import StoreError, UsageError
from silkline.stores import search_mapping
from silkline.stores.search_mapping import MAPPING, MAPPING_VERSION, SETTINGS, index_name
from silkline.text import json_line, one_line

__all__ = ["Document", "Receipt", "SearchServer", "SearchUnavailable", "index_name"]

logger = logging.getLogger(__name__)

_TIMEOUT = 30  # seconds
_MAX_ID_BYTES = 512
_NO_INDEX = "index_not_found_exception"
_PASSING_BLOCKS = ("cluster_block_exception", "index_closed_exception")


class Document(NamedTuple):
    id: str
    version: int  # a lower one never replaces a higher one
    source: dict[str, Any]


class Receipt(NamedTuple):
    """A document that is neither taken nor worth a retry is refused for good."""

    taken: bool
    retry: bool
    reason: str


class SearchUnavailable(StoreError):
    """The server cannot be reached or is overloaded. The same call is worth trying again."""


class _Refusal(StoreError):
    """An error answer that some calls expect."""

    def __init__(self, message: str, status: int, kind: str) -> None:
        super().__init__(message)
        self.status = status
        self.kind = kind


class SearchServer:
    """Writes go to an alias of the index. Deleting the index takes the alias with it, and a write that requires
    an alias then fails, where a write to the index's own name would make a new one with a guessed mapping.
    """

    def __init__(self, url: str, index: str, *, api_key: str | None = None, ca_file: Path | None = None) -> None:
        parts = _split(url)
        host = parts.netloc.rpartition("@")[2]
        scheme, prefix = parts.scheme.removeprefix("opensearch+"), parts.path.rstrip("/")
        port = "" if parts.port else ":443" if scheme == "https" else ":80"
        self.label = f"{parts.scheme}://{f'{parts.username}@' if parts.username else ''}{host}{prefix}"
        self._address = f"{scheme}://{host}{port}{prefix}"
        self._is_opensearch = scheme != parts.scheme
        self.index = index
        self._alias = f"{index}.write"
        self._ca_file = ca_file
        self._headers = _authorization(parts, api_key)

    def prepare(self) -> None:
        """Makes the index if it is missing, and checks that it is one that this silkline can write to."""
        create = {"settings": SETTINGS, "mappings": MAPPING, "aliases": {self._alias: {}}}
        found = self._call(lambda: self._client.indices.get(index=self.index), unless=_NO_INDEX)
        if found is None:
            self._call(
                lambda: self._client.indices.create(index=self.index, body=create),
                unless="resource_already_exists_exception",  # another worker was quicker
            )
            found = self._call(lambda: self._client.indices.get(index=self.index))
        name, index = next(iter(found.items()), ("", None))
        if not isinstance(index, dict) or "mappings" not in index:
            raise self._not_a_search_server()
        version = search_mapping.mapping_version(index["mappings"])
        if version is None:
            raise StoreError(f"{self.label}: silkline did not make the index {name}. Remove it or rename the crawl.")
        if version > MAPPING_VERSION:
            raise StoreError(f"{self.label}: the index {name} was made by a newer silkline. Upgrade this one.")
        if self._alias not in index.get("aliases", {}):  # as after a restore without aliases
            self._call(lambda: self._client.indices.put_alias(index=name, name=self._alias))

    def send(self, documents: Sequence[Document]) -> list[Receipt]:
        """One receipt for each document, in order. Sending a document again does no harm."""
        # One such id would fail the whole call.
        fitting = [document for document in documents if _fits(document.id)]
        items = self._bulk(fitting)
        if any(_error_of(item)[0] == _NO_INDEX for item in items):
            logger.warning("The index %s is missing from %s: making it anew.", self.index, self.label)
            self.prepare()
            items = self._bulk(fitting)
        receipts = map(self._receipt, items)
        bad_id = Receipt(False, False, f"the id must have 1 to {_MAX_ID_BYTES} bytes")
        return [next(receipts) if _fits(document.id) else bad_id for document in documents]

    def get(self, ids: Sequence[str], *, bodies: bool) -> dict[str, dict[str, Any]]:
        """The sources of those documents that exist, whether or not they can be searched yet."""
        if not ids:
            return {}
        options = {} if bodies else {"_source_excludes": "body"}
        answer = self._call(lambda: self._client.mget(index=self.index, body={"ids": list(ids)}, **options))
        sources = {}
        for found in self._list(answer, "docs", len(ids)):
            if found.get("found"):
                sources[found["_id"]] = search_mapping.without_search_keys(found["_source"])
            elif "error" in found and (error := _error_of(found))[0] != _NO_INDEX:
                # A shard that cannot answer must not pass for a missing page.
                raise self._failure(403 if error[0] == "security_exception" else 503, found)
        return sources

    def search(self, requests: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
        """The `hits` of each request, from one call."""
        lines = "".join("{}\n" + json_line(request) for request in requests).encode()
        answer = self._call(lambda: self._client.msearch(index=self.index, body=lines))
        answers = self._list(answer, "responses", len(requests))
        for each in answers:
            if "error" in each:
                raise self._failure(each.get("status", 500), each)
            if each["_shards"]["failed"] or each["timed_out"]:  # a part must not pass for the whole
                raise SearchUnavailable(f"{self.label} could search only a part of the index {self.index}.")
        return [each["hits"] for each in answers]

    @cached_property
    def bm25_factor(self) -> float:
        """Only OpenSearch, from version 3, leaves the constant k1 + 1 out of its scores."""
        try:
            version = self._call(self._client.info).get("version", {})
        except _Refusal:  # asking takes a right of its own
            return 1.0 if self._is_opensearch else 2.2
        return 1.0 if version.get("distribution") == "opensearch" and version["number"][:2] not in ("1.", "2.") else 2.2

    def refresh(self) -> None:
        """Makes all that was sent searchable now."""
        self._call(lambda: self._client.indices.refresh(index=self.index), unless=_NO_INDEX)

    def close(self) -> None:
        if client := self.__dict__.pop("_client", None):
            client.close()

    def _bulk(self, documents: Sequence[Document]) -> list[dict[str, Any]]:
        if not documents:
            return []
        lines = "".join(map(_bulk_lines, documents)).encode()
        try:
            answer = self._call(lambda: self._client.bulk(index=self._alias, body=lines, require_alias=True))
        except _Refusal as refusal:
            if refusal.status != 413:
                raise
            if len(documents) == 1:
                return [{"status": 413, "error": f"too large for the server, at {len(lines):,} bytes"}]
            half = len(documents) // 2
            return self._bulk(documents[:half]) + self._bulk(documents[half:])
        return [item["index"] for item in self._list(answer, "items", len(documents))]

    def _receipt(self, item: dict[str, Any]) -> Receipt:
        status = item["status"]
        kind, reason = _error_of(item)
        if status < 300 or kind == "version_conflict_engine_exception":
            return Receipt(True, False, "")
        if kind == "security_exception":  # no fault of the page's
            raise self._failure(status, item)
        return Receipt(False, _passes(status, kind) or kind == _NO_INDEX, reason)

    @cached_property
    def _library(self) -> Any:
        extra, module = ("opensearch", "opensearchpy") if self._is_opensearch else ("elasticsearch", "elasticsearch")
        try:
            library = import_module(module)
        except ImportError:
            raise UsageError(f'{self.label} needs its client. Install silkline with its extra "{extra}".') from None
        # They log every call, and every failure with a traceback. Here a failure is an exception.
        for name in (extra, "opensearchpy.trace" if self._is_opensearch else "elastic_transport"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        category = library.OpenSearchWarning if self._is_opensearch else library.ElasticsearchWarning
        warnings.filterwarnings("ignore", category=category)
        return library

    @cached_property
    def _client(self) -> Any:
        options = {"headers": self._headers, "max_retries": 0}
        if self._address.startswith("https:"):
            options["ssl_context"] = _tls_context(self._ca_file)
        if self._is_opensearch:
            return self._library.OpenSearch(self._address, timeout=_TIMEOUT, pool_maxsize=10, **options)
        return self._library.Elasticsearch(self._address, request_timeout=_TIMEOUT, **options)

    def _call(self, request: Callable[[], Any], *, unless: str | None = None) -> Any:
        """The server's JSON object, or None if it answers with an error of the kind `unless`."""
        library = self._library
        errors = library.OpenSearchException if self._is_opensearch else (library.ApiError, library.TransportError)
        try:
            response = request()
        except errors as error:
            failure = self._translate(error)
            if isinstance(failure, _Refusal) and failure.kind == unless:
                return None
            raise failure from None
        answer = response if self._is_opensearch else response.body
        if not isinstance(answer, dict):
            raise self._not_a_search_server()
        return answer

    def _translate(self, error: Any) -> StoreError:
        if isinstance(error, self._library.ConnectionTimeout):
            return SearchUnavailable(f"{self.label} did not answer within {_TIMEOUT} seconds.")
        if isinstance(error, self._library.ConnectionError):
            return self._connection_failure(error)
        if not hasattr(error, "status_code"):  # an answer that could not be parsed
            return self._not_a_search_server()
        # OpenSearch refuses the Elasticsearch client's media type, or else is refused for lack of a header.
        if not self._is_opensearch and (error.status_code == 406 or error.status_code < 300):
            return self._not_a_search_server()
        return self._failure(error.status_code, error.info)

    def _connection_failure(self, error: BaseException) -> StoreError:
        error = _socket_error(error)
        if isinstance(error, ssl.SSLCertVerificationError):
            return StoreError(
                f"{self.label}: its certificate was refused ({error.verify_message}). Check the host and the CA file."
            )
        # A server that stops in mid-handshake shows as a TLS error too.
        if isinstance(error, ssl.SSLError) and not isinstance(error, ssl.SSLEOFError | ssl.SSLZeroReturnError):
            return StoreError(f"{self.label}: TLS failed ({error.reason}). Does the server speak https?")
        reason = getattr(error, "strerror", None) or type(error).__name__
        return SearchUnavailable(f"{self.label} cannot be reached: {reason}.")

    def _failure(self, status: int, answer: object) -> StoreError:
        kind, reason = _error_of(answer)
        if status == 401:  # the server's own words are left out, as they may quote the key
            problem = "refused the password or API key" if self._headers else "needs a password or an API key"
            return StoreError(f"{self.label} {problem}.")
        message = f"{self.label} answered {status}{f': {reason}' if reason else '.'}"
        if _passes(status, kind):
            return SearchUnavailable(message)
        if kind or status in (403, 413):
            return _Refusal(message, status, kind)
        return self._not_a_search_server()

    def _list(self, answer: dict[str, Any], key: str, length: int) -> list[dict[str, Any]]:
        entries = answer.get(key)
        if not isinstance(entries, list) or len(entries) != length:
            raise self._not_a_search_server()
        return entries

    def _not_a_search_server(self) -> StoreError:
        if self._is_opensearch:
            return StoreError(f"{self.label} does not answer like OpenSearch. Check its port and path.")
        return StoreError(
            f"{self.label} does not answer like Elasticsearch 8 or later. If it is OpenSearch, "
            f"write opensearch+{self.label}"
        )


def _split(url: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        known = parts.scheme.removeprefix("opensearch+") in ("http", "https")
        # A password with a bare / ? or # spills into the parts that messages show.
        if known and parts.hostname and parts.port != 0 and not ("@" in parts.path or parts.query or parts.fragment):
            return parts
    except ValueError:
        pass
    raise UsageError(
        "A search server's URL is [opensearch+]http(s)://[user:password@]host[:port][/prefix], "
        "with any / ? # [ ] in the password percent-encoded."
    )


def _authorization(url: SplitResult, api_key: str | None) -> dict[str, str]:
    if key := (api_key or "").strip():
        if not (key.isascii() and key.isprintable()):
            raise UsageError("The search server's API key holds characters that no key has.")
        # Elasticsearch hands a key out both as id:secret and encoded.
        return {"authorization": f"ApiKey {b64encode(key.encode()).decode() if ':' in key else key}"}
    if url.username:
        login = f"{unquote(url.username)}:{unquote(url.password or '')}"
        return {"authorization": f"Basic {b64encode(login.encode()).decode()}"}
    return {}


def _tls_context(ca_file: Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file or certifi.where())
    except OSError as error:
        reason = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise UsageError(f"The CA file {ca_file} cannot be used: {reason}.") from None


def _socket_error(error: BaseException) -> BaseException:
    """What the socket raised, from under the wrappers of the client and of urllib3."""
    wrapped = next(iter(getattr(error, "errors", ())), None) or error.__cause__ or error.__context__
    return error if isinstance(error, OSError) or wrapped is None else _socket_error(wrapped)


def _fits(document_id: str) -> bool:
    return 0 < len(document_id.encode()) <= _MAX_ID_BYTES


def _bulk_lines(document: Document) -> str:
    action = {"index": {"_id": document.id, "version": document.version, "version_type": "external_gte"}}
    return json_line(action) + json_line(search_mapping.with_search_keys(document.source))


def _error_of(answer: object) -> tuple[str, str]:
    """The kind of error in an answer or in one of its items, and a line about it."""
    error = answer.get("error", "") if isinstance(answer, dict) else ""
    if not isinstance(error, dict):
        return "", one_line(str(error))[:300]
    kind = error.get("type", "")
    return kind, one_line(f"{kind}: {error.get('reason', '')}")[:300]


def _passes(status: int, kind: str) -> bool:
    return status in (408, 429) or status >= 500 or kind in _PASSING_BLOCKS
