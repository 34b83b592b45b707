"""Cookies, in the form that the link store keeps."""

from typing import NamedTuple

MAX_COOKIES_PER_HOST = 150
MAX_COOKIE_KEY_BYTES = 1024  # path and name together


class Cookie(NamedTuple):
    """One stored cookie."""

    domain: str  # has a leading dot if the cookie is also sent to subdomains
    path: str
    name: str
    value: str | None
    secure: bool  # sent only over HTTPS
    expires: float | None  # Unix time; None for a session cookie
    http_only: bool = False  # hidden from scripts

    @property
    def identity(self) -> tuple[str, str, str]:
        """The cookie's key: a new cookie with the same identity replaces this one."""
        return self.domain, self.path, self.name


def cookie_domains(host: str) -> list[str]:
    """Return every `domain` value whose cookies may be sent to `host`."""
    if "." not in host:
        host += ".local"  # as http.cookiejar does
    labels = host.split(".")
    return [host, *("." + ".".join(labels[start:]) for start in range(len(labels) - 1))]
