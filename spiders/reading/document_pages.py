"""Turns a document, such as a PDF or a Word file, into a page and its edges."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain
from typing import Any

from silkline.content.dates import day_in_path, parse_date
from silkline.content.document import MAX_LINK_BYTES, MAX_LINKS
from silkline.content.fields import fields_in_html
from silkline.content.hidden_text import HiddenContent
from silkline.content.language import page_language
from silkline.content.media_types import file_name
from silkline.content.quality import quality_labels
from silkline.content.text_links import urls_in_text
from silkline.decoding import detect_encoding
from silkline.documents.as_html import blocks_as_html, page_blocks
from silkline.documents.reader_calls import read_document
from silkline.model.fetches import NoPage, Outcome
from silkline.model.links import Edge, Link, Relation, Retry, State
from silkline.model.pages import PAGE_KIND_KEYS, Page
from silkline.model.readings import Block, Reading
from silkline.model.urls import Resolver, Url, split
from silkline.plugins import DocumentFile, DocumentReader, DocumentText, UnreadableDocument
from silkline.readers.job_errors import ReaderAborted, ReaderRaised
from silkline.readers.reader_pool import ReaderPool
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.formats import Formats
from silkline.rules.plugin_loader import Loaded
from silkline.spiders.reading.reader_options import selectors_for
from silkline.stores.stored_pages import compress
from silkline.text import one_line

logger = logging.getLogger(__name__)

_PLACEHOLDER_TITLE = re.compile(
    r"\(?anonymous\)?|untitled( \w+)?|(word )?document ?\d*|microsoft \w+ - .*|.*\.(docx?|dvi|indd|odt|pdf|rtf|tex)",
    re.I,
)
_MAX_TITLE_LENGTH = 1000
_HEADLINE_SEARCH_BLOCKS = 5  # the headline must be among this many leading blocks


class DocumentPages:
    """Builds pages from documents. Its methods block while a document reader runs in a reader process."""

    def __init__(self, crawl_file: CrawlFile, formats: Formats, readers: ReaderPool) -> None:
        self._crawl_file = crawl_file
        self._formats = formats
        self._readers = readers

    def read(
        self, link: Link, headers: dict[str, str], body: bytes, content_type: str, directives: set[str]
    ) -> Outcome:
        """Read a fetched document. `directives` are its robots directives. Raise NoPage if the reader fails."""
        reader = self._formats.reader_for(content_type)
        assert reader
        encoding = (
            detect_encoding(body, headers.get("content-type", "")) if content_type.startswith("text/") else "utf-8"
        )
        text = self._run_reader(
            reader, DocumentFile(url=link.url.href, content_type=content_type, body=body, encoding=encoding)
        )
        edges = _edges(link.url, text, nofollow="nofollow" in directives)
        if "noindex" in directives:
            return Outcome(State.SKIPPED, "its X-Robots-Tag says noindex", edges=edges)
        contents, reading = self._contents(link, headers, text, [edge.url for edge in edges])
        page = Page(
            id=link.url.id,
            url=link.url.href,
            links={edge.url.href: edge.text for edge in edges},
            content_type=content_type,
            headers=headers,
            body=body,
            encoding=encoding,
            depth=link.depth or 0,
            fetched_at=datetime.now(UTC),
            details=_details(reader, text, body),
            **contents,
        )
        reason = "; ".join(["fetched and stored", *(f"{label}: {why}" for label, why in reading.flaws.items())])
        return Outcome(State.STORED, reason, edges=edges, page=page, reading=reading, packed_body=compress(body))

    def read_again(self, link: Link, page: Page) -> tuple[Page, Reading]:
        """Re-extract a stored document. If no reader can read it, re-evaluate its stored text instead."""
        text = DocumentText(
            blocks=list(page_blocks(page)), title=page.title, published_at=page.published_at, language=page.language
        )
        if reader := self._formats.reader_for(page.content_type):
            file = DocumentFile(url=page.url, content_type=page.content_type, body=page.body, encoding=page.encoding)
            try:
                text = self._run_reader(reader, file)
                page = replace(page, details=_details(reader, text, page.body))
            except NoPage as refusal:
                logger.warning("%s keeps its text: %s", page.url, refusal)
        contents, reading = self._contents(link, page.headers, text, list(map(split, page.links)))
        return replace(page, **contents), reading

    def _run_reader(self, reader: Loaded[DocumentReader], file: DocumentFile) -> DocumentText:
        assert reader.build
        try:
            return read_document(self._readers, reader.build, file)
        except UnreadableDocument as reason:
            raise NoPage(State.SKIPPED, f"the document reader {reader.name} could not read it: {reason}") from None
        except ReaderAborted as error:
            raise NoPage(State.FAILED, f"the document reader {reader.name} {error.cause}", Retry.ON_EDIT) from None
        except ReaderRaised as error:
            raise NoPage(
                State.FAILED,
                reader.record_described_failure("document reader", file.url, error.description),
                Retry.NEXT_RUN,
            ) from None

    def _contents(
        self, link: Link, headers: Mapping[str, str], read: DocumentText, links: Sequence[Url]
    ) -> tuple[dict[str, Any], Reading]:
        """Return the content fields of the `Page`, and the `Reading`."""
        blocks = [Block(*block) for block in read.blocks]
        text = "\n".join(block.text for block in blocks)
        opening = [block for block in blocks[:_HEADLINE_SEARCH_BLOCKS] if block.level]
        headline = min(opening, key=lambda block: block.level).text[:_MAX_TITLE_LENGTH] if opening else ""
        title = "" if _PLACEHOLDER_TITLE.fullmatch(read.title) else read.title
        title = title or headline or title_from_file_name(link.url, headers)
        fields = {}
        if selectors := selectors_for(self._crawl_file, link):
            fields = self._readers.call(fields_in_html, link.url, blocks_as_html(title, read.blocks), selectors)
        language, day = read.language or headers.get("content-language", ""), day_in_path(link.url.path)
        is_index = link.kind == "index"
        flaws = quality_labels(
            title=title,
            headline=headline,
            blocks=blocks,
            concealed=HiddenContent(),
            is_index=is_index,
            has_links=bool(links),
            has_fields=any(fields.values()),
        )
        reading = Reading(
            url=link.url,
            title=title,
            headline=headline,
            blocks=blocks,
            links=links,
            language_tag=language,
            is_index=is_index,
            fields=fields,
            flaws=flaws,
        )
        contents = {
            "title": title,
            "text": text,
            "headings": [(block.level, block.text) for block in blocks if block.level],
            "language": page_language(language, text),
            "published_at": parse_date(read.published_at or "") or (day and day.isoformat()),
            "fields": fields,
            "labels": list(flaws),
        }
        return contents, reading


def title_from_file_name(url: Url, headers: Mapping[str, str]) -> str:
    """Return the file's name, from Content-Disposition or the URL, for use as a title."""
    return one_line(file_name(url.path, headers.get("content-disposition", "")))[:_MAX_TITLE_LENGTH]


def _details(reader: Loaded[DocumentReader], text: DocumentText, body: bytes) -> dict[str, Any]:
    return {name: value for name, value in text.details.items() if name not in PAGE_KIND_KEYS} | {
        "reader": reader.name,
        "size": len(body),
    }


def _edges(url: Url, text: DocumentText, *, nofollow: bool) -> list[Edge]:
    resolver = Resolver(url)
    linked = ((resolver.resolve(href), anchor, Relation.ANCHOR) for href, anchor in text.links.items())
    in_text = ((each, "", Relation.TEXT) for block in text.blocks for each in urls_in_text(block.text))
    edges: dict[int, Edge] = {}
    size = 0
    for target, anchor, relation in chain(linked, in_text):
        if target and target.key != url.key and target.key not in edges:
            edges[target.key] = Edge(target, anchor, Relation.NOFOLLOW if nofollow else relation)
            size += len(target.href)
        if len(edges) >= MAX_LINKS or size >= MAX_LINK_BYTES:
            break
    return list(edges.values())
