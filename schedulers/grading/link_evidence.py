"""Builds, merges and packs a link's evidence: a small summary of its parents and their anchor texts."""

import struct

from silkline.model.pages import ON_TOPIC
from silkline.plugins import Evidence

_MAX_ANCHORS, _MAX_LATEST_PARENTS = 3, 4
_MAX_ANCHOR_BYTES, _MAX_NEARBY_BYTES = 80, 180
_MAX_DETOUR = 255
_HEADER = struct.Struct("<IIfffBB")


def from_parent(*, key: int, value: float, detour: int, anchor: str, nearby: str, leaning: float = 0.0) -> Evidence:
    """Return the evidence that one parent page provides.

    `key`, `value` and `detour` are the parent's own. `leaning` is that of the words near the link; see `TermScores`.
    """
    return Evidence(
        anchors=(_truncate(anchor, _MAX_ANCHOR_BYTES),) if anchor else (),
        nearby=_truncate(nearby, _MAX_NEARBY_BYTES),
        nearby_count=int(bool(nearby)),
        nearby_leaning=leaning,
        parents=1,
        latest_parents=(key % 2**32,),
        total_value=value,
        best_value=value,
        detour=0 if value >= ON_TOPIC else min(detour + 1, _MAX_DETOUR),
    )


def merge(known: Evidence, new: Evidence) -> Evidence:
    """Combine two pieces of evidence. Pass each parent once: only the latest few are recognised as repeats."""
    if not known.parents:
        return new
    if set(new.latest_parents).issubset(known.latest_parents):
        return known
    better, other = (new, known) if new.best_value > known.best_value else (known, new)
    return Evidence(
        anchors=tuple(dict.fromkeys(better.anchors + other.anchors))[:_MAX_ANCHORS],
        nearby=better.nearby or other.nearby,
        nearby_count=known.nearby_count + new.nearby_count,
        nearby_leaning=known.nearby_leaning + new.nearby_leaning,
        parents=known.parents + new.parents,
        latest_parents=(known.latest_parents + new.latest_parents)[-_MAX_LATEST_PARENTS:],
        total_value=known.total_value + new.total_value,
        best_value=better.best_value,
        detour=min(known.detour, new.detour),
    )


def pack_evidence(evidence: Evidence) -> bytes:
    """Serialise evidence into at most 461 bytes."""
    parent_keys = evidence.latest_parents
    counts = (evidence.parents, evidence.nearby_count)
    values = (evidence.nearby_leaning, evidence.total_value, evidence.best_value)
    numbers = _HEADER.pack(*counts, *values, evidence.detour, len(parent_keys)) + struct.pack(
        f"<{len(parent_keys)}I", *parent_keys
    )
    return numbers + "\n".join([evidence.nearby, *evidence.anchors]).encode()


def unpack_evidence(data: bytes | None) -> Evidence:
    if not data:
        return Evidence()
    parents, nearby_count, nearby_leaning, total_value, best_value, detour, key_count = _HEADER.unpack_from(data)
    nearby, *anchors = data[_HEADER.size + 4 * key_count :].decode().split("\n")
    return Evidence(
        anchors=tuple(anchors),
        nearby=nearby,
        nearby_count=nearby_count,
        nearby_leaning=nearby_leaning,
        parents=parents,
        latest_parents=struct.unpack_from(f"<{key_count}I", data, _HEADER.size),
        total_value=total_value,
        best_value=best_value,
        detour=detour,
    )


def _truncate(text: str, size: int) -> str:
    return text.replace("\n", " ").encode(errors="ignore")[:size].decode(errors="ignore")
