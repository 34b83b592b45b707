"""The keys that silkline keeps in `Request.meta`, and helpers that read requests and responses."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from scrapy import Request
from scrapy.http import Response
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.defer import ensure_awaitable
from scrapy.utils.spider import iterate_spider_output

from silkline.model import statuses
from silkline.model.addresses import Address
from silkline.model.fetches import Lease
from silkline.model.urls import Url, parse
from silkline.text import one_line

LEASE = "silkline_lease"
"""The lease under which the request was started."""

ATTEMPT = "silkline_attempt"
"""An `Attempt`, while the request is past all of the user's middlewares."""

PARENT = "silkline_parent"
"""The lease of the response whose callback yielded the request. Under the durable scheduler, that response itself."""

DUPLICATE_SCOPE = "silkline_duplicate_scope"
"""Text that is added to an own request's fingerprint, so that it duplicates only requests of the same scope."""

SUB_REQUEST = "silkline_sub_request"
"""Marks a sub-request. Its sender gets the response, whatever the status or type."""

ANONYMOUS = "silkline_anonymous"
"""Marks a request that must carry none of the crawl file's credentials."""

BROWSER = "silkline_browser"
"""A browser's user agent, to be sent in front of the crawl's."""

ROBOTS_CHECKED = "by silkline"
"""As the value of `dont_obey_robotstxt`, it keeps Scrapy's robots middleware from checking a leased request again."""


CRAWL_REQUEST_META = {"dont_redirect": True, "dont_retry": True, "verbatim_url": True}
"""Keeps Scrapy's own middlewares off the crawl's requests, whose retries and redirects go through the link store."""


@dataclass(slots=True)
class Attempt:
    """How a request is being sent. Secrets are kept here, so that no cache, log or copy of the request holds them."""

    lease: Lease  # for the connection. It is not the request's own if that was spent, or was for another origin
    url: Url  # as it is really requested
    headers: dict[str, str] = field(default_factory=dict, repr=False)  # credentials and cookies
    proxy: str | None = field(default=None, repr=False)
    addresses: Sequence[Address] = ()  # those that the address guard has allowed
    connect_time: float | None = None  # seconds, if a new connection was opened


def lease_of(request: Request) -> Lease | None:
    """Return the request's lease. A direct download has none, even if it has copied another request's `meta`."""
    lease: Lease | None = request.meta.get(LEASE)
    return lease if lease and lease.handling.request_id in (None, id(request)) else None


def crawl_lease_of(request: Request) -> Lease | None:
    """Return the lease of a request that the crawl itself made: for a link, for robots.txt or as a sub-request."""
    lease = lease_of(request)
    return None if lease and lease.link and lease.link.request else lease


def page_lease_of(request: Request) -> Lease | None:
    """Return the lease of a request for one of the crawl's links."""
    lease = crawl_lease_of(request)
    return lease if lease and lease.link and SUB_REQUEST not in request.meta else None


def set_parent(request: Request, parent: Request) -> None:
    """Note that a callback or errback of `parent` has yielded `request`.

    The requests that stem from a changed page must not pass for duplicates of those from its last version.
    """
    request.meta[PARENT] = lease = parent.meta[LEASE]
    if scope := (str(lease.check.visited_at) if lease.check else parent.meta.get(DUPLICATE_SCOPE)):
        request.meta[DUPLICATE_SCOPE] = scope


def attempt_of(request: Request) -> Attempt:
    attempt: Attempt = request.meta[ATTEMPT]
    return attempt


def url_of(request: Request) -> Url | None:
    """Return the request's URL, or None unless it is http or https."""
    lease = request.meta.get(LEASE)
    return lease.url if lease and lease.url.href == request.url else parse(request.url)


def redirect_target(response: Response, base: Url) -> Url | None:
    """Return the URL that the response redirects to, or None if it is no redirect."""
    location = response.headers.get("Location") if response.status in statuses.REDIRECT else None
    # Raw bytes are escaped as they are, in whatever encoding the server wrote them.
    return parse(quote(location, safe=bytes(range(128))), base.href) if location else None


async def outputs_of(result: Any) -> AsyncIterator[Any]:
    """Yield the items and requests of whatever a callback has returned."""
    async for output in as_async_generator(await ensure_awaitable(iterate_spider_output(result))):
        yield output


def header_lists(response: Response) -> dict[str, list[str]]:
    """Return a response's headers as printable text, with names in lower case."""
    return {
        one_line(name.decode("latin-1").lower()): [one_line(value.decode("utf-8", "replace")) for value in values]
        for name, values in response.headers.items()
    }
