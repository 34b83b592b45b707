"""Gathering what a link's parents say about it into one small value."""

import struct

from silkline.model.pages import ON_TOPIC
from silkline.plugins import Evidence

_MOST_ANCHORS, _MOST_MARKS = 3, 4
_ANCHOR_BYTES, _NEARBY_BYTES = 80, 180
_LONGEST_DETOUR = 255
_NUMBERS = struct.Struct("<IIfffBB")


def from_parent(*, key: int, value: float, detour: int, anchor: str, nearby: str, leaning: float = 0.0) -> Evidence:
    """What one page says. `key`, `value` and `detour` are the page's own; `leaning` is that of the nearby words."""
    return Evidence(
        anchors=(_clip(anchor, _ANCHOR_BYTES),) if anchor else (),
        nearby=_clip(nearby, _NEARBY_BYTES),
        nearby_count=int(bool(nearby)),
        nearby_leaning=leaning,
        parents=1,
        latest_parents=(key % 2**32,),
        total_value=value,
        best_value=value,
        detour=0 if value >= ON_TOPIC else min(detour + 1, _LONGEST_DETOUR),
    )


def merge(known: Evidence, new: Evidence) -> Evidence:
    """Give each parent once: only the latest few are remembered."""
    if not known.parents:
        return new
    if set(new.latest_parents).issubset(known.latest_parents):
        return known
    better, other = (new, known) if new.best_value > known.best_value else (known, new)
    return Evidence(
        anchors=tuple(dict.fromkeys(better.anchors + other.anchors))[:_MOST_ANCHORS],
        nearby=better.nearby or other.nearby,
        nearby_count=known.nearby_count + new.nearby_count,
        nearby_leaning=known.nearby_leaning + new.nearby_leaning,
        parents=known.parents + new.parents,
        latest_parents=(known.latest_parents + new.latest_parents)[-_MOST_MARKS:],
        total_value=known.total_value + new.total_value,
        best_value=better.best_value,
        detour=min(known.detour, new.detour),
    )


def pack_evidence(evidence: Evidence) -> bytes:
    """At most 461 bytes."""
    marks = evidence.latest_parents
    counts = (evidence.parents, evidence.nearby_count)
    values = (evidence.nearby_leaning, evidence.total_value, evidence.best_value)
    numbers = _NUMBERS.pack(*counts, *values, evidence.detour, len(marks)) + struct.pack(f"<{len(marks)}I", *marks)
    return numbers + "\n".join([evidence.nearby, *evidence.anchors]).encode()


def unpack_evidence(data: bytes | None) -> Evidence:
    if not data:
        return Evidence()
    parents, nearby_count, nearby_leaning, total_value, best_value, detour, marks = _NUMBERS.unpack_from(data)
    nearby, *anchors = data[_NUMBERS.size + 4 * marks :].decode().split("\n")
    return Evidence(
        anchors=tuple(anchors),
        nearby=nearby,
        nearby_count=nearby_count,
        nearby_leaning=nearby_leaning,
        parents=parents,
        latest_parents=struct.unpack_from(f"<{marks}I", data, _NUMBERS.size),
        total_value=total_value,
        best_value=best_value,
        detour=detour,
    )


def _clip(text: str, size: int) -> str:
    return text.replace("\n", " ").encode(errors="ignore")[:size].decode(errors="ignore")
