"""Calls Elasticsearch or OpenSearch through its official client, and translates the errors."""

import logging
import re
import ssl
import warnings
from base64 import b64encode
from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

import certifi

from silkline.errors import StoreError, UsageError
from silkline.text import one_line
from silkline.tls import verifying_context

_TIMEOUT = 30  # seconds
_TRANSIENT_ERRORS = ("cluster_block_exception", "index_closed_exception")
# How a 429 from the servers' indexing pressure states the request's size, and then the limit for all requests together.
_SIZE_AND_LIMIT = re.compile(
    r"(?<!shard)_operation_bytes=(\d+), (?:node_)?max_\w+=(\d+)|operation of size \[(\d+)].*? limit of \[(\d+)]"
)


class SearchUnavailable(StoreError):
    """The server is unreachable or overloaded. A retry may succeed."""


class SearchRequestError(StoreError):
    """The server rejected a request. `kind` is the server's error type, which some callers handle."""

    def __init__(self, message: str, status: int, kind: str) -> None:
        super().__init__(message)
        self.status = status
        self.kind = kind


class SearchClient:
    """A client for either server. The library is imported, and the server contacted, only at the first call."""

    def __init__(self, url: str, api_key: str | None, ca_file: Path | None) -> None:
        parts = _split(url)
        host = parts.netloc.rpartition("@")[2]
        scheme, prefix = parts.scheme.removeprefix("opensearch+"), parts.path.rstrip("/")
        port = "" if parts.port else ":443" if scheme == "https" else ":80"
        self.label = f"{parts.scheme}://{f'{parts.username}@' if parts.username else ''}{host}{prefix}"
        self._address = f"{scheme}://{host}{port}{prefix}"
        self.is_opensearch = scheme != parts.scheme
        self._ca_file = ca_file
        self._headers = _authorization(parts, api_key)

    def call(self, request: Callable[[Any], Any], *, unless: str | None = None) -> Any:
        """Call `request` with the official client. Return the JSON response, or None on the error type `unless`."""
        library = self._library
        errors = library.OpenSearchException if self.is_opensearch else (library.ApiError, library.TransportError)
        try:
            response = request(self._api)
        except errors as error:
            failure = self._translate(error)
            if isinstance(failure, SearchRequestError) and failure.kind == unless:
                return None
            raise failure from None
        body = response if self.is_opensearch else response.body
        if not isinstance(body, dict):
            raise self.not_a_search_server()
        return body

    def failure(self, status: int, body: object) -> StoreError:
        """Return the exception to raise for an error response."""
        kind, reason = parse_error(body)
        if status == 401:  # the server's message is omitted, as it may quote the key
            problem = "refused the password or API key" if self._headers else "needs a password or an API key"
            return StoreError(f"{self.label} {problem}.")
        message = f"{self.label} answered {status}{f': {reason}' if reason else '.'}"
        if status == 429 and exceeds_memory_limit(body):
            return SearchRequestError(message, 413, kind)
        if is_transient(status, kind):
            return SearchUnavailable(message)
        if kind or status in (403, 413):
            return SearchRequestError(message, status, kind)
        return self.not_a_search_server()

    def not_a_search_server(self) -> StoreError:
        """Return the exception to raise for a response that the expected server would not send."""
        if self.is_opensearch:
            return StoreError(f"{self.label} does not answer like OpenSearch. Check its port and path.")
        return StoreError(
            f"{self.label} does not answer like Elasticsearch 8 or later. If it is OpenSearch, "
            f"write opensearch+{self.label}"
        )

    def close(self) -> None:
        if client := self.__dict__.pop("_api", None):
            client.close()

    @cached_property
    def _library(self) -> Any:
        extra, module = ("opensearch", "opensearchpy") if self.is_opensearch else ("elasticsearch", "elasticsearch")
        try:
            library = import_module(module)
        except ImportError:
            raise UsageError(f'{self.label} needs its client. Install silkline with its extra "{extra}".') from None
        # The libraries log every call, and every failure with a traceback. Failures are raised here instead.
        for name in (extra, "opensearchpy.trace" if self.is_opensearch else "elastic_transport"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        category = library.OpenSearchWarning if self.is_opensearch else library.ElasticsearchWarning
        warnings.filterwarnings("ignore", category=category)
        return library

    @cached_property
    def _api(self) -> Any:
        options = {"headers": self._headers, "max_retries": 0}
        if self._address.startswith("https:"):
            options["ssl_context"] = _tls_context(self._ca_file)
        if self.is_opensearch:
            return self._library.OpenSearch(self._address, timeout=_TIMEOUT, pool_maxsize=10, **options)
        return self._library.Elasticsearch(self._address, request_timeout=_TIMEOUT, **options)

    def _translate(self, error: Any) -> StoreError:
        if isinstance(error, self._library.ConnectionTimeout):
            return SearchUnavailable(f"{self.label} did not answer within {_TIMEOUT} seconds.")
        if isinstance(error, self._library.ConnectionError):
            return self._connection_failure(error)
        if not hasattr(error, "status_code"):  # a response that could not be parsed
            return self.not_a_search_server()
        # OpenSearch rejects the Elasticsearch client's media type, or the client rejects it for a missing header.
        if not self.is_opensearch and (error.status_code == 406 or error.status_code < 300):
            return self.not_a_search_server()
        return self.failure(error.status_code, error.info)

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
        # Elasticsearch issues a key both as id:secret and in Base64.
        return {"authorization": f"ApiKey {b64encode(key.encode()).decode() if ':' in key else key}"}
    if url.username:
        login = f"{unquote(url.username)}:{unquote(url.password or '')}"
        return {"authorization": f"Basic {b64encode(login.encode()).decode()}"}
    return {}


def _tls_context(ca_file: Path | None) -> ssl.SSLContext:
    try:
        return verifying_context(ca_file or certifi.where())
    except OSError as error:
        reason = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise UsageError(f"The CA file {ca_file} cannot be used: {reason}.") from None


def _socket_error(error: BaseException) -> BaseException:
    """Unwrap the client's and urllib3's exceptions, and return the one that the socket raised."""
    wrapped = next(iter(getattr(error, "errors", ())), None) or error.__cause__ or error.__context__
    return error if isinstance(error, OSError) or wrapped is None else _socket_error(wrapped)


def parse_error(body: object) -> tuple[str, str]:
    """Return the error type and a one-line description from a response, or from one of its items."""
    error = body.get("error", "") if isinstance(body, dict) else ""
    if not isinstance(error, dict):
        return "", one_line(str(error))[:300]
    kind = error.get("type", "")
    return kind, one_line(f"{kind}: {error.get('reason', '')}")[:300]


def exceeds_memory_limit(body: object) -> bool:
    """Return whether an error's own figures show that even an idle server would reject the request."""
    if not (found := _SIZE_AND_LIMIT.search(str(body))):
        return False
    size, limit = map(int, filter(None, found.groups()))
    return size > limit


def is_transient(status: int, kind: str) -> bool:
    """Return whether an error is temporary, so that a retry may succeed."""
    return status in (408, 429) or status >= 500 or kind in _TRANSIENT_ERRORS
