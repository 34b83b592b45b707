"""Turns an HTML response into a page and its edges, with one parse."""

from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice
from typing import Any, NamedTuple

from silkline.content.challenge_pages import challenge_in_page
from silkline.content.directives import parse_refresh
from silkline.content.document import MAX_LINKS, HtmlDocument, emphasised_phrases, phrases_in_text
from silkline.content.embedded import embedded_media
from silkline.content.fields import Selector, read_fields
from silkline.content.frames import frame_urls, has_inline_frames
from silkline.content.hidden_text import find_hidden_content
from silkline.content.implicit_links import feed_urls, script_redirect
from silkline.content.language import page_language
from silkline.content.listings import ListingTooLarge, is_gzipped, read_listing, starts_as_listing
from silkline.content.markup import MAX_CHEAP_BYTES
from silkline.content.media_types import HTML, is_html, media_type
from silkline.content.nearby import nearby_words
from silkline.content.quality import quality_labels
from silkline.content.text_links import urls_in_html_text
from silkline.decoding import decode_html
from silkline.model.fetches import NoPage, Outcome
from silkline.model.links import MEDIA, Edge, Link, Relation, Retry, State
from silkline.model.pages import Page, kept_headers
from silkline.model.readings import Block, Reading
from silkline.model.urls import Url, split

Headers = dict[str, list[str]]  # names in lower case

_MAX_REDIRECT_REFRESH_SECONDS = 5  # a page with a longer refresh is meant to be read
_MIN_INDEX_LINK_DENSITY = 0.5


class AssembledPage(NamedTuple):
    """A page's HTML after frames were stitched in or a browser rendered it."""

    html: str
    details: dict[str, Any]


class PageReader(NamedTuple):
    """Parses one link's HTML page, sitemap or feed into an outcome. Its methods are jobs for the reader pool."""

    link: Link
    token: str  # the crawler's name in robots directives
    max_bytes: int  # of an unpacked listing
    selectors: dict[str, Selector]
    media: tuple[str, ...]  # the kinds that the crawl keeps
    is_precise: bool
    needs_nearby: bool

    def is_quick(self, body: bytes) -> bool:
        """Decide whether `read` will be so fast that running it in a thread would cost more than it saves."""
        return not (self.is_precise or self.selectors or len(body) > MAX_CHEAP_BYTES or is_gzipped(body))

    def may_read(self, headers: Headers, body: bytes) -> bool:
        """Decide from its first bytes whether a response could be a page or a listing."""
        content_type = headers.get("content-type", [""])[-1]
        return (self.link.kind != MEDIA and is_html(content_type, body)) or starts_as_listing(content_type, body)

    def read(self, headers: Headers, body: bytes) -> Outcome | None:
        """Parse a response. Return None for other content types. Raise NoPage for a redirect or a challenge."""
        content_type = headers.get("content-type", [""])[-1]
        if listing := self._read_listing(headers, body):
            return listing
        if self.link.kind == MEDIA or not is_html(content_type, body):
            return None
        return self._read_html(headers, body, *decode_html(body, content_type), details={})

    def read_assembled(self, headers: Headers, body: bytes, details: dict[str, Any]) -> Outcome:
        """Parse the UTF-8 of a page that was rendered or has its frames stitched in."""
        return self._read_html(headers, body, body.decode(), "utf-8", details)

    def media_in(self, page: Page) -> list[Edge]:
        """Return the edges to a stored page's media."""
        document = HtmlDocument(self.link.url, page.html, page.encoding)
        return self._media_edges(document, document.directives(self.token, [page.headers.get("x-robots-tag", "")]))

    def _media_edges(self, document: HtmlDocument, directives: set[str]) -> list[Edge]:
        kinds = set(self.media) - ({"images"} if "noimageindex" in directives else set())
        return embedded_media(document, kinds) if kinds and directives.isdisjoint(("noindex", "nofollow")) else []

    def _read_listing(self, headers: Headers, body: bytes) -> Outcome | None:
        try:
            listed = read_listing(self.link.url, headers.get("content-type", [""])[-1], body, self.max_bytes)
        except ListingTooLarge:
            raise too_large(self.max_bytes) from None
        if listed is None:
            return None
        reason = f"a {listed.kind}, read for its links{' as far as a listing may go' * listed.is_truncated}"
        validators = {name: headers.get(name, [""])[-1] for name in ("etag", "last-modified")}
        return Outcome(State.SKIPPED, reason, edges=listed.edges, headers=validators, listing=listed.kind)

    def _read_html(self, headers: Headers, body: bytes, html: str, encoding: str, details: dict[str, Any]) -> Outcome:
        link, content_type = self.link, headers.get("content-type", [""])[-1]
        document = HtmlDocument(link.url, html, encoding)
        directives = document.directives(self.token, headers.get("x-robots-tag", ()))
        nofollow = "nofollow" in directives
        edges, refresh_urls = (
            document.edges(nofollow=nofollow),
            _refresh_targets(document, headers, include_scripts=not details),
        )
        frames, inline = frame_urls(document), has_inline_frames(document)
        _add_edges(edges, [*refresh_urls, *frames], Relation.NOFOLLOW if nofollow else Relation.ANCHOR)
        text_urls = () if nofollow else islice(urls_in_html_text(html), max(MAX_LINKS - len(edges), 0))
        _add_edges(edges, [url for url in text_urls if url.key != link.url.key], Relation.TEXT)
        feeds = [] if nofollow else feed_urls(document)
        if "noindex" in directives:
            _raise_if_challenge(document, "", edges)
            return Outcome(State.SKIPPED, "the page says noindex", edges=_with_feeds(edges, feeds))
        media = self._media_edges(document, directives)
        language = ", ".join(headers.get("content-language", ()))
        contents, reading = self._contents(document, language, edges)
        _raise_if_challenge(document, contents["text"], edges)
        reading.frames, reading.has_inline_frames = frames, inline
        page = Page(
            id=link.url.id,
            url=link.url.href,
            links={edge.url.href: edge.text for edge in edges},
            content_type=stated if (stated := media_type(content_type)) in HTML else "text/html",
            headers=kept_headers(headers),
            body=body,
            encoding=encoding,
            depth=link.depth or 0,
            fetched_at=datetime.now(UTC),
            details=details,
            **contents,
        )
        reason = "; ".join(["fetched and stored", *(f"{label}: {why}" for label, why in reading.flaws.items())])
        return Outcome(State.STORED, reason, edges=_with_feeds(edges, feeds) + media, page=page, reading=reading)

    def read_again(self, page: Page) -> tuple[Page, Reading]:
        """Re-extract a stored page under the current crawl file."""
        document = HtmlDocument(self.link.url, page.html, page.encoding)
        language = page.headers.get("content-language", "")
        contents, reading = self._contents(
            document, language, [Edge(split(href), text) for href, text in page.links.items()]
        )
        if reason := page.details.get("cloaking"):  # only a fetch can detect cloaking, so keep the label
            reading.flaws["cloaking"] = reason
            contents["labels"].append("cloaking")
        return replace(page, **contents), reading

    def _contents(
        self, document: HtmlDocument, header_language: str, edges: list[Edge]
    ) -> tuple[dict[str, Any], Reading]:
        """Return the content fields of the `Page`, and the `Reading`."""
        link, fields = self.link, read_fields(document, self.selectors)
        language, published_at = document.declared_language() or header_language, document.published_at()
        headline, canonical = document.headline(), document.canonical()
        concealed, nearby = find_hidden_content(document), nearby_words(document) if self.needs_nearby else {}
        emphasis = emphasised_phrases(document)
        blocks = document.blocks()
        is_index = link.kind == "index" if link.kind else _is_list_of_links(blocks)
        if self.is_precise:
            from silkline.content.precise import precise_text

            blocks = precise_text(document.html, blocks)
        text = "\n".join(block.text for block in blocks)
        flaws = quality_labels(
            title=document.title,
            headline=headline,
            blocks=blocks,
            concealed=concealed,
            is_index=is_index,
            has_links=bool(edges),
            has_fields=any(fields.values()),
        )
        linked_headings = {block.text for block in blocks if block.level and block.linked}
        reading = Reading(
            url=link.url,
            title=document.title,
            headline=headline,
            blocks=blocks,
            canonical=canonical,
            links=[edge.url for edge in edges],
            featured=[edge.url for edge in edges if edge.text in linked_headings] if linked_headings else (),
            nearby=nearby,
            language_tag=language,
            is_index=is_index,
            fields=fields,
            flaws=flaws,
        )
        contents = {
            "title": document.title,
            "text": text,
            "headings": _headings(headline, blocks),
            "emphasis": phrases_in_text(text, emphasis),
            "language": page_language(language, text),
            "published_at": published_at,
            "fields": fields,
            "labels": list(flaws),
        }
        return contents, reading


