"""Parsing of sitemaps and feeds (listings), which are read only for their links."""

import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from gzip import GzipFile
from html import unescape
from io import BytesIO
from typing import Any, NamedTuple

from silkline.content.dates import parse_date
from silkline.content.media_types import media_type
from silkline.decoding import decode_html
from silkline.model.links import Edge, Listing, Relation
from silkline.model.urls import Url, parse
from silkline.text import one_line

MAX_ENTRIES = 50_000
_MAX_URL_BYTES = 20_000_000
_MAX_TITLE_LENGTH = 200
_SNIFFED_BYTES = 4096
_GZIP_MAGIC = b"\x1f\x8b"
_LISTING_TYPES = re.compile(r"text/plain|.*[/+-](?:xml|rss|atom|gzip|gunzip|gzipped)(?:-compressed)?")
_ROOT = re.compile(
    r"(?:\s|<\?[^>]*+>|<!--.*?-->|<!DOCTYPE[^>\[]*+(?:\[.*?]\s*)?>)*+<(?:\w+:)?(urlset|sitemapindex|rss|feed|RDF)[\s>/]",
    re.S,
)
_AMPERSAND = re.compile(
    r"(<!\[CDATA\[.*?(?:]]>|\Z))|&(?!(?:amp|lt|gt|quot|apos);)(?:#([0-9]{1,9}|x[0-9a-fA-F]{1,9});)?", re.S
)
_URL_LINE = re.compile(r"https?://\S+", re.I)
_DATE_TAGS = ("lastmod", "updated", "modified", "pubdate", "date", "published", "issued", "publication_date")
_RDF_ABOUT = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}about"
_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"


class ParsedListing(NamedTuple):
    """The links of a sitemap or feed."""

    kind: Listing
    edges: list[Edge]
    is_truncated: bool


class ListingTooLarge(Exception):
    """A gzipped listing exceeds the size limit when decompressed."""


def may_be_listing(content_type: str) -> bool:
    """Decide whether a response with this Content-Type could be a sitemap or a feed."""
    return bool(_LISTING_TYPES.fullmatch(media_type(content_type)))


def is_gzipped(body: bytes) -> bool:
    return body.startswith(_GZIP_MAGIC)


def starts_as_listing(content_type: str, body: bytes) -> bool:
    """Decide whether the body's first lines are those of a sitemap or a feed."""
    start = _start_of(content_type, body)
    return bool(_ROOT.match(start)) or (not start.startswith("<") and _is_list_of_urls(start.splitlines()[:20]))


def read_listing(url: Url, content_type: str, body: bytes, max_bytes: int) -> ParsedListing | None:
    """Parse a sitemap or feed; return None if the body is neither.

    The format is detected from the content, because servers often declare the wrong type. Raises ListingTooLarge if the
    body decompresses to more than `max_bytes`.
    """
    if not starts_as_listing(content_type, body):
        return None
    root = _ROOT.match(_start_of(content_type, body))
    if is_gzipped(body) and len(body := _gunzip(body, max_bytes + 1)) > max_bytes:
        raise ListingTooLarge
    text = decode_html(body, content_type)[0]
    if root:
        kind = {"urlset": Listing.SITEMAP, "sitemapindex": Listing.SITEMAP_INDEX}.get(root[1], Listing.FEED)
        return _collect_edges(kind, url, _xml_entries(url, text, kind))
    if not _is_list_of_urls(lines := text.splitlines()):
        return None
    urls = (parse(line) for line in map(str.strip, lines) if _URL_LINE.fullmatch(line))
    return _collect_edges(Listing.SITEMAP, url, (Edge(each, relation=Relation.ENTRY) for each in urls if each))


def _start_of(content_type: str, body: bytes) -> str:
    return decode_html(_gunzip(body, _SNIFFED_BYTES) if is_gzipped(body) else body[:_SNIFFED_BYTES], content_type)[0]


def _gunzip(body: bytes, limit: int) -> bytes:
    """Decompress up to `limit` bytes, keeping whatever is readable of a damaged or truncated file."""
    output = bytearray()
    with suppress(EOFError, OSError, zlib.error), GzipFile(fileobj=BytesIO(body)) as file:
        while len(output) < limit and (chunk := file.read1(limit - len(output))):
            output += chunk
    return bytes(output)


