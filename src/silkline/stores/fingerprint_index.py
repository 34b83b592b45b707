"""The duplicate index: each text's fingerprint, and an inverted index from keys to texts."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Any

from sqlalchemy import BigInteger, Connection, Executable, Integer, Row, Text, bindparam, delete, insert, select, update

from silkline.model.fingerprints import FingerprintEntry, Kind, Posting
from silkline.stores.statements import among, batch, listed, pack, upsert
from silkline.stores.tables import fingerprint_keys, fingerprints, phrases

_COLUMNS = [field.name for field in fields(FingerprintEntry)]
_CRAWL = bindparam("crawl", type_=Integer)
_ENTRIES = select(*(fingerprints.c[name] for name in _COLUMNS)).where(fingerprints.c.crawl_id == _CRAWL)
_BY_ID = _ENTRIES.where(among(fingerprints.c.id, listed(BigInteger)))
_COPIES = _ENTRIES.where(fingerprints.c.original == bindparam("original"))
_FIRST_ON_SITE = (
    _COPIES.with_only_columns(fingerprints.c.name)
    .where(fingerprints.c.site == bindparam("site"), fingerprints.c.kind == bindparam("kind"))
    .where(fingerprints.c.id != bindparam("entry"))
    .limit(1)
)
_SAVE = upsert(fingerprints)
_REMOVE = delete(fingerprints).where(fingerprints.c.crawl_id == _CRAWL, fingerprints.c.id == bindparam("entry"))
_keys, _rows = fingerprint_keys.c, batch(key=BigInteger, holder=BigInteger, size=Integer)
_POSTINGS = select(_keys.key, _keys.holder, _keys.size).where(
    _keys.crawl_id == _CRAWL, among(_keys.key, listed(BigInteger))
)
_ADD_KEYS = insert(fingerprint_keys).from_select(["crawl_id", *_rows.c.keys()], select(_CRAWL, _rows))
_REMOVE_KEYS = delete(fingerprint_keys).where(
    _keys.crawl_id == _CRAWL, among(_keys.key, listed(BigInteger)), _keys.holder == bindparam("entry")
)
_PHRASES = select(phrases.c.site, phrases.c.data).where(
    phrases.c.crawl_id == _CRAWL, among(phrases.c.site, listed(Text))
)
_SAVE_PHRASES = upsert(phrases)


class FingerprintIndex:
    """The duplicate index within one transaction: read in batches, changed in memory, and written by `save`.

    One transaction at a time writes to it: see the lock order in `Transaction`.
    """

    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl
        self.postings: dict[int, list[Posting]] = {}
        self._loaded_keys: set[int] = set()
        self._entries: dict[int, FingerprintEntry | None] = {}
        self._phrases: dict[str, bytes] = {}
        self._unsaved: dict[int, FingerprintEntry] = {}
        self._unsaved_keys: dict[int, FingerprintEntry] = {}
        self._unsaved_phrases: set[str] = set()

    def prefetch(self, keys: Iterable[int], ids: Iterable[int], sites: Iterable[str]) -> None:
        """Load the postings of `keys`, the entries with `ids` and the phrases of `sites`, unless already loaded."""
        if new_keys := set(keys) - self._loaded_keys:
            self._loaded_keys |= new_keys
            for key, entry_id, size in self._read(_POSTINGS, new_keys):
                self.postings.setdefault(key, []).append(Posting(entry_id, size))
        if new_ids := [id for id in ids if id not in self._entries]:
            self._entries |= dict.fromkeys(new_ids) | {row.id: _entry_from(row) for row in self._read(_BY_ID, new_ids)}
        if new_sites := [site for site in sites if site not in self._phrases]:
            self._phrases |= dict.fromkeys(new_sites, b"") | dict(self._read(_PHRASES, new_sites))

    def entry(self, id: int) -> FingerprintEntry | None:
        if id not in self._entries:
            self.prefetch((), [id], ())
        return self._entries[id]

    def copies_of(self, id: int) -> list[FingerprintEntry]:
        """Return the entries whose original is the entry `id`, in order of arrival."""
        self._save_entries()
        rows = self._connection.execute(_COPIES, {"crawl": self._crawl, "original": id}).all()
        found = [self._entries.get(row.id) or _entry_from(row) for row in rows]
        self._entries.update((entry.id, entry) for entry in found)
        return sorted(found, key=lambda entry: entry.arrival)

    def sibling_copy(self, entry: FingerprintEntry) -> str | None:
        """Return the name of another entry with the same site, original and kind, or None."""
        self._save_entries()
        params = {"original": entry.original, "site": entry.site, "kind": entry.kind, "entry": entry.id}
        return self._connection.execute(_FIRST_ON_SITE, {"crawl": self._crawl, **params}).scalar()

    def put(self, entry: FingerprintEntry) -> None:
        self._entries[entry.id] = self._unsaved[entry.id] = entry

    def set_keys(self, entry: FingerprintEntry, keys: list[int]) -> None:
        """Index an entry under `keys`, replacing its previous keys."""
        self.prefetch(keys, (), ())
        if self._unsaved_keys.pop(entry.id, None) is None and entry.keys:
            self._connection.execute(_REMOVE_KEYS, {"crawl": self._crawl, "entry": entry.id, "batch": pack(entry.keys)})
        for key in entry.keys:
            if others := [posting for posting in self.postings.pop(key, ()) if posting.id != entry.id]:
                self.postings[key] = others
        posting = Posting(entry.id, entry.size)
        for key in keys:
            self.postings.setdefault(key, []).append(posting)
        entry.keys, self._unsaved_keys[entry.id] = keys, entry
        self.put(entry)

    def remove(self, entry: FingerprintEntry) -> None:
        self.set_keys(entry, [])
        self._connection.execute(_REMOVE, {"crawl": self._crawl, "entry": entry.id})
        self._entries[entry.id] = None
        del self._unsaved[entry.id]

    def phrases(self, site: str) -> bytes:
        """Return a site's serialised `SitePhrases`, or empty bytes if there are none."""
        self.prefetch((), (), [site])
        return self._phrases[site]

    def put_phrases(self, site: str, data: bytes) -> None:
        if data != self._phrases.get(site):
            self._phrases[site] = data
            self._unsaved_phrases.add(site)

    def save(self) -> None:
        """Write the changes and clear the cache."""
        self._save_entries()
        if rows := [(key, entry.id, entry.size) for entry in self._unsaved_keys.values() for key in entry.keys]:
            self._connection.execute(_ADD_KEYS, {"crawl": self._crawl, "batch": pack(rows)})
        if sites := self._unsaved_phrases:
            changed = [{"crawl_id": self._crawl, "site": site, "data": self._phrases[site]} for site in sites]
            self._connection.execute(_SAVE_PHRASES(self._connection), changed)
        for cache in (self.postings, self._loaded_keys, self._entries, self._phrases):
            cache.clear()
        self._unsaved_keys, self._unsaved_phrases = {}, set()

    def clear_verdicts(self) -> None:
        """Clear all fingerprints, keys, phrases and verdicts, so that the texts can be compared again.

        The order of arrival is kept.
        """
        for table in (fingerprint_keys, phrases):
            self._connection.execute(delete(table).where(table.c.crawl_id == self._crawl))
        blank = {"keys": b"", "fingerprint": b"", "original": None, "kind": None, "score": None}
        self._connection.execute(update(fingerprints).where(fingerprints.c.crawl_id == self._crawl).values(blank))

    def _read(self, statement: Executable, values: Iterable[object]) -> Sequence[Any]:
        return self._connection.execute(statement, {"crawl": self._crawl, "batch": pack(values)}).all()

    def _save_entries(self) -> None:
        rows = [
            {name: getattr(entry, name) for name in _COLUMNS}
            | {"crawl_id": self._crawl, "keys": array("q", entry.keys).tobytes()}
            for entry in self._unsaved.values()
        ]
        if rows:
            self._connection.execute(_SAVE(self._connection), rows)
        self._unsaved.clear()


def _entry_from(row: Row[*tuple[Any, ...]]) -> FingerprintEntry:
    columns = row._asdict()
    columns.update(keys=array("q", columns["keys"]).tolist(), kind=row.kind and Kind(row.kind))
    return FingerprintEntry(**columns)