def too_large(max_bytes: int) -> NoPage:
    """Return the exception for a body that exceeds `limits.body`."""
    from silkline.rules.units import format_size  # it loads pydantic, which a reader process does without

    return NoPage(State.SKIPPED, f"its body is larger than limits.body ({format_size(max_bytes)})", Retry.ON_EDIT)


def _refresh_targets(document: HtmlDocument, headers: Headers, *, include_scripts: bool) -> list[Url]:
    """Return the target of a slow refresh, if there is one. Raise NoPage for one fast enough to be a redirect."""
    refresh_values = [*headers.get("refresh", ()), *document.metas.get("refresh", ())]
    how, refresh = "refresh", next(filter(None, map(parse_refresh, refresh_values)), None)
    if refresh is None and include_scripts:
        how, refresh = "script redirect", script_redirect(document)
    target = document.resolver.resolve(refresh.href) if refresh else None
    if refresh is None or target is None or target.key == document.url.key:
        return []
    if refresh.seconds <= _MAX_REDIRECT_REFRESH_SECONDS:
        raise NoPage.redirect(how, target)
    return [target]


def _raise_if_challenge(document: HtmlDocument, main_text: str, edges: list[Edge]) -> None:
    if challenge := challenge_in_page(document.html, main_text, len(edges)):
        raise NoPage.challenged(challenge)


def _add_edges(edges: list[Edge], urls: list[Url], relation: Relation) -> None:
    """Append an edge for each of `urls` that `edges` does not have yet."""
    if urls:
        known = {edge.url.key for edge in edges}
        edges += {url.key: Edge(url, relation=relation) for url in urls if url.key not in known}.values()


def _with_feeds(edges: list[Edge], feeds: list[Url]) -> list[Edge]:
    return edges + [Edge(url, relation=Relation.FEED) for url in feeds]


def _is_list_of_links(blocks: list[Block]) -> bool:
    linked = sum([block.linked for block in blocks])
    return linked > 0 and linked >= _MIN_INDEX_LINK_DENSITY * len("".join([block.text for block in blocks]).encode())


def _headings(headline: str, blocks: list[Block]) -> list[tuple[int, str]]:
    headings = [(block.level, block.text) for block in blocks if block.level]
    return [(1, headline), *headings] if headline and all(level != 1 for level, _ in headings) else headings
