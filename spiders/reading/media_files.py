"""Stores images, audio and video: each as a file named by its hash, plus a page that holds its metadata."""

import logging
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

from silkline.content.media_types import extension_for
from silkline.documents.media_reader import MediaReader
from silkline.documents.reader_calls import read_document
from silkline.errors import StoreError
from silkline.model.fetches import Outcome
from silkline.model.links import Link, Relation, State
from silkline.model.pages import Page
from silkline.plugins import DocumentFile
from silkline.readers.job_errors import ReaderAborted, ReaderRaised
from silkline.readers.reader_pool import ReaderPool
from silkline.rules.crawl_file import CrawlFile
from silkline.spiders.reading.document_pages import title_from_file_name
from silkline.stores.store import Transaction

logger = logging.getLogger(__name__)


def media_context(transaction: Transaction, link: Link) -> dict[str, str]:
    """Return the URL of the page that led to a media file, and the file's alt text or anchor text there."""
    for _ in range(len(link.via) + 1):
        if not (parent := transaction.links.by_id([link.parent_id or 0]).get(link.parent_id or 0)):
            break
        texts = transaction.edges.between(parent.id, link.id)
        if Relation.REDIRECT not in texts:
            return {"alt": texts.get(Relation.MEDIA) or max(texts.values(), default=""), "page": parent.url.href}
        link = parent
    return {"alt": ""}


class MediaFiles:
    """Saves media files and builds their pages. It blocks on disk writes and on the reader that measures it."""

    def __init__(self, crawl_file: CrawlFile, readers: ReaderPool) -> None:
        self._crawl_file = crawl_file
        self._readers = readers

    def store(
        self, link: Link, headers: dict[str, str], body: bytes, content_type: str, context: dict[str, str]
    ) -> Outcome:
        """Save the file, and return an outcome with its page. `context` comes from `media_context`."""
        digest = sha256(body).hexdigest()
        path = self._crawl_file.data_folder / "media" / digest[:2] / f"{digest}{extension_for(content_type)}"
        _save(path, body)
        file = path.relative_to(self._crawl_file.folder).as_posix()
        dimensions = self._measure(DocumentFile(url=link.url.href, content_type=content_type, body=body))
        page = Page(
            id=link.url.id,
            url=link.url.href,
            title=context["alt"] or title_from_file_name(link.url, headers),
            text="",
            headings=[],
            language=None,
            published_at=None,
            fields={},
            links={},
            labels=[],
            content_type=content_type,
            headers=headers,
            body=b"",
            encoding="utf-8",
            depth=link.depth or 0,
            fetched_at=datetime.now(UTC),
            details={"sha256": digest, "file": file, "size": len(body), **dimensions, **context},
        )
        return Outcome(State.STORED, f"fetched, and stored as {file}", page=page)

    def _measure(self, file: DocumentFile) -> dict[str, Any]:
        try:
            return dict(read_document(self._readers, MediaReader, file).details)
        except (ReaderAborted, ReaderRaised) as problem:
            cause = problem.cause if isinstance(problem, ReaderAborted) else problem.description
            logger.warning("%s is stored without its dimensions. Measuring it: %s", file.url, cause)
            return {}


def _save(path: Path, body: bytes) -> None:
    """Write the file atomically, so that several workers may write it at once."""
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
