"""Calls a document reader in a reader process, and makes its result safe to store."""

import json
import pickle
from collections.abc import Callable
from functools import cache
from itertools import islice
from typing import Any

from silkline.plugins import DocumentFile, DocumentReader, DocumentText, TextBlock, UnreadableDocument
from silkline.readers.reader_pool import ReaderPool
from silkline.text import one_line, printable

DOCUMENT_SECONDS = 30.0
MAX_CHARACTERS = 5_000_000
MAX_BLOCKS = 100_000
MAX_LINKS = 50_000
_MAX_DETAILS_LENGTH = 100_000
_MAX_TITLE_LENGTH = 1000
_MAX_ANCHOR_LENGTH = 200


def read_document(
    readers: ReaderPool, build: Callable[[], DocumentReader], file: DocumentFile, seconds: float = DOCUMENT_SECONDS
) -> DocumentText:
    """Read `file` with the reader that `build` returns, and block until it has finished.

    Raise UnreadableDocument, ReaderAborted or ReaderRaised.
    """
    reply = json.loads(readers.call_in_reader(_read, pickle.dumps(build), file, seconds=seconds))
    if "unreadable" in reply:
        raise UnreadableDocument(reply["unreadable"])
    return DocumentText(**reply | {"blocks": [TextBlock(*block) for block in reply["blocks"]]})


def _read(pickled_factory: bytes, file: DocumentFile) -> str:
    """Return the result as JSON, which turns a plugin's own types into plain values."""
    try:
        return json.dumps(_sanitise_text(_reader(pickled_factory).read(file)))
    except UnreadableDocument as reason:
        return json.dumps({"unreadable": one_line(str(reason))[:300]})


@cache
def _reader(pickled_factory: bytes) -> DocumentReader:
    reader: DocumentReader = pickle.loads(pickled_factory)()
    return reader


def _sanitise_text(text: DocumentText) -> dict[str, Any]:
    """Return a reader's result as JSON values that are safe to store and within the size limits."""
    if not isinstance(text, DocumentText):
        raise TypeError(f"read() must give a DocumentText, not {type(text).__name__}")
    blocks: list[tuple[str, int]] = []
    details, remaining = _sanitise_value(dict(text.details)), MAX_CHARACTERS
    if len(json.dumps(details, allow_nan=False)) > _MAX_DETAILS_LENGTH:
        raise ValueError(f"details may take {_MAX_DETAILS_LENGTH} characters as JSON")
    for block in text.blocks:
        content = one_line(block.text) if block.level else printable(block.text).rstrip(" \n").lstrip("\n")
        if not content.strip():
            continue
        if remaining > 0 and len(blocks) < MAX_BLOCKS:
            blocks.append((content[:remaining], min(max(int(block.level), 0), 6)))
            remaining -= len(content)
        else:
            remaining = -1
        if remaining < 0:
            details["truncated"] = True
            break
    return {
        "blocks": blocks,
        "title": one_line(text.title or "")[:_MAX_TITLE_LENGTH],
        "published_at": one_line(str(text.published_at or ""))[:100] or None,
        "language": one_line(text.language or "")[:100] or None,
        "links": {
            printable(href): one_line(content)[:_MAX_ANCHOR_LENGTH]
            for href, content in islice(text.links.items(), MAX_LINKS)
        },
        "details": details,
    }


def _sanitise_value(value: Any) -> Any:
    if isinstance(value, dict):
        return {_sanitise_value(key): _sanitise_value(inner) for key, inner in value.items() if inner is not None}
    if isinstance(value, list | tuple):
        return list(map(_sanitise_value, value))
    return printable(value)[:_MAX_TITLE_LENGTH] if isinstance(value, str) else value
