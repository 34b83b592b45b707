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
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import aiohttp
import certifi
from aiohttp.abc import ResolveResult
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadConnectionRefusedError, DownloadFailedError, DownloadTimeoutError, StopDownload
from scrapy.http import Headers, Response
from twisted.python.failure import Failure
from yarl import URL

from silkline.fetching.component import Component
from silkline.fetching.request_meta import ADDRESSES, CONNECT_TIME, lease_of
from silkline.fetching.shutdown import Shutdown
from silkline.model import statuses
from silkline.model.fetches import NoPage
from silkline.model.links import Retry, State
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.units import format_duration
from silkline.text import one_line

_MAX_HEADER_LENGTH = 65_536
_MAX_DRAINED_BYTES = 65_536  # draining a small unwanted body costs less than a new connection

_meta: ContextVar[dict[str, Any]] = ContextVar("meta")  # of the request that this task is downloading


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
        policy, proxy = self._crawl_file.policy(lease_of(request).site), request.meta.get("proxy", "")
        network, uses_tls = policy.network, request.url.startswith("https") or proxy.lower().startswith("https")
        _meta.set(request.meta)
        began = time.monotonic()
        try:
            async with (
                self._shutdown.interruptible(),
                self._session.request(
                    request.method,
                    URL(request.url, encoded=True),
                    headers=request.headers.to_tuple_list(),
                    data=request.body or None,
                    allow_redirects=False,
                    proxy=proxy or None,
                    proxy_headers={"User-Agent": policy.user_agent} if proxy else None,
                    ssl=_tls_context(network.ca_file) if network.verify_tls and uses_tls else network.verify_tls,
                    timeout=aiohttp.ClientTimeout(total=network.timeout, ceil_threshold=network.timeout + 1),
                ) as response,
            ):
                request.meta["download_latency"] = time.monotonic() - began
                return await self._read(request, response)
        except TimeoutError:
            raise DownloadTimeoutError(f"no whole answer within {format_duration(network.timeout)}") from None
        except aiohttp.ClientError as error:
            raise _translate_error(error, through_proxy=bool(proxy)) from None

    async def close(self) -> None:
        await self._session.close()

    async def _read(self, request: Request, response: aiohttp.ClientResponse) -> Response:
        headers, size = Headers(response.raw_headers), response.content_length
        max_bytes = request.meta["download_maxsize"]
        results = self._crawler.signals.send_catch_log(
            signals.headers_received, headers=headers, body_length=size, request=request, spider=self._crawler.spider
        )
        flags, body = [], bytearray()
        if any(isinstance(result, Failure) and result.type is StopDownload for _, result in results):
            flags, max_bytes = ["download_stopped"], _MAX_DRAINED_BYTES
        elif response.status >= 300:
            max_bytes = _MAX_DRAINED_BYTES
        # The start of an oversized robots.txt still applies.
        if size is None or size <= max_bytes or lease_of(request).link is None:
            try:
                while len(body) <= max_bytes and (chunk := await response.content.readany()):
                    body += chunk
            except aiohttp.ClientError:
                if not flags and response.status < 300:
                    raise
        if max(size or 0, len(body)) > max_bytes:
            flags.append("too_large")
        return Response(request.url, response.status, headers, bytes(body), flags)


class _PinnedResolver(aiohttp.ThreadedResolver):
    """Resolves a host to the addresses that the address guard has checked. Only a proxy's name is looked up in DNS."""

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        if _meta.get().get("proxy"):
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
            for each in _meta.get()[ADDRESSES]
        ]


def _connect_time_trace() -> aiohttp.TraceConfig:
    """Return a trace that measures connect time, which shows the worker nearest to a site."""

    async def began(_: object, trace: SimpleNamespace, __: object) -> None:
        trace.began = time.monotonic()

    async def ended(_: object, trace: SimpleNamespace, __: object) -> None:
        _meta.get()[CONNECT_TIME] = time.monotonic() - trace.began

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
    context = ssl.create_default_context()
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