def _is_list_of_urls(lines: list[str]) -> bool:
    entries = [line for line in map(str.strip, lines) if line and not line.startswith("#")]
    return sum(bool(_URL_LINE.fullmatch(line)) for line in entries) > 0.75 * len(entries)


def _collect_edges(kind: Listing, listing_url: Url, entries: Iterable[Edge]) -> ParsedListing:
    edges: dict[int, Edge] = {}
    size = 0
    for edge in entries:
        size += len(edge.url.href)
        if len(edges) >= MAX_ENTRIES or size > _MAX_URL_BYTES:
            return ParsedListing(kind, list(edges.values()), is_truncated=True)
        if edge.url.key != listing_url.key:
            edges.setdefault(edge.url.key, edge)
    return ParsedListing(kind, list(edges.values()), is_truncated=False)


def _xml_entries(url: Url, text: str, kind: Listing) -> Iterator[Edge]:
    """Yield the entries that can be recovered, even from broken XML, without expanding entities or fetching."""
    from lxml import etree

    text = re.sub(r"\A\s*<\?xml\s[^>]*>", "", text)  # the text is already decoded, so drop the declared encoding
    xml = _AMPERSAND.sub(_repair_ampersand, text).strip().encode(errors="replace")
    names = ("{*}item", "{*}entry") if kind is Listing.FEED else ("{*}url", "{*}sitemap")
    elements = etree.iterparse(BytesIO(xml), tag=names, recover=True, resolve_entities=False, remove_comments=True)
    try:
        for _, element in elements:
            if edge := _entry(url, element, kind):
                yield edge
            if (parent := element.getparent()) is not None and _name(parent) not in ("item", "entry", "url"):
                element.clear()  # so that memory stays flat
    except etree.XMLSyntaxError:
        return


def _repair_ampersand(ampersand: re.Match[str]) -> str:
    """Escape a bare ampersand, or drop an invalid character reference.

    Some feeds write an emoji as two surrogates, which lxml parses but then cannot return as text.
    """
    section, number = ampersand.groups()
    if not number:
        return section or "&amp;"
    code = int(number[1:], 16) if number[0] == "x" else int(number)
    return "" if 0xD800 <= code <= 0xDFFF or code > sys.maxunicode else ampersand[0]


def _entry(base: Url, element: Any, kind: Listing) -> Edge | None:
    children: dict[str, list[Any]] = {}
    for child in element:
        for each in child if _name(child) == "news" else [child]:
            children.setdefault(_name(each), []).append(each)
    if kind is Listing.FEED:
        link_element, href = _feed_link(element, children)
    else:
        link_element, href = element, _text(children, "loc") or (element.text or "").strip()  # some leave <loc> out
    for outer in reversed([link_element, *link_element.iterancestors()]):
        base = (outer.get(_XML_BASE) and parse(outer.get(_XML_BASE), base.href)) or base
    if not (href and (url := parse(href, base.href))):
        return None
    title = one_line(re.sub(r"<[^<>]*>", "", unescape(_text(children, "title")[: 10 * _MAX_TITLE_LENGTH])))
    modified = max(
        filter(None, (_timestamp(_text(children, name)) for name in _DATE_TAGS if name in children)), default=None
    )
    relation = Relation.PART if _name(element) == "sitemap" else Relation.ENTRY
    return Edge(url, title[:_MAX_TITLE_LENGTH], relation, modified)


def _feed_link(entry: Any, children: dict[str, list[Any]]) -> tuple[Any, str]:
    """Return the element that has a feed entry's URL, and the URL."""
    for link in children.get("origlink", []) + children.get("link", []):  # origLink has no click tracker
        href = link.get("href") or link.text or ""
        if href.strip() and link.get("rel", "alternate") == "alternate":
            return link, href.strip()
    for guid in children.get("guid", []) + children.get("id", []):
        if guid.get("isPermaLink", "true").lower() != "false" and _URL_LINE.fullmatch((guid.text or "").strip()):
            return guid, guid.text.strip()
    return entry, entry.get(_RDF_ABOUT, "")


def _name(element: Any) -> str:
    return re.split("[}:]", str(element.tag))[-1].lower()


def _text(children: dict[str, list[Any]], name: str) -> str:
    return "".join(children[name][0].itertext()).strip() if name in children else ""


def _timestamp(text: str) -> float | None:
    if not (iso_date := parse_date(text)):
        return None
    parsed = datetime.fromisoformat(iso_date)
    return (parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)).timestamp()
