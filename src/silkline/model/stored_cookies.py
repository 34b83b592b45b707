"""A cookie, as the link store keeps it."""

from typing import NamedTuple

MAX_COOKIES_PER_HOST = 150
MAX_COOKIE_KEY_BYTES = 1024  # bytes of path and name


class Cookie(NamedTuple):
    domain: str  # with a leading dot when subdomains get it too
    path: str
    name: str
    value: str | None
    secure: bool
    expires: float | None
    http_only: bool = False  # then no script may read it

    @property
    def identity(self) -> tuple[str, str, str]:
        return self.domain, self.path, self.name


def cookie_domains(host: str) -> list[str]:
    """The `domain` of every cookie that may be sent to `host`."""
    if "." not in host:
        host += ".local"  # as http.cookiejar files it
    labels = host.split(".")
    return [host, *("." + ".".join(labels[start:]) for start in range(len(labels) - 1))]
