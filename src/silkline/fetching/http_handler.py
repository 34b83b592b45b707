"""The download handler for HTTP and HTTPS, on aiohttp.

Scrapy's own handlers cannot connect to an address that was checked beforehand, verify each site with its own CA file,
or be cancelled when the crawl stops.
"""

import os
import socket
import ssl
import time
from contextvars import ContextVar
from functools import cache
from http import HTTPStatus
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import aiohttp
import certifi
from aiohttp.abc import ResolveResult
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadConnectionRefusedError, DownloadFailedError, DownloadTimeoutError, StopDownload
from scrapy.http import Headers, Response, TextResponse
from scrapy.responsetypes import responsetypes
from twisted.python.failure import Failure
from yarl import URL

from silkline.decoding import breaks_encoding_detection, detect_encoding
from silkline.fetching.component import Component
from silkline.fetching.request_meta import Attempt, attempt_of, crawl_lease_of, header_lists
from silkline.fetching.shutdown import Shutdown
from silkline.model import statuses
from silkline.model.fetches import NoPage
from silkline.model.links import Retry, State
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.units import format_duration
from silkline.text import one_line
from silkline.tls import verifying_context

_PROXY_PASSWORD = "Proxy-Authorization"
_MAX_HEADER_LENGTH = 65_536
_MAX_DRAINED_BYTES = 65_536  # draining a small unwanted body costs less than a new connection

_attempt: ContextVar[Attempt] = ContextVar("attempt")  # the one that this task is downloading


class HttpHandler(Component):
    """Downloads a request. A response whose body exceeds `download_maxsize` is cut off and flagged `too_large`."""

    lazy = True

    def __init__(self, crawler: Crawler, crawl_file: CrawlFile, shutdown: Shutdown) -> None:
        self._crawler = crawler
        self._crawl_file = crawl_file
        self._shutdown = shutdown
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, resolver=_PinnedResolver(), use_dns_cache=False),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            trace_configs=[_connect_time_trace()] if crawl_file.options.store.links else [],
            middlewares=[_never_resend],
            max_line_size=_MAX_HEADER_LENGTH,
            max_field_size=_MAX_HEADER_LENGTH,
        )

    async def download_request(self, request: Request) -> Response:
        _attempt.set(attempt := attempt_of(request))
        policy, proxy = self._crawl_file.policy(attempt.url.site), attempt.proxy
        network, uses_tls = policy.network, attempt.url.has_tls or (proxy or "").lower().startswith("https")
        timeout = request.meta.get("download_timeout") or network.timeout
        headers, tunnel_headers = _split_headers(request, attempt, policy.user_agent)
        began = time.monotonic()
        try:
            async with (
                self._shutdown.interruptible(),
                self._session.request(
                    request.method,
                    URL(attempt.url.href, encoded=True),
                    headers=headers,
                    data=request.body or None,
                    allow_redirects=False,
                    proxy=proxy,
                    proxy_headers=tunnel_headers if proxy else None,
                    ssl=_tls_context(network.ca_file) if network.verify_tls and uses_tls else network.verify_tls,
                    timeout=aiohttp.ClientTimeout(total=timeout, ceil_threshold=timeout + 1),
                ) as response,
            ):
                request.meta["download_latency"] = time.monotonic() - began
                return await self._read(request, response)
        except TimeoutError:
            raise DownloadTimeoutError(f"no whole answer within {format_duration(timeout)}") from None
        except aiohttp.ClientError as error:
            raise _translate_error(error, through_proxy=bool(proxy)) from None

    async def close(self) -> None:
        await self._session.close()

    async def _read(self, request: Request, answer: aiohttp.ClientResponse) -> Response:
        headers, size, lease = Headers(answer.raw_headers), answer.content_length, crawl_lease_of(request)
        stop = self._signal(signals.headers_received, headers=headers, body_length=size, request=request)
        is_unwanted = stop is not None or (lease is not None and answer.status >= 300)
        max_bytes, body = _MAX_DRAINED_BYTES if is_unwanted else request.meta["download_maxsize"], bytearray()
        # The start of an oversized robots.txt still applies.
        if size is None or size <= max_bytes or (lease and lease.is_for_robots):
            try:
                while len(body) <= max_bytes and (chunk := await answer.content.readany()):
                    body += chunk
                    if not stop and (stop := self._signal(signals.bytes_received, data=chunk, request=request)):
                        break
            except aiohttp.ClientError:
                if not is_unwanted:
                    raise
        flags = ["download_stopped"] if stop else ["too_large"] * (max(size or 0, len(body)) > max_bytes)
        # Scrapy's cache would give a part of a body, or the answer to our conditional request, to any later request.
        if flags or (answer.status == HTTPStatus.NOT_MODIFIED and "cached_response" not in request.meta):
            request.meta["dont_cache"] = True
        protocol = answer.version and f"HTTP/{answer.version.major}.{answer.version.minor}"
        response = Response(request.url, answer.status, headers, bytes(body), flags, protocol=protocol)
        response = response if "Content-Encoding" in headers else with_scrapy_type(response)
        if stop and stop.fail:
            stop.response = response
            raise stop
        return response

    def _signal(self, signal: object, **arguments: Any) -> StopDownload | None:
        """Send a signal, and return the StopDownload that a handler raised, if any."""
        results = self._crawler.signals.send_catch_log(signal, spider=self._crawler.spider, **arguments)
        errors = (result.value for _, result in results if isinstance(result, Failure))
        return next((error for error in errors if isinstance(error, StopDownload)), None)


