"""The keys that silkline keeps in `Request.meta`, and helpers that read requests and responses."""

from urllib.parse import quote

from scrapy import Request
from scrapy.http import Response

from silkline.model import statuses
from silkline.model.fetches import Lease
from silkline.model.urls import Url, parse
from silkline.text import one_line

LEASE = "silkline_lease"
"""The request's lease."""

CONNECT_TIME = "silkline_connect_time"
"""The seconds that the request took to open a new connection."""

ADDRESSES = "silkline_addresses"
"""The IP addresses that the address guard has allowed for the request."""

SUB_REQUEST = "silkline_sub_request"
"""Marks a sub-request. Its sender gets the response, whatever the status or type."""

ANONYMOUS = "silkline_anonymous"
"""Marks a request that must carry none of the crawl file's credentials."""

BROWSER = "silkline_browser"
"""A browser's user agent, to be sent in front of the crawl's."""

ROBOTS_CHECKED = "by silkline"
"""As the value of `dont_obey_robotstxt`, it keeps Scrapy's robots middleware from checking a leased request again."""


def lease_of(request: Request) -> Lease:
    lease: Lease = request.meta[LEASE]
    return lease


def redirect_target(response: Response, base: Url) -> Url | None:
    """Return the URL that the response redirects to, or None if it is no redirect."""
    location = response.headers.get("Location") if response.status in statuses.REDIRECT else None
    # Raw bytes are escaped as they are, in whatever encoding the server wrote them.
    return parse(quote(location, safe=bytes(range(128))), base.href) if location else None


def header_lists(response: Response) -> dict[str, list[str]]:
    """Return a response's headers as printable text, with names in lower case."""
    return {
        one_line(name.decode("latin-1").lower()): [one_line(value.decode("utf-8", "replace")) for value in values]
        for name, values in response.headers.items()
    }
