"""Sitemaps and feeds: files that are read for their links alone."""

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

MOST_ENTRIES = 50_000
_MOST_URL_BYTES = 20_000_000
_LONGEST_TITLE = 200
_SNIFFED_BYTES = 4096
_GZIP = b"\x1f\x8b"
_TYPES = re.compile(r"text/plain|.*[/+-](?:xml|rss|atom|gzip|gunzip|gzipped)(?:-compressed)?")
_ROOT = re.compile(
    r"(?:\s|<\?[^>]*+>|<!--.*?-->|<!DOCTYPE[^>\[]*+(?:\[.*?]\s*)?>)*+<(?:\w+:)?(urlset|sitemapindex|rss|feed|RDF)[\s>/]",
    re.S,
)
_AMPERSAND = re.compile(
    r"(<!\[CDATA\[.*?(?:]]>|\Z))|&(?!(?:amp|lt|gt|quot|apos);)(?:#([0-9]{1,9}|x[0-9a-fA-F]{1,9});)?", re.S
)
_URL_LINE = re.compile(r"https?://\S+", re.I)
_DATES = ("lastmod", "updated", "modified", "pubdate", "date", "published", "issued", "publication_date")
_RDF_ABOUT = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}about"
_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"


class Listed(NamedTuple):
    kind: Listing
    edges: list[Edge]
    is_cut_short: bool


class TooLarge(Exception):
    pass


def may_be_listing(content_type: str) -> bool:
    """Whether a body with this header is worth downloading."""
    return bool(_TYPES.fullmatch(media_type(content_type)))


def is_packed(body: bytes) -> bool:
    return body.startswith(_GZIP)


def read_listing(url: Url, content_type: str, body: bytes, most_bytes: int) -> Listed | None:
    """None if it is neither a sitemap nor a feed. The content decides, as servers often state another type."""
    sniffed = _unpacked(body, _SNIFFED_BYTES) if is_packed(body) else body[:_SNIFFED_BYTES]
    start = decode_html(sniffed, content_type)[0]
    root = _ROOT.match(start)
    if not root and (start.startswith("<") or not _is_list_of_urls(start.splitlines()[:20])):
        return None
    if is_packed(body) and len(body := _unpacked(body, most_bytes + 1)) > most_bytes:
        raise TooLarge
    text = decode_html(body, content_type)[0]
    if root:
        kind = {"urlset": Listing.SITEMAP, "sitemapindex": Listing.SITEMAP_INDEX}.get(root[1], Listing.FEED)
        return _bounded(kind, url, _xml_entries(url, text, kind))
    if not _is_list_of_urls(lines := text.splitlines()):
        return None
    urls = (parse(line) for line in map(str.strip, lines) if _URL_LINE.fullmatch(line))
    return _bounded(Listing.SITEMAP, url, (Edge(each, relation=Relation.ENTRY) for each in urls if each))


def _unpacked(body: bytes, most: int) -> bytes:
    """As much as can be read of a file that is damaged or cut off."""
    unpacked = bytearray()
    with suppress(EOFError, OSError, zlib.error), GzipFile(fileobj=BytesIO(body)) as file:
        while len(unpacked) < most and (chunk := file.read1(most - len(unpacked))):
            unpacked += chunk
    return bytes(unpacked)


def _is_list_of_urls(lines: list[str]) -> bool:
    said = [line for line in map(str.strip, lines) if line and not line.startswith("#")]
    return sum(bool(_URL_LINE.fullmatch(line)) for line in said) > 0.75 * len(said)


def _bounded(kind: Listing, own: Url, entries: Iterable[Edge]) -> Listed:
    edges: dict[int, Edge] = {}
    size = 0
    for edge in entries:
        size += len(edge.url.href)
        if len(edges) >= MOST_ENTRIES or size > _MOST_URL_BYTES:
            return Listed(kind, list(edges.values()), is_cut_short=True)
        if edge.url.key != own.key:
            edges.setdefault(edge.url.key, edge)
    return Listed(kind, list(edges.values()), is_cut_short=False)


def _xml_entries(url: Url, text: str, kind: Listing) -> Iterator[Edge]:
    """Whatever can be read of broken XML. No entity is expanded, and nothing is fetched."""
    from lxml import etree

    text = re.sub(r"\A\s*<\?xml\s[^>]*>", "", text)  # the encoding that it names no longer holds
    xml = _AMPERSAND.sub(_well_formed, text).strip().encode(errors="replace")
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


def _well_formed(ampersand: re.Match[str]) -> str:
    """Some feeds write an emoji as two surrogates. lxml takes those in, and then cannot read its own text."""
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
        holder, href = _feed_link(element, children)
    else:
        holder, href = element, _text(children, "loc") or (element.text or "").strip()  # some leave <loc> out
    for outer in reversed([holder, *holder.iterancestors()]):
        base = (outer.get(_XML_BASE) and parse(outer.get(_XML_BASE), base.href)) or base
    if not (href and (url := parse(href, base.href))):
        return None
    title = one_line(re.sub(r"<[^<>]*>", "", unescape(_text(children, "title")[: 10 * _LONGEST_TITLE])))
    modified = max(filter(None, (_moment(_text(children, name)) for name in _DATES if name in children)), default=None)
    relation = Relation.PART if _name(element) == "sitemap" else Relation.ENTRY
    return Edge(url, title[:_LONGEST_TITLE], relation, modified)


def _feed_link(entry: Any, children: dict[str, list[Any]]) -> tuple[Any, str]:
    """The entry's page, and the element that names it."""
    for link in children.get("origlink", []) + children.get("link", []):  # the first is the one without a click counter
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


def _moment(text: str) -> float | None:
    if not (written := parse_date(text)):
        return None
    moment = datetime.fromisoformat(written)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
