"""Which of two texts is the original."""

from collections.abc import Callable
from typing import NamedTuple

from silkline.model.fingerprints import Entry, Kind
from silkline.pipelines.dedup.comparison import Likeness, OwnText, likeness


class Rival(NamedTuple):
    entry: Entry
    text: OwnText


class Match(NamedTuple):
    other: Entry
    digest: int | None  # the other's
    other_wins: bool
    likeness: Likeness


def compare(this: Rival, other: Rival, preference: Callable[[str], int]) -> Match | None:
    def favour(one: Rival, rival: Rival) -> tuple[int, bool]:
        return -preference(one.entry.site), rival.text.fingerprint.canonical == one.entry.id

    def claim(one: Rival, rival: Rival) -> tuple[object, ...]:
        name, theirs = one.entry.name, rival.entry.name
        return (
            not one.text.fingerprint.is_off_topic,  # or neither would be exported
            one.entry.id in rival.text.fingerprint.featured,  # the rival is a listing that shows it
            one.text.is_fuller_than(rival.text),
            favour(one, rival),
            one.text.fingerprint.canonical is None,
            theirs.startswith((f"{name}?", f"{name}&", f"{name};")),
            -one.entry.arrival,
        )

    copy, original = (this, other) if claim(other, this) > claim(this, other) else (other, this)
    found = likeness(copy.text, original.text, same_site=this.entry.site == other.entry.site != "")
    if found and found.kind is Kind.NEAR and favour(copy, original) > favour(original, copy):
        found = found._replace(kind=Kind.PARTIAL)  # padding must not push the source out of the export
    return Match(other.entry, other.text.fingerprint.digest, original is other, found) if found else None
