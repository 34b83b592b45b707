"""The index of duplicates: each text's fingerprint, and the keys that lead to it."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Any

from sqlalchemy import BigInteger, Connection, Executable, Integer, Row, Text, bindparam, delete, insert, select, update

from silkline.model.fingerprints import Entry, Holder, Kind
from silkline.stores.statements import among, batch, listed, pack, upsert
from silkline.stores.tables import fingerprint_keys, fingerprints, phrases

_COLUMNS = [field.name for field in fields(Entry)]
_CRAWL = bindparam("crawl", type_=Integer)
_ENTRIES = select(*(fingerprints.c[name] for name in _COLUMNS)).where(fingerprints.c.crawl_id == _CRAWL)
_BY_ID = _ENTRIES.where(among(fingerprints.c.id, listed(BigInteger)))
_FOLLOWERS = _ENTRIES.where(fingerprints.c.original == bindparam("original"))
_FIRST_ON_SITE = (
    _FOLLOWERS.with_only_columns(fingerprints.c.name)
    .where(fingerprints.c.site == bindparam("site"), fingerprints.c.kind == bindparam("kind"))
    .where(fingerprints.c.id != bindparam("entry"))
    .limit(1)
)
_SAVE = upsert(fingerprints)
_REMOVE = delete(fingerprints).where(fingerprints.c.crawl_id == _CRAWL, fingerprints.c.id == bindparam("entry"))
_keys, _rows = fingerprint_keys.c, batch(key=BigInteger, holder=BigInteger, size=Integer)
_HOLDERS = select(_keys.key, _keys.holder, _keys.size).where(
    _keys.crawl_id == _CRAWL, among(_keys.key, listed(BigInteger))
)
_LIST = insert(fingerprint_keys).from_select(["crawl_id", *_rows.c.keys()], select(_CRAWL, _rows))
_UNLIST = delete(fingerprint_keys).where(
    _keys.crawl_id == _CRAWL, among(_keys.key, listed(BigInteger)), _keys.holder == bindparam("entry")
)
_PHRASES = select(phrases.c.site, phrases.c.data).where(
    phrases.c.crawl_id == _CRAWL, among(phrases.c.site, listed(Text))
)
_SAVE_PHRASES = upsert(phrases)


class FingerprintIndex:
    """Read in batches, changed in memory, and written by `save`. A writer holds the lock on the crawl's row."""

    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl
        self.holders: dict[int, list[Holder]] = {}
        self._open_keys: set[int] = set()
        self._entries: dict[int, Entry | None] = {}
        self._phrases: dict[str, bytes] = {}
        self._unsaved: dict[int, Entry] = {}
        self._unsaved_keys: dict[int, Entry] = {}
        self._unsaved_phrases: set[str] = set()

    def open(self, keys: Iterable[int], ids: Iterable[int], sites: Iterable[str]) -> None:
        if new_keys := set(keys) - self._open_keys:
            self._open_keys |= new_keys
            for key, holder, size in self._read(_HOLDERS, new_keys):
                self.holders.setdefault(key, []).append(Holder(holder, size))
        if new_ids := [id for id in ids if id not in self._entries]:
            self._entries |= dict.fromkeys(new_ids) | {row.id: _entry(row) for row in self._read(_BY_ID, new_ids)}
        if new_sites := [site for site in sites if site not in self._phrases]:
            self._phrases |= dict.fromkeys(new_sites, b"") | dict(self._read(_PHRASES, new_sites))

    def entry(self, id: int) -> Entry | None:
        if id not in self._entries:
            self.open((), [id], ())
        return self._entries[id]

    def followers(self, id: int) -> list[Entry]:
        """The entries whose original it is, earliest first."""
        self._save_entries()
        rows = self._connection.execute(_FOLLOWERS, {"crawl": self._crawl, "original": id}).all()
        found = [self._entries.get(row.id) or _entry(row) for row in rows]
        self._entries.update((entry.id, entry) for entry in found)
        return sorted(found, key=lambda entry: entry.arrival)

    def fellow_copy(self, entry: Entry) -> str | None:
        """The name of another entry that has the same site, original and kind."""
        self._save_entries()
        alike = {"original": entry.original, "site": entry.site, "kind": entry.kind, "entry": entry.id}
        return self._connection.execute(_FIRST_ON_SITE, {"crawl": self._crawl, **alike}).scalar()

    def put(self, entry: Entry) -> None:
        self._entries[entry.id] = self._unsaved[entry.id] = entry

    def list_under(self, entry: Entry, keys: list[int]) -> None:
        """In place of the keys that it had."""
        self.open(keys, (), ())
        if self._unsaved_keys.pop(entry.id, None) is None and entry.keys:
            self._connection.execute(_UNLIST, {"crawl": self._crawl, "entry": entry.id, "batch": pack(entry.keys)})
        for key in entry.keys:
            if others := [holder for holder in self.holders.pop(key, ()) if holder.id != entry.id]:
                self.holders[key] = others
        holder = Holder(entry.id, entry.size)
        for key in keys:
            self.holders.setdefault(key, []).append(holder)
        entry.keys, self._unsaved_keys[entry.id] = keys, entry
        self.put(entry)

    def remove(self, entry: Entry) -> None:
        self.list_under(entry, [])
        self._connection.execute(_REMOVE, {"crawl": self._crawl, "entry": entry.id})
        self._entries[entry.id] = None
        del self._unsaved[entry.id]

    def phrases(self, site: str) -> bytes:
        self.open((), (), [site])
        return self._phrases[site]

    def put_phrases(self, site: str, data: bytes) -> None:
        if data != self._phrases.get(site):
            self._phrases[site] = data
            self._unsaved_phrases.add(site)

    def save(self) -> None:
        """Write the changes, and let go of all that was read."""
        self._save_entries()
        if rows := [(key, entry.id, entry.size) for entry in self._unsaved_keys.values() for key in entry.keys]:
            self._connection.execute(_LIST, {"crawl": self._crawl, "batch": pack(rows)})
        if sites := self._unsaved_phrases:
            changed = [{"crawl_id": self._crawl, "site": site, "data": self._phrases[site]} for site in sites]
            self._connection.execute(_SAVE_PHRASES(self._connection), changed)
        for read in (self.holders, self._open_keys, self._entries, self._phrases):
            read.clear()
        self._unsaved_keys, self._unsaved_phrases = {}, set()

    def forget_verdicts(self) -> None:
        """All but the order of arrival, so that the texts can be judged afresh."""
        for table in (fingerprint_keys, phrases):
            self._connection.execute(delete(table).where(table.c.crawl_id == self._crawl))
        blank = {"keys": b"", "fingerprint": b"", "original": None, "kind": None, "score": None}
        self._connection.execute(update(fingerprints).where(fingerprints.c.crawl_id == self._crawl).values(blank))

    def _read(self, statement: Executable, wanted: Iterable[object]) -> Sequence[Any]:
        return self._connection.execute(statement, {"crawl": self._crawl, "batch": pack(wanted)}).all()

    def _save_entries(self) -> None:
        rows = [
            {name: getattr(entry, name) for name in _COLUMNS}
            | {"crawl_id": self._crawl, "keys": array("q", entry.keys).tobytes()}
            for entry in self._unsaved.values()
        ]
        if rows:
            self._connection.execute(_SAVE(self._connection), rows)
        self._unsaved.clear()


def _entry(row: Row[*tuple[Any, ...]]) -> Entry:
    columns = row._asdict()
    columns.update(keys=array("q", columns["keys"]).tolist(), kind=row.kind and Kind(row.kind))
    return Entry(**columns)