def with_scrapy_type(response: Response) -> Response:
    """Return the response as an HtmlResponse, a JsonResponse or whichever of Scrapy's types fits it."""
    kind = responsetypes.from_args(headers=response.headers, url=response.url, body=response.body)
    arguments = {name: getattr(response, name) for name in Response.attributes}
    if issubclass(kind, TextResponse) and breaks_encoding_detection(response.body):
        arguments["encoding"] = detect_encoding(response.body, header_lists(response).get("content-type", [""])[-1])
    return kind(**arguments)


def _split_headers(request: Request, attempt: Attempt, user_agent: str) -> tuple[list[tuple[str, str]], dict[str, str]]:
    """Return the headers for the site, and those for a proxy's tunnel. The site never gets the proxy's password."""
    headers, for_tunnel = request.headers.copy(), {"User-Agent": user_agent}
    headers.update(attempt.headers)
    if (attempt.url.has_tls or not attempt.proxy) and (password := headers.get(_PROXY_PASSWORD)):
        for_tunnel[_PROXY_PASSWORD] = password.decode("latin-1")
        del headers[_PROXY_PASSWORD]
    return headers.to_tuple_list(), for_tunnel


class _PinnedResolver(aiohttp.ThreadedResolver):
    """Resolves a host to the addresses that the address guard has checked. Only a proxy's name is looked up in DNS."""

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        if _attempt.get().proxy:
            return await super().resolve(host, port, family)
        families = {4: socket.AF_INET, 6: socket.AF_INET6}
        return [
            ResolveResult(
                hostname=host,
                host=str(each),
                port=port,
                family=families[each.version],
                proto=0,
                flags=socket.AI_NUMERICHOST,
            )
            for each in _attempt.get().addresses
        ]


def _connect_time_trace() -> aiohttp.TraceConfig:
    """Return a trace that measures connect time, which shows the worker nearest to a site."""

    async def began(_: object, trace: SimpleNamespace, __: object) -> None:
        trace.began = time.monotonic()

    async def ended(_: object, trace: SimpleNamespace, __: object) -> None:
        _attempt.get().connect_time = time.monotonic() - trace.began

    timing = aiohttp.TraceConfig()
    timing.on_connection_create_start.append(began)
    timing.on_connection_create_end.append(ended)
    return timing


async def _never_resend(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """Stop aiohttp from resending a dropped request, which it would do at once, without the site's delay."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError):
        raise DownloadFailedError("the connection was closed without an answer") from None


@cache
def _tls_context(ca_file: Path | None) -> ssl.SSLContext:
    context = verifying_context()
    if not context.get_ca_certs():  # a system without a bundle of its own
        context.load_verify_locations(certifi.where())
    if ca_file:
        context.load_verify_locations(ca_file)
    return context


def _translate_error(error: aiohttp.ClientError, *, through_proxy: bool) -> Exception:
    """Convert an aiohttp error to one with our own message, since aiohttp's can include a proxy's password."""
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        cause = getattr(error.certificate_error, "verify_message", "it is not valid").rstrip(".")
        return NoPage(State.FAILED, f"its TLS certificate was refused: {cause}; see network.ca_file", Retry.NEXT_RUN)
    if isinstance(error, aiohttp.ClientSSLError):
        return DownloadFailedError("the TLS handshake failed; the site may speak only http")
    if isinstance(error, aiohttp.ClientHttpProxyError):
        retry = Retry.SOON if statuses.is_transient(error.status) else Retry.NEXT_RUN
        return NoPage(State.FAILED, f"the proxy answered HTTP {error.status}", retry)
    if isinstance(error, aiohttp.ClientConnectorError):
        cause = os.strerror(error.errno).lower() if error.errno and error.errno > 0 else "it was not found"
        return DownloadConnectionRefusedError(f"could not connect{' to the proxy' if through_proxy else ''}: {cause}")
    if isinstance(error, aiohttp.ClientResponseError):
        return DownloadFailedError(f"the answer is not valid HTTP: {one_line(error.message)[:100]}")
    if isinstance(error, aiohttp.ClientPayloadError):
        return DownloadFailedError("the answer broke off before its end")
    return DownloadFailedError(f"the request failed ({type(error).__name__})")
