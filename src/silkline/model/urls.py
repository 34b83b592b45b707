"""Parses and resolves URLs as a browser does, and gives equivalent URLs the same key."""

import re
from functools import lru_cache
from string import ascii_letters, digits
from typing import NamedTuple
from urllib.parse import quote

from ada_url import join_url

from silkline.text import hash64

MAX_URL_LENGTH = 32_768
"""A hard limit: longer URLs are ignored, regardless of `limits.url_length`."""

MAX_HOST_LENGTH = 253
"""The longest name that DNS allows, without a final dot. A URL with a longer host is invalid."""

_NO_BASE = "about:blank"  # joining to it is quicker than `normalize_url`
_MAX_CACHED_LENGTH = 512
_SPLIT = re.compile(r"(https?://)(?:[^/@]*@)?((\[[^]]*]|[^/:]*)[^/]*)([^?#]*)(\?[^#]*)?")
# No parser would change this path: it has no dot segments, nothing to escape and no query.
_PLAIN_URL = re.compile(r"(https?://[\w.:-]+)((?:/(?!\.)[\w.~,+=:@!-]*)+)", re.A)
# skips upper-case non-ASCII escapes: most are, and they are already normalised
_ESCAPE = re.compile(r"%(?![89A-F][0-9A-F])([0-9A-Fa-f]{2})")
_UNRESERVED = frozenset(ascii_letters + digits + "-._~")
_TRACKING = re.compile(
    r"(utm_\w+|gclid|gbraid|wbraid|dclid|fbclid|msclkid|yclid|igshid|mc_cid|mc_eid|_ga|_gl)(=|$)", re.I
)
_CONTROLS_AND_SPACE = "".join(map(chr, range(0x21)))


class Url(NamedTuple):
    """An absolute http or https URL, without fragment, user name or password."""

    href: str  # the URL to request, spelt as the site wrote it
    origin: str
    host: str
    site: str  # see site_key()
    key: int  # a hash of the normalised URL, so equivalent spellings share it

    @property
    def has_tls(self) -> bool:
        return self.origin.startswith("https")

    @property
    def path(self) -> str:
        return self.href[len(self.origin) :].partition("?")[0]

    @property
    def id(self) -> str:
        """The key in hexadecimal, as shown to users."""
        return self.key.to_bytes(8, signed=True).hex()


def parse(text: str, base: str | None = None) -> Url | None:
    """Parse `text` by WHATWG rules. Return None unless it is a valid http or https URL."""
    url = _parse_any_host(text, base)
    return None if url is None or _is_too_long(url.host) else url


def has_overlong_host(text: str) -> bool:
    """Decide whether `parse` refuses `text` for the length of its host."""
    url = _parse_any_host(text, None)
    return url is not None and _is_too_long(url.host)


def split(href: str) -> Url:
    """Split a URL that `parse` has already accepted into its parts."""
    parts = _SPLIT.match(href)
    assert parts, href
    scheme, authority, host, path, query = parts.groups("")
    origin = scheme + authority
    identity = origin + _normalise_escapes(path) + _normalise_query(query)
    key = hash64(identity)
    return Url(origin + path + query, origin, host, site_key(host), key)


def is_plain_host(host: str) -> bool:
    """Decide whether `host` looks like an ordinary hostname or IP address.

    WHATWG rules accept hosts such as `a.com,b.com`, which in a hand-written file are mistakes.
    """
    return bool(re.fullmatch(r"[\w.-]+|\[.*]", host))


def proxy_url(text: str) -> str | None:
    """Return a proxy's URL with any credentials, or None unless it is http or https. The scheme defaults to http."""
    url = text.strip() if "://" in text else f"http://{text.strip()}"
    return url if parse(url) else None


@lru_cache(maxsize=1024)
def site_key(host: str) -> str:
    """Return the host without `www.`, reversed so that a domain's sites sort together: `com.example.news`."""
    labels = host.rstrip(".").split(".")
    if labels[0] == "www" and len(labels) > 2:
        del labels[0]
    return ".".join(reversed(labels))


