"""Decides which texts are duplicates of which, as texts are added, changed and removed."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain
from typing import NamedTuple, Protocol

from silkline.model.fingerprints import Duplicate, Fingerprint, FingerprintEntry, Kind
from silkline.pipelines.dedup.comparison import (
    ComparedText,
    ContentText,
    DuplicateMatch,
    MatchedSection,
    Similarity,
    compare,
    sections_in,
)
from silkline.pipelines.dedup.fingerprinting import FEW_WORDS, decode, encode
from silkline.pipelines.dedup.keys import IndexKeys, Postings
from silkline.pipelines.dedup.novelty import has_new_content
from silkline.pipelines.dedup.phrases import SitePhrases

_CLOSENESS = {None: 0, Kind.PARTIAL: 1, Kind.NEAR: 2, Kind.EXACT: 3}


class DuplicateIndex(Protocol):
    """The storage that the detector needs. Writes are visible to later reads at once."""

    def prefetch(self, keys: Iterable[int], ids: Iterable[int], sites: Iterable[str]) -> None:
        """Load the postings of `keys`, the entries with `ids` and the phrases of `sites` in one batch."""

    @property
    def postings(self) -> Postings:
        """The postings of every loaded key that has any."""

    def entry(self, id: int) -> FingerprintEntry | None: ...
    def copies_of(self, id: int) -> list[FingerprintEntry]: ...
    def sibling_copy(self, entry: FingerprintEntry) -> str | None: ...
    def put(self, entry: FingerprintEntry) -> None: ...
    def set_keys(self, entry: FingerprintEntry, keys: list[int]) -> None: ...
    def remove(self, entry: FingerprintEntry) -> None: ...
    def phrases(self, site: str) -> bytes: ...
    def put_phrases(self, site: str, data: bytes) -> None: ...


class IncomingText(NamedTuple):
    """A text to add to the index, replace or remove."""

    id: int
    name: str
    site: str  # empty if it is not known
    number: int  # the order of arrival
    fingerprint: Fingerprint | None  # None removes the text from the index


class DetectionResult(NamedTuple):
    """The outcome of adding a batch of texts."""

    verdicts: dict[str, Duplicate | None]  # by name: for each incoming text, and any whose verdict changed
    novel: set[int]  # the ids of the incoming texts with content that is new to their site
    repeats: dict[int, str]  # by id, for incoming copies: the name of an equivalent text on the same site


class DuplicateDetector:
    """Detects duplicates within one transaction.

    `preference` ranks a site: between equal texts, the one whose site has the lowest rank is the original.
    """

    def __init__(self, index: DuplicateIndex, preference: Callable[[str], int] = lambda site: 0) -> None:
        self._index = index
        self._preference = preference
        self._phrases: dict[str, SitePhrases] = {}
        self._previous_verdicts: dict[tuple[int, str], Duplicate | None] = {}  # by id and name
        self._recheck_queue: deque[FingerprintEntry] = deque()
        self._novel: set[int] = set()
        self._repeats: dict[int, str] = {}

    def admit(self, texts: Sequence[IncomingText]) -> DetectionResult:
        """Add, replace or remove texts in order, and recheck the texts that this affects."""
        keys = {each.id: IndexKeys(each.id, each.fingerprint) for each in texts if each.fingerprint}
        sites = {text.site for text in texts}
        self._index.prefetch(chain(*(each.all for each in keys.values())), (each.id for each in texts), sites)
        for text in texts:
            self._add(text, keys.get(text.id))
        for site in sites:
            self._index.put_phrases(site, self._phrases_of(site).dump())
        current = {name: self.verdict(self._index.entry(id)) for id, name in self._previous_verdicts}
        changed = {
            name: current[name] for (_, name), before in self._previous_verdicts.items() if current[name] != before
        }
        arrived = {text.name: self.verdict(self._index.entry(text.id)) for text in texts}
        return DetectionResult(changed | arrived, self._novel, self._repeats)

    def verdict(self, entry: FingerprintEntry | None) -> Duplicate | None:
        """Return an entry's current verdict, or None if it is not a duplicate."""
        if not (entry and entry.kind and (original := self._original_of(entry))):
            return None
        return Duplicate(id=entry.name, original=original.name, kind=entry.kind, score=round(entry.score or 0, 3))

    def matched_sections(self, entry: FingerprintEntry) -> list[MatchedSection]:
        """Return the sections of a duplicate's original that the duplicate contains."""
        if not (original := self._original_of(entry)):
            return []
        boilerplate = self._boilerplate(entry, original)
        return sections_in(*(ContentText(decode(each.fingerprint), boilerplate) for each in (original, entry)))

    def _add(self, text: IncomingText, keys: IndexKeys | None) -> None:
        earlier = self._index.entry(text.id)
        data = encode(keys.fingerprint) if keys else b""
        if earlier and earlier.fingerprint == data:
            return
        if earlier:  # a text's earlier version cannot be the original of any text
            self._recheck_copies(earlier)
            self._index.remove(earlier)
        if keys:
            number = earlier.arrival if earlier else text.number
            entry = FingerprintEntry(id=text.id, name=text.name, site=text.site, arrival=number, fingerprint=data)
            # An exact match may be on another site, so its sentences must not count as already seen on this one.
            postings = {} if keys.exact_matches(self._index.postings) else self._index.postings
            is_novel = has_new_content(text.name, keys, self._phrases_of(entry.site), postings)
            self._learn_boilerplate(entry, keys)
            self._check(entry, keys)
            self._record_novelty(entry, is_novel=is_novel, is_index=keys.fingerprint.is_index)
        self._drain_rechecks()

    def _record_novelty(self, entry: FingerprintEntry, *, is_novel: bool, is_index: bool) -> None:
        """Record for trap detection whether a text is new to its site, or which text there it repeats."""
        if original := self._original_of(entry):
            repeated = original.name if original.site == entry.site else self._index.sibling_copy(entry)
            # A mirror is not a trap: the first copy of each page counts as new for the mirror's site.
            is_novel = not (repeated or is_index) and (is_novel or entry.size >= FEW_WORDS)
            if repeated and entry.kind is not Kind.PARTIAL:
                self._repeats[entry.id] = repeated
        if is_novel:
            self._novel.add(entry.id)

    def _learn_boilerplate(self, entry: FingerprintEntry, keys: IndexKeys) -> None:
        """Update the site's boilerplate from a text, and queue for a recheck the verdicts that this may change."""
        if not entry.site or keys.fingerprint.is_index:
            return
        if self._phrases_of(entry.site).learn(keys.sentences, keys.fingerprint.headline_words):
            # The site's first pages were compared before this boilerplate was known.
            for other in self._entries(keys.candidates(self._index.postings, keys.content_stats({}))):
                if other.site == entry.site:
                    self._recheck_copies(other)

    def _check(self, entry: FingerprintEntry, keys: IndexKeys, *, is_recheck: bool = False) -> None:
        """Compare a text with its candidates, record the duplicates in either direction, and index the text."""
        postings, content = self._index.postings, keys.content_stats(self._phrases_of(entry.site).boilerplate)
        entry.size = content.size
        exact_matches = self._matches(entry, keys, keys.exact_matches(postings))
        is_copy = any(match.other_is_original for match in exact_matches)
        matches = exact_matches if is_copy else self._matches(entry, keys, keys.candidates(postings, content))
        matches.sort(key=lambda match: (-_CLOSENESS[match.similarity.kind], -match.other.size, match.other.arrival))
        for other, digest, other_is_original, found in matches:
            copy, original = (entry, other) if other_is_original else (other, entry)
            if _CLOSENESS[found.kind] > _CLOSENESS[copy.kind] and not self._leads_to(original, copy):
                self._set_original(copy, original, found)
                if copy is other and found.kind is not Kind.PARTIAL:
                    self._index.set_keys(other, [key for key in other.keys if key == digest and key not in keys.exact])
                    if not is_recheck:  # otherwise three texts that each outrank the next could cycle for ever
                        self._recheck_copies(other)
        self._index.put(entry)
        # Exact copies are not indexed, so their number does not slow a look-up.
        if entry.kind is not Kind.EXACT:
            self._index.set_keys(entry, keys.keys_to_index(postings, content, only_exact=entry.kind is Kind.NEAR))

    def _drain_rechecks(self) -> None:
        while self._recheck_queue:
            entry = self._recheck_queue.popleft()
            keys = IndexKeys(entry.id, decode(entry.fingerprint))
            self._index.prefetch(keys.all, (), ())
            self._index.set_keys(entry, [])
            self._check(entry, keys, is_recheck=True)

    def _matches(self, entry: FingerprintEntry, keys: IndexKeys, candidates: Sequence[int]) -> list[DuplicateMatch]:
        matches, by_site = [], {}
        for other in self._entries(candidates):
            boilerplate = self._boilerplate(entry, other)
            if other.site not in by_site:
                by_site[other.site] = ContentText(keys.fingerprint, boilerplate)
            ours, theirs = by_site[other.site], ContentText(decode(other.fingerprint), boilerplate)
            if match := compare(ComparedText(entry, ours), ComparedText(other, theirs), self._preference):
                matches.append(match)
        return matches

    def _set_original(
        self, copy: FingerprintEntry, original: FingerprintEntry | None, found: Similarity | None
    ) -> None:
        self._previous_verdicts.setdefault((copy.id, copy.name), self.verdict(copy))
        copy.original = original.id if original else None
        copy.kind, copy.score = found or (None, None)
        self._index.put(copy)

    def _recheck_copies(self, entry: FingerprintEntry) -> None:
        """Clear the verdicts on an entry's copies, and queue the copies for a recheck."""
        for copy in self._index.copies_of(entry.id):
            self._set_original(copy, None, None)
            self._recheck_queue.append(copy)

    def _leads_to(self, entry: FingerprintEntry | None, goal: FingerprintEntry) -> bool:
        """Return whether the chain of originals from `entry` reaches `goal`."""
        while entry and entry is not goal:
            entry = self._original_of(entry)
        return entry is goal

    def _original_of(self, entry: FingerprintEntry) -> FingerprintEntry | None:
        return None if entry.original is None else self._index.entry(entry.original)

    def _entries(self, ids: Sequence[int]) -> list[FingerprintEntry]:
        if ids:
            self._index.prefetch((), ids, ())
        return [entry for id in ids if (entry := self._index.entry(id))]

    def _boilerplate(self, one: FingerprintEntry, other: FingerprintEntry) -> Collection[int]:
        ours, theirs = (self._phrases_of(entry.site).boilerplate for entry in (one, other))
        return ours if ours is theirs else ours | theirs

    def _phrases_of(self, site: str) -> SitePhrases:
        if site not in self._phrases:
            self._phrases[site] = SitePhrases.load(self._index.phrases(site))
        return self._phrases[site]
