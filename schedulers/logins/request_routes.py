"""The route by which a spider came to a request, and the note of it that is stored with the request."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import NamedTuple
from urllib.parse import urlsplit

from scrapy import Request

from silkline.schedulers.logins.login_signs import looks_like_login

ROUTE = "silkline_route"
"""The key of a stored request's `meta` that holds its `RouteNote`."""

MAX_ROUTE_LENGTH = 5

Route = tuple[str, ...]
"""The signatures of the requests from a start request to this one. Empty if it is too long, or unknown.

A redirect or a retry has the route of the request that it repeats.
"""


class RouteNote(NamedTuple):
    """What is stored with a request, so that any process can tell which logins it needs."""

    process: str = ""  # the process that stored it
    route: Route = ()
    logins: Sequence[Route] = ()  # those that its process knew of
    is_login: bool = False  # set only on the request by which a login became known, and on its redirects and retries
    is_unbroken: bool = False  # its process fetched all the requests that led to it

    def encode(self) -> list[object]:
        return [self.process, " ".join(self.route), [" ".join(each) for each in self.logins], *self[3:]]

    @classmethod
    def take_from(cls, request: Request) -> "RouteNote":
        """Remove the note from a restored request, and return it. An older version's requests have none."""
        if not (note := request.meta.pop(ROUTE, None)):
            return cls(route=(signature(request),) if _is_first(request) else ())
        process, route, logins, *flags = note
        return cls(process, tuple(route.split()), [tuple(each.split()) for each in logins], *flags)


@dataclass
class RouteStep:
    """What this process knows of a request while it is being stored or fetched."""

    route: Route = ()
    is_login: bool = False
    is_unbroken: bool = False
    is_replay: bool = False  # it repeats a step of a login, and has no row in the link store
    is_resent: bool = False  # a retry has taken its place
    is_sent_to_login: bool = False  # by a redirect
    yielded: Counter[bytes] = field(default_factory=Counter)  # the fingerprints of its callback's requests


def signature(request: Request) -> str:
    """Return what identifies a step of a login in any run. The query and the body, which hold tokens, are left out."""
    how = f"{request.method} {getattr(request.callback, '__name__', '')} {request.meta.get('cookiejar')}"
    return place_of(request.url) + _digest(how)


def place_of(url: str) -> str:
    """Return the start of the signatures of the requests for a URL."""
    parts = urlsplit(url)
    return _digest(f"{parts.netloc}{parts.path or '/'}")


def logins_by_referer(requests: Sequence[Request]) -> list[Route]:
    """Return the routes of the logins among requests that were stored without notes, in their order of storing."""
    routes: dict[str, Route] = {}  # by URL
    logins = []
    for request in requests:
        if redirected_from := request.meta.get("redirect_urls"):
            route = routes.get(redirected_from[0], ())
        else:
            before = routes.get((request.headers.get("Referer") or b"").decode("latin-1"), ())
            route = (*before, signature(request)) if before or _is_first(request) else ()
            if 0 < len(route) <= MAX_ROUTE_LENGTH and looks_like_login(request):
                logins.append(route)
        routes.setdefault(request.url, route)
    return logins


def _is_first(request: Request) -> bool:
    return bool(request.meta.get("is_start_request")) and not request.meta.get("redirect_urls")


def _digest(text: str) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=4).hexdigest()
