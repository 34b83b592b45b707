"""Images, sounds and videos: each is a file named by its content, and a page without text that describes it."""

import logging
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

from silkline.content.document import HtmlDocument
from silkline.content.embedded import embedded_media
from silkline.content.media_types import extension_for
from silkline.documents.media_reader import MediaReader
from silkline.documents.processes import ReaderAborted, ReaderPool, ReaderRaised
from silkline.errors import StoreError
from silkline.model.fetches import Outcome
from silkline.model.links import Edge, Link, Relation, State
from silkline.model.pages import Page
from silkline.plugins import DocumentFile
from silkline.rules.crawl_file import CrawlFile
from silkline.spiders.reading.document_pages import title_by_name
from silkline.stores.store import Transaction

logger = logging.getLogger(__name__)


def media_edges(crawl_file: CrawlFile, document: HtmlDocument, directives: set[str]) -> list[Edge]:
    kinds = set(crawl_file.options.media) - ({"images"} if "noimageindex" in directives else set())
    return embedded_media(document, kinds) if kinds and directives.isdisjoint(("noindex", "nofollow")) else []


def shown_as(transaction: Transaction, link: Link) -> dict[str, str]:
    """The page that led to a file, and the alt text or anchor text that it has there."""
    for _ in range(len(link.via) + 1):
        if not (parent := transaction.links.by_id([link.parent_id or 0]).get(link.parent_id or 0)):
            break
        texts = transaction.edges.between(parent.id, link.id)
        if Relation.REDIRECT not in texts:
            return {"alt": texts.get(Relation.MEDIA) or max(texts.values(), default=""), "page": parent.url.href}
        link = parent
    return {"alt": ""}


class MediaFiles:
    """It blocks."""

    def __init__(self, crawl_file: CrawlFile, processes: ReaderPool) -> None:
        self._crawl_file = crawl_file
        self._processes = processes

    def keep(self, link: Link, headers: dict[str, str], body: bytes, of_type: str, shown: dict[str, str]) -> Outcome:
        digest = sha256(body).hexdigest()
        path = self._crawl_file.data_folder / "media" / digest[:2] / f"{digest}{extension_for(of_type)}"
        _save(path, body)
        file = path.relative_to(self._crawl_file.folder).as_posix()
        measures = self._measure(DocumentFile(url=link.url.href, content_type=of_type, body=body))
        page = Page(
            id=link.url.id,
            url=link.url.href,
            title=shown["alt"] or title_by_name(link.url, headers),
            text="",
            headings=[],
            language=None,
            published_at=None,
            fields={},
            links={},
            labels=[],
            content_type=of_type,
            headers=headers,
            body=b"",
            encoding="utf-8",
            depth=link.depth or 0,
            fetched_at=datetime.now(UTC),
            details={"sha256": digest, "file": file, "size": len(body), **measures, **shown},
        )
        return Outcome(State.STORED, f"fetched, and stored as {file}", page=page)

    def _measure(self, file: DocumentFile) -> dict[str, Any]:
        try:
            return dict(self._processes.read(MediaReader, file).details)
        except (ReaderAborted, ReaderRaised) as problem:
            logger.warning("%s is stored without its dimensions. Measuring it: %s", file.url, problem)
            return {}


def _save(path: Path, body: bytes) -> None:
    """The file appears whole, however many workers write it at once."""
    partial = path.with_name(f".{uuid4().hex}")
    try:
        if not (path.is_file() and path.stat().st_size == len(body)):
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                partial.write_bytes(body)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
    except OSError as error:
        raise StoreError(f"{path.parents[1]} cannot be written: {error.strerror}.") from None
