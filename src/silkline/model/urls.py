"""URLs: resolving them as a browser does, and telling when two spell the same page."""

import re
from functools import lru_cache
from string import ascii_letters, digits
from typing import NamedTuple
from urllib.parse import quote

from ada_url import join_url

from silkline.text import hash64

MAX_URL_LENGTH = 32_768
"""Anything longer is not a link, whatever `limits.url_length` says."""

_NO_BASE = "about:blank"  # joining to it is quicker than `normalize_url`
_LONGEST_CACHED = 512
_SPLIT = re.compile(r"(https?://)(?:[^/@]*@)?((\[[^]]*]|[^/:]*)[^/]*)([^?#]*)(\?[^#]*)?")
# No parser would change this path: it has no dot segments, nothing to escape and no query.
_PLAIN_URL = re.compile(r"(https?://[\w.:-]+)((?:/(?!\.)[\w.~,+=:@!-]*)+)", re.A)
_ESCAPE = re.compile(r"%(?![89A-F][0-9A-F])([0-9A-Fa-f]{2})")  # less those that are plain already, as most are
_UNRESERVED = frozenset(ascii_letters + digits + "-._~")
_TRACKING = re.compile(
    r"(utm_\w+|gclid|gbraid|wbraid|dclid|fbclid|msclkid|yclid|igshid|mc_cid|mc_eid|_ga|_gl)(=|$)", re.I
)
_EDGE_SPACE = "".join(map(chr, range(0x21)))


class Url(NamedTuple):
    """An absolute http or https URL, without fragment, user name or password."""

    href: str  # what to request: spelt as the site wrote it
    origin: str
    host: str
    site: str  # see site_key()
    key: int  # the same for every spelling of one page

    @property
    def has_tls(self) -> bool:
        return self.origin.startswith("https")

    @property
    def path(self) -> str:
        return self.href[len(self.origin) :].partition("?")[0]

    @property
    def id(self) -> str:
        """The key as users see it."""
        return self.key.to_bytes(8, signed=True).hex()


def parse(text: str, base: str | None = None) -> Url | None:
    """The URL that `text` spells by WHATWG rules, or None if it is not an http or https URL."""
    try:
        href = join_url(base or _NO_BASE, text)
    except ValueError:
        return None
    return split(href) if href.startswith(("http:", "https:")) and len(href) <= MAX_URL_LENGTH else None


def split(href: str) -> Url:
    """Take apart a URL that `parse` has already accepted."""
    parts = _SPLIT.match(href)
    assert parts, href
    scheme, authority, host, path, query = parts.groups("")
    origin = scheme + authority
    identity = origin + _plain_escapes(path) + _plain_query(query)
    key = hash64(identity)
    return Url(origin + path + query, origin, host, site_key(host), key)


def is_plain_host(host: str) -> bool:
    """WHATWG rules let through hosts such as `a.com,b.com`, which in a file that a person wrote are mistakes."""
    return bool(re.fullmatch(r"[\w.-]+|\[.*]", host))


def proxy_url(text: str) -> str | None:
    """A proxy's URL, login included, or None if it is not an http or https one. The scheme may be left out."""
    url = text.strip() if "://" in text else f"http://{text.strip()}"
    return url if parse(url) else None


@lru_cache(maxsize=1024)
def site_key(host: str) -> str:
    """A host without `www.`, reversed so that a domain's sites sort together: `com.example.news`."""
    labels = host.rstrip(".").split(".")
    if labels[0] == "www" and len(labels) > 2:
        del labels[0]
    return ".".join(reversed(labels))


def site_name(key: str) -> str:
    """A site as users write it: `news.example.com`."""
    return ".".join(reversed(key.split(".")))


def enclosing_domains(key: str) -> list[str]:
    """The keys of a site and of each domain above it, nearest first."""
    labels = key.split(".")
    return [".".join(labels[:length]) for length in range(len(labels), 0, -1)]


def are_related_sites(one: Url, other: Url) -> bool:
    """Whether the two are on one site, or the site of one is under that of the other."""
    return one.site in enclosing_domains(other.site) or other.site in enclosing_domains(one.site)


class Resolver:
    """Resolves the links of one page. Pages of a site share most of their links, so results are cached."""

    def __init__(self, base: Url, encoding: str = "utf-8") -> None:
        self._base = base
        self._folder = base.origin + base.path[: base.path.rindex("/") + 1]
        self._query_encoding = None if encoding.startswith("utf") else encoding

    def resolve(self, href: str) -> Url | None:
        href = href.strip(_EDGE_SPACE)
        if self._query_encoding and not href.isascii():
            href = _encode_query(href, self._query_encoding)
        if len(href) + len(self._folder) > _LONGEST_CACHED:
            return parse(href, self._base.href)
        # Cache under as little of the base as the result depends on.
        if href.startswith("/"):
            return _parse_cached(href, self._base.origin)
        if href.startswith(("http://", "https://")):
            return _parse_cached(href, None)
        if not href or href[0] in "?#" or ":" in href:
            return parse(href, self._base.href)
        return _parse_cached(href, self._folder)


@lru_cache(maxsize=32_768)
def _parse_cached(href: str, base: str | None) -> Url | None:
    """Most links are so plain that only their origin needs the parser."""
    plain = None if href.startswith("//") else _PLAIN_URL.fullmatch(_joined(base, href) if base else href)
    if plain and (root := _parse_origin(plain[1])):
        href = root.origin + plain[2]
        return Url(href, root.origin, root.host, root.site, hash64(href))
    return parse(href, base)


_parse_origin = lru_cache(maxsize=1024)(parse)


def _joined(base: str, href: str) -> str:
    """`base` is an origin or a folder, whichever `href` is relative to."""
    while href.startswith("../") and base.count("/") > len("///"):
        base, href = base[: base.rindex("/", 0, -1) + 1], href[3:]
    return base + href


def _encode_query(href: str, encoding: str) -> str:
    """Browsers send a link's query in the encoding of its page, and older sites rely on that."""

    def escape(match: re.Match[str]) -> str:
        return quote(match[0], safe="", encoding=encoding, errors="xmlcharrefreplace")

    before, mark, query = href.partition("?")
    return before + mark + re.sub(r"[^\x00-\x7f]+", escape, query)


def _plain_escapes(text: str) -> str:
    def plain(escape: re.Match[str]) -> str:
        character = chr(int(escape[1], 16))
        return character if character in _UNRESERVED else escape[0].upper()

    return _ESCAPE.sub(plain, text) if "%" in text else text


def _plain_query(query: str) -> str:
    if not query:
        return ""
    pairs = [pair for pair in _plain_escapes(query[1:]).split("&") if pair and not _TRACKING.match(pair)]
    pairs.sort(key=lambda pair: pair.partition("=")[0])  # by name alone: the order of repeated names can matter
    return "?" + "&".join(pairs) if pairs else ""
