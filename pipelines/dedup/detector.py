"""Deciding which text is a duplicate of which, as texts arrive and change."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain
from typing import NamedTuple, Protocol

from silkline.model.fingerprints import Duplicate, Entry, Fingerprint, Kind
from silkline.pipelines.dedup.comparison import Likeness, OwnText, Section, sections_in
from silkline.pipelines.dedup.exact import FEW_WORDS
from silkline.pipelines.dedup.fingerprinting import decode, encode
from silkline.pipelines.dedup.keys import Holders, Keys
from silkline.pipelines.dedup.novelty import says_something_new
from silkline.pipelines.dedup.phrases import Phrases
from silkline.pipelines.dedup.rivals import Match, Rival, compare

_CLOSENESS = {None: 0, Kind.PARTIAL: 1, Kind.NEAR: 2, Kind.EXACT: 3}


class Index(Protocol):
    """What is put in it can be read at once."""

    def open(self, keys: Iterable[int], ids: Iterable[int], sites: Iterable[str]) -> None:
        """Read all these in one go."""

    @property
    def holders(self) -> Holders:
        """Of the opened keys that have any."""

    def entry(self, id: int) -> Entry | None: ...
    def followers(self, id: int) -> list[Entry]: ...
    def fellow_copy(self, entry: Entry) -> str | None: ...
    def put(self, entry: Entry) -> None: ...
    def list_under(self, entry: Entry, keys: list[int]) -> None: ...
    def remove(self, entry: Entry) -> None: ...
    def phrases(self, site: str) -> bytes: ...
    def put_phrases(self, site: str, data: bytes) -> None: ...


class Arrival(NamedTuple):
    id: int
    name: str
    site: str  # empty if it is not known
    number: int  # rises with each arrival
    fingerprint: Fingerprint | None  # None takes the text out of the index


class Findings(NamedTuple):
    verdicts: dict[str, Duplicate | None]  # by name: for each arrival, and each other text whose verdict has changed
    novel: set[int]  # the arrivals that say something new for their site
    repeats: dict[int, str]  # for arrivals that are copies: the name of a text on the same site that says the same


class Detector:
    """It serves one transaction. `preference` ranks a site; between equal texts the lowest rank is the original."""

    def __init__(self, index: Index, preference: Callable[[str], int] = lambda site: 0) -> None:
        self._index = index
        self._preference = preference
        self._phrases: dict[str, Phrases] = {}
        self._before: dict[tuple[int, str], Duplicate | None] = {}  # by id and name
        self._to_judge_again: deque[Entry] = deque()
        self._novel: set[int] = set()
        self._repeats: dict[int, str] = {}

    def admit(self, arrivals: Sequence[Arrival]) -> Findings:
        keys = {each.id: Keys(each.id, each.fingerprint) for each in arrivals if each.fingerprint}
        sites = {arrival.site for arrival in arrivals}
        self._index.open(chain(*(each.all for each in keys.values())), (each.id for each in arrivals), sites)
        for arrival in arrivals:
            self._admit(arrival, keys.get(arrival.id))
        for site in sites:
            self._index.put_phrases(site, self._phrases_of(site).dump())
        now = {name: self.verdict(self._index.entry(id)) for id, name in self._before}
        changed = {name: now[name] for (_, name), before in self._before.items() if now[name] != before}
        arrived = {arrival.name: self.verdict(self._index.entry(arrival.id)) for arrival in arrivals}
        return Findings(changed | arrived, self._novel, self._repeats)

    def verdict(self, entry: Entry | None) -> Duplicate | None:
        if not (entry and entry.kind and (original := self._original_of(entry))):
            return None
        return Duplicate(id=entry.name, original=original.name, kind=entry.kind, score=round(entry.score or 0, 3))

    def matched_sections(self, entry: Entry) -> list[Section]:
        """The sections of its original that a duplicate holds."""
        if not (original := self._original_of(entry)):
            return []
        boilerplate = self._boilerplate(entry, original)
        return sections_in(*(OwnText(decode(each.fingerprint), boilerplate) for each in (original, entry)))

    def _admit(self, arrival: Arrival, keys: Keys | None) -> None:
        earlier = self._index.entry(arrival.id)
        data = encode(keys.fingerprint) if keys else b""
        if earlier and earlier.fingerprint == data:
            return
        if earlier:  # its own earlier version is no original, for it or for any other
            self._release_followers(earlier)
            self._index.remove(earlier)
        if keys:
            number = earlier.arrival if earlier else arrival.number
            entry = Entry(id=arrival.id, name=arrival.name, site=arrival.site, arrival=number, fingerprint=data)
            holders = {} if keys.twins(self._index.holders) else self._index.holders  # its twin may be on another site
            is_novel = says_something_new(arrival.name, keys, self._phrases_of(entry.site), holders)
            self._learn(entry, keys)
            self._judge(entry, keys)
            self._note_yield(entry, is_novel=is_novel, is_index=keys.fingerprint.is_index)
        self._judge_again()

    def _note_yield(self, entry: Entry, *, is_novel: bool, is_index: bool) -> None:
        if original := self._original_of(entry):
            repeated = original.name if original.site == entry.site else self._index.fellow_copy(entry)
            # A mirror is no trap: its first copy of each page is new to it.
            is_novel = not (repeated or is_index) and (is_novel or entry.size >= FEW_WORDS)
            if repeated and entry.kind is not Kind.PARTIAL:
                self._repeats[entry.id] = repeated
        if is_novel:
            self._novel.add(entry.id)

    def _learn(self, entry: Entry, keys: Keys) -> None:
        if not entry.site or keys.fingerprint.is_index:
            return
        if self._phrases_of(entry.site).learn(keys.sentences, keys.fingerprint.subject):
            # The site's first pages were compared with this boilerplate in them.
            for other in self._entries(keys.candidates(self._index.holders, keys.without({}))):
                if other.site == entry.site:
                    self._release_followers(other)

    def _judge(self, entry: Entry, keys: Keys, *, again: bool = False) -> None:
        holders, own = self._index.holders, keys.without(self._phrases_of(entry.site).boilerplate)
        entry.size = own.size
        twins = self._matches(entry, keys, keys.twins(holders))
        is_copy = any(match.other_wins for match in twins)
        matches = twins if is_copy else self._matches(entry, keys, keys.candidates(holders, own))
        matches.sort(key=lambda match: (-_CLOSENESS[match.likeness.kind], -match.other.size, match.other.arrival))
        for other, digest, other_wins, found in matches:
            copy, original = (entry, other) if other_wins else (other, entry)
            if _CLOSENESS[found.kind] > _CLOSENESS[copy.kind] and not self._leads_to(original, copy):
                self._point(copy, original, found)
                if copy is other and found.kind is not Kind.PARTIAL:
                    self._index.list_under(
                        other, [key for key in other.keys if key == digest and key not in keys.exact]
                    )
                    if not again:  # or three texts that each beat the next could go round for ever
                        self._release_followers(other)
        self._index.put(entry)
        # Copies are not listed, so ten thousand of them cost a look-up no more than one.
        if entry.kind is not Kind.EXACT:
            self._index.list_under(entry, keys.to_list_under(holders, own, only_exact=entry.kind is Kind.NEAR))

    def _judge_again(self) -> None:
        while self._to_judge_again:
            entry = self._to_judge_again.popleft()
            keys = Keys(entry.id, decode(entry.fingerprint))
            self._index.open(keys.all, (), ())
            self._index.list_under(entry, [])
            self._judge(entry, keys, again=True)

    def _matches(self, entry: Entry, keys: Keys, candidates: Sequence[int]) -> list[Match]:
        matches, by_site = [], {}
        for other in self._entries(candidates):
            boilerplate = self._boilerplate(entry, other)
            if other.site not in by_site:
                by_site[other.site] = OwnText(keys.fingerprint, boilerplate)
            ours, theirs = by_site[other.site], OwnText(decode(other.fingerprint), boilerplate)
            if match := compare(Rival(entry, ours), Rival(other, theirs), self._preference):
                matches.append(match)
        return matches

    def _point(self, copy: Entry, original: Entry | None, found: Likeness | None) -> None:
        self._before.setdefault((copy.id, copy.name), self.verdict(copy))
        copy.original = original.id if original else None
        copy.kind, copy.score = found or (None, None)
        self._index.put(copy)

    def _release_followers(self, entry: Entry) -> None:
        for follower in self._index.followers(entry.id):
            self._point(follower, None, None)
            self._to_judge_again.append(follower)

    def _leads_to(self, entry: Entry | None, goal: Entry) -> bool:
        while entry and entry is not goal:
            entry = self._original_of(entry)
        return entry is goal

    def _original_of(self, entry: Entry) -> Entry | None:
        return None if entry.original is None else self._index.entry(entry.original)

    def _entries(self, ids: Sequence[int]) -> list[Entry]:
        if ids:
            self._index.open((), ids, ())
        return [entry for id in ids if (entry := self._index.entry(id))]

    def _boilerplate(self, one: Entry, other: Entry) -> Collection[int]:
        ours, theirs = (self._phrases_of(entry.site).boilerplate for entry in (one, other))
        return ours if ours is theirs else ours | theirs

    def _phrases_of(self, site: str) -> Phrases:
        if site not in self._phrases:
            self._phrases[site] = Phrases.load(self._index.phrases(site))
        return self._phrases[site]