def site_name(key: str) -> str:
    """Convert a site key to the form that users write: `news.example.com`."""
    return ".".join(reversed(key.split(".")))


def enclosing_domains(key: str) -> list[str]:
    """Return the keys of a site and of each parent domain, nearest first."""
    labels = key.split(".")
    return [".".join(labels[:length]) for length in range(len(labels), 0, -1)]


def are_related_sites(one: Url, other: Url) -> bool:
    """Decide whether two URLs are on the same site, or one's site is a subdomain of the other's."""
    return one.site in enclosing_domains(other.site) or other.site in enclosing_domains(one.site)


class Resolver:
    """Resolves the links of one page. Pages of a site share most of their links, so results are cached."""

    def __init__(self, base: Url, encoding: str = "utf-8") -> None:
        self._base = base
        self._folder = base.origin + base.path[: base.path.rindex("/") + 1]
        self._query_encoding = None if encoding.startswith("utf") else encoding

    def resolve(self, href: str) -> Url | None:
        href = href.strip(_CONTROLS_AND_SPACE)
        if self._query_encoding and not href.isascii():
            href = _encode_query(href, self._query_encoding)
        if len(href) + len(self._folder) > _MAX_CACHED_LENGTH:
            return parse(href, self._base.href)
        # Cache under as little of the base as the result depends on.
        if href.startswith("/"):
            return _parse_cached(href, self._base.origin)
        if href.startswith(("http://", "https://")):
            return _parse_cached(href, None)
        if not href or href[0] in "?#" or ":" in href:
            return parse(href, self._base.href)
        return _parse_cached(href, self._folder)


def _parse_any_host(text: str, base: str | None) -> Url | None:
    try:
        href = join_url(base or _NO_BASE, text)
    except ValueError:
        return None
    return split(href) if href.startswith(("http:", "https:")) and len(href) <= MAX_URL_LENGTH else None


def _is_too_long(host: str) -> bool:
    return len(host.removesuffix(".")) > MAX_HOST_LENGTH


@lru_cache(maxsize=32_768)
def _parse_cached(href: str, base: str | None) -> Url | None:
    """Parse a link, with a fast path for simple URLs, where only the origin needs the full parser."""
    plain = None if href.startswith("//") else _PLAIN_URL.fullmatch(_joined(base, href) if base else href)
    if plain and (root := _parse_origin(plain[1])):
        href = root.origin + plain[2]
        return Url(href, root.origin, root.host, root.site, hash64(href))
    return parse(href, base)


_parse_origin = lru_cache(maxsize=1024)(parse)


def _joined(base: str, href: str) -> str:
    """Join a relative `href` to `base`, which is the origin or the folder that it is relative to."""
    while href.startswith("../") and base.count("/") > len("///"):
        base, href = base[: base.rindex("/", 0, -1) + 1], href[3:]
    return base + href


def _encode_query(href: str, encoding: str) -> str:
    """Percent-encode the query in the page's encoding, as browsers do. Older sites rely on that."""

    def escape(match: re.Match[str]) -> str:
        return quote(match[0], safe="", encoding=encoding, errors="xmlcharrefreplace")

    before, mark, query = href.partition("?")
    return before + mark + re.sub(r"[^\x00-\x7f]+", escape, query)


def _normalise_escapes(text: str) -> str:
    def normalise(escape: re.Match[str]) -> str:
        character = chr(int(escape[1], 16))
        return character if character in _UNRESERVED else escape[0].upper()

    return _ESCAPE.sub(normalise, text) if "%" in text else text


def _normalise_query(query: str) -> str:
    if not query:
        return ""
    pairs = [pair for pair in _normalise_escapes(query[1:]).split("&") if pair and not _TRACKING.match(pair)]
    pairs.sort(key=lambda pair: pair.partition("=")[0])  # by name alone: the order of repeated names can matter
    return "?" + "&".join(pairs) if pairs else ""
