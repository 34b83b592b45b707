"""The crawl's duplicate detector, as a library for arbitrary texts."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from silkline.content.plain_text import read_plain_text
from silkline.errors import SilklineError, UsageError
from silkline.model.fingerprints import Duplicate, Fingerprint, Kind
from silkline.model.urls import parse
from silkline.pipelines.dedup.detector import DuplicateDetector, IncomingText
from silkline.pipelines.dedup.stages import build_fingerprint
from silkline.stores.database import Database, make_folder_for
from silkline.stores.store import Store
from silkline.text import hash64, printable

__all__ = ["Deduplicator", "Duplicate", "SilklineError"]


class Deduplicator:
    """Detects exact, near and partial duplicates in a collection of texts.

    `store` is an SQLite file or a PostgreSQL URL, which several processes may share. Without one, nothing persists.
    `name` separates the collections in one store.
    """

    def __init__(self, store: str | os.PathLike[str] | None = None, *, name: str = "texts") -> None:
        with ExitStack() as closing:
            if store is None:
                store = Path(closing.enter_context(TemporaryDirectory(prefix="silkline-"))) / "texts.db"
            database = _database(os.fspath(store))
            closing.callback(database.close)
            self._store = Store.open(database, f"texts: {name}")  # no crawl's name has a colon
            self._closing = closing.pop_all()
        self._is_closed = False

    def add(self, id: str, text: str, *, title: str | None = None) -> Duplicate | None:
        """Add a text, or replace the one with this id. Return a `Duplicate` if it repeats another text.

        Earlier texts may be reclassified as copies of this one.
        """
        if not isinstance(text, str):
            raise TypeError(f"the text must be a str, not {type(text).__name__}")
        reading = read_plain_text(text, title or "")
        fingerprint = build_fingerprint(reading, Kind)
        return self._admit(id, fingerprint if len(fingerprint.words) else None)

    def remove(self, id: str) -> None:
        """Remove a text, and reclassify its copies."""
        self._admit(id, None)

    def get(self, id: str) -> Duplicate | None:
        """Return the current `Duplicate` for a text, or None if it is not a duplicate."""
        with self._store.read() as transaction:
            return DuplicateDetector(transaction.fingerprints).verdict(transaction.fingerprints.entry(_hash_id(id)))

    def __iter__(self) -> Iterator[Duplicate]:
        """Iterate over every duplicate, in the order in which the texts were added."""
        with self._store.read() as transaction:
            return iter(transaction.reports.duplicates())

    def close(self) -> None:
        self._is_closed = True
        self._closing.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _admit(self, id: str, fingerprint: Fingerprint | None) -> Duplicate | None:
        if self._is_closed:
            raise ValueError("this Deduplicator is closed")
        id_hash, url = _hash_id(id), parse(id)

        def admit() -> Duplicate | None:
            with self._store.write() as transaction:
                [cursor] = transaction.crawl.allocate_cursors(1)  # also blocks other writers
                arrival = IncomingText(id_hash, id, url.site if url else "", cursor, fingerprint)
                findings = DuplicateDetector(transaction.fingerprints).admit([arrival])
                transaction.fingerprints.save()
                return findings.verdicts[id]

        return self._store.with_retries(admit)


def _hash_id(id: str) -> int:
    if not isinstance(id, str):
        raise TypeError(f"the id must be a str, not {type(id).__name__}")
    if not id or printable(id) != id:
        raise ValueError(f"the id {id!r} is empty or has control codes in it")
    return hash64(id)


def _database(store: str) -> Database:
    if re.match(r"postgres(ql)?(\+\w+)?://", store):
        return Database.on_server(store)
    if "://" in store and not store.startswith("sqlite:///"):
        raise UsageError("The store must be the path of an SQLite file, or a postgresql:// URL.")
    path = Path(store.removeprefix("sqlite:///")).expanduser()
    make_folder_for(path)
    return Database.in_file(path)
