"""A parsed HTML page, with its links, metadata and main text."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

from selectolax.lexbor import LexborNode

from silkline.content.dates import day_in_path, parse_date
from silkline.content.directives import robots_directives
from silkline.content.elements import ElementIndex, self_and_ancestors
from silkline.content.main_text import main_text
from silkline.content.markup import parse_html
from silkline.model.links import Edge, Relation
from silkline.model.readings import Block
from silkline.model.urls import Resolver, Url, parse
from silkline.text import one_line

MAX_LINKS = 50_000
MAX_LINK_BYTES = 5_000_000  # with a long <base>, a small page can expand to gigabytes of URLs
_MAX_TITLE_LENGTH = 1000
_MAX_ANCHOR_LENGTH = 200
_MAX_HEADLINES = 50
_DATE_METAS = (
    *("article:published_time", "datepublished", "og:published_time", "og:release_date", "citation_publication_date"),
    *("dcterms.issued", "dc.date.issued", "pubdate", "publishdate", "publish_date", "publish-date", "dc.date", "date"),
)
_JSON_DATE = re.compile(r'"(?:datePublished|pubDate)"\s*:\s*"([^"]+)"')

_MAX_EMPHASIS_ELEMENTS = 100
_MAX_EMPHASIS_LENGTH = 100  # characters; a whole paragraph in italics is not emphasis


class HtmlDocument:
    """An HTML page, parsed once for all extractors.

    Call `blocks()` last, because it modifies the tree.
    """

    def __init__(self, url: Url, html: str, encoding: str = "utf-8") -> None:
        self.url = url
        self.html = html
        self.tree = parse_html(html)
        self.elements = ElementIndex(self.tree)
        self.metas = self._read_metas()
        base = next((each for each in self.elements.with_tag("base") if "href" in each.attrs), None)
        base_url = parse(base.attrs.sget("href"), url.href) if base else None
        self.resolver = Resolver(base_url or url, encoding)
        self.title = self._read_title()

    def edges(self, *, nofollow: bool) -> list[Edge]:
        """Return one edge for each other page that this page links to, in document order."""
        edges: dict[int, Edge] = {}
        done_hrefs, size = set(), 0
        resolve, own_key, plain_anchor = self.resolver.resolve, self.url.key, Relation.ANCHOR
        for anchor in self.elements.with_tag("a", "area"):
            href = anchor.attrs.sget("href").partition("#")[0]
            if not href or href in done_hrefs:
                continue
            url = resolve(href)
            if url is None or url.key == own_key:
                done_hrefs.add(href)
                continue
            attributes = anchor.attributes
            text = one_line(anchor.text_lexbor()[: 4 * _MAX_ANCHOR_LENGTH])
            if not text:
                image = anchor.css_first("img[alt]") or anchor
                text = one_line(image.attributes.get("alt") or attributes.get("title") or "")
            followed = not nofollow and "nofollow" not in (attributes.get("rel") or "").lower()
            if earlier := edges.get(url.key):  # the shorter URL is the one without tracking parameters
                url, text = min(earlier.url, url, key=lambda each: len(each.href)), earlier.text or text
                followed = followed or earlier.relation is plain_anchor
            edges[url.key] = Edge(url, text[:_MAX_ANCHOR_LENGTH], plain_anchor if followed else Relation.NOFOLLOW)
            if text and (followed or nofollow):  # a repeat of this link would add nothing
                done_hrefs.add(href)
            size += len(url.href)
            if len(edges) >= MAX_LINKS or size >= MAX_LINK_BYTES:
                break
        return list(edges.values())

    def headline(self) -> str:
        """Return the text of the first <h1>, preferring one inside <main> or <article>."""
        candidates = self.elements.with_tag("h1")
        in_content = filter(_is_in_content, candidates[:_MAX_HEADLINES] if len(candidates) > 1 else ())
        element = next(chain(in_content, candidates), None)
        return one_line(element.text())[:_MAX_TITLE_LENGTH] if element else ""

    def canonical(self) -> Url | None:
        """Return the rel=canonical URL, unless it is this page or a home page."""
        link = self.tree.head.css_first('link[rel~="canonical" i][href]') if self.tree.head else None
        url = self.resolver.resolve(link.attrs.sget("href")) if link else None
        # Many sites wrongly declare the home page as canonical on every page.
        return url if url and url.key != self.url.key and url.href != f"{url.origin}/" else None

    def directives(self, token: str, header_values: Iterable[str]) -> set[str]:
        """Return the robots directives for the product token, from meta tags and X-Robots-Tag headers."""
        return robots_directives([*self.metas.get("robots", ()), *self.metas.get(token, ()), *header_values], token)

    def declared_language(self) -> str:
        root = self.tree.root
        on_root = (root.attrs.sget("lang") or root.attrs.sget("xml:lang")) if root else ""
        return on_root or self._meta("content-language") or self._meta("og:locale")

    def published_at(self) -> str | None:
        """Return the publication date as ISO 8601, if the page or its URL has one."""
        return next(filter(None, map(parse_date, self._date_candidates())), None)

    def blocks(self) -> list[Block]:
        """Extract the main text. Modifies the tree."""
        return main_text(self.elements, self.title)

    def _read_metas(self) -> Mapping[str, list[str]]:
        metas = defaultdict(list)
        for meta in self.elements.with_tag("meta"):
            attributes = meta.attributes
            name = attributes.get("name") or attributes.get("property") or attributes.get("itemprop")
            if http_equiv := attributes.get("http-equiv"):
                parent = meta.parent
                if parent and parent.tag == "noscript":  # such a refresh leads to an "enable JavaScript" page
                    continue
                name = http_equiv
            if name and "content" in attributes:
                metas[name.strip().lower()].append(attributes["content"] or "")
        return metas

    def _meta(self, name: str) -> str:
        return self.metas.get(name, [""])[0]

    def _read_title(self) -> str:
        element = (self.tree.head or self.tree).css_first("title") or self.tree.css_first("title:not(svg *)")
        title = one_line((element.text() if element else "").replace("\ufffd", "")) or one_line(self._meta("og:title"))
        return title[:_MAX_TITLE_LENGTH] or self.headline()

    def _date_candidates(self) -> Iterator[str]:
        """Yield strings that may be the publication date, the most reliable first."""
        for name in _DATE_METAS:
            yield from self.metas.get(name, ())
        for script in self.elements.with_tag("script"):
            if (script.attributes.get("type") or "").lower() == "application/ld+json":
                yield from _JSON_DATE.findall(script.text())
        selectors = ['[itemprop~="datePublished"]'] if "datePublished" in self.html else []
        if self.elements.with_tag("time"):
            selectors.append("time[pubdate], article time, main time, time.published")
        for selector in selectors:
            if node := self.tree.css_first(selector):
                yield node.attrs.get("datetime") or node.attrs.get("content") or node.text()
        if day := day_in_path(self.url.path):
            yield day.isoformat()


def language_of_html(url: Url, html: str) -> str:
    """Return a page's declared language. This is a job for the reader pool."""
    return HtmlDocument(url, html).declared_language()


def lines_of_html(url: Url, html: str) -> tuple[str, list[str]]:
    """Return a page's title and the lines of its main text. This is a job for the reader pool."""
    document = HtmlDocument(url, html)
    return document.title, [block.text for block in document.blocks()]


def _is_in_content(node: LexborNode) -> bool:
    return any(each.tag in ("main", "article") for each in self_and_ancestors(node))


def emphasised_phrases(document: HtmlDocument) -> set[str]:
    """Return the phrases in bold or italics, which weigh more in search. Call this before `blocks()`."""
    texts = {node.text() for node in document.elements.with_tag("strong", "b", "em", "i")[:_MAX_EMPHASIS_ELEMENTS]}
    return {" ".join(text.split()) for text in texts if len(text) <= _MAX_EMPHASIS_LENGTH}


def phrases_in_text(text: str, phrases: set[str]) -> list[str]:
    """Return the phrases that occur in `text`, sorted. This drops bold text from menus and adverts."""
    return sorted(phrase for phrase in phrases if len(phrase) > 1 and phrase in text)
