"""Replaces the tokens in the headers and cookies of stored requests with those of this process's login."""

from collections.abc import Iterator, MutableMapping
from typing import Any

from scrapy import Request
from scrapy.utils.httpobj import urlparse_cached

from silkline.schedulers.logins.login_signs import is_credential_name

_MAX_OUTDATED = 10_000

_Slot = tuple[str, str, str, str | bytes]  # scheme, host and port, cookie jar, and the header's or cookie's name


class FreshCredentials:
    """Learns the value that the spider now gives to each header or cookie that is named like a credential.

    One that gets several values is left alone, since it may belong to each request and not to the session.
    """

    def __init__(self) -> None:
        self._current: dict[_Slot, Any] = {}  # None if there are several
        self._outdated: set[str] = set()  # a spider may pass an old token on, as in `cb_kwargs`

    def learn(self, request: Request) -> None:
        """Note the credentials of a request that the spider has just made."""
        for slot, values, name in _credentials(request):
            value = values[name]
            if str(value) not in self._outdated and self._current.setdefault(slot, value) != value:
                self._current[slot] = None

    def apply(self, request: Request, *, is_from_this_process: bool) -> None:
        """Update the credentials of a restored request."""
        for slot, values, name in _credentials(request):
            old, current = values[name], self._current.get(slot)
            if current not in (None, old) and (not is_from_this_process or str(old) in self._outdated):
                values[name] = current
                if len(self._outdated) < _MAX_OUTDATED:
                    self._outdated.add(str(old))


def _credentials(request: Request) -> Iterator[tuple[_Slot, MutableMapping[Any, Any], str | bytes]]:
    url = urlparse_cached(request)
    holders: list[Any] = [request.headers, request.cookies if isinstance(request.cookies, dict) else {}]
    for values in holders:
        for name in list(values):
            if is_credential_name(name.decode("latin-1") if isinstance(name, bytes) else str(name)):
                yield (url.scheme, url.netloc, str(request.meta.get("cookiejar")), name), values, name
