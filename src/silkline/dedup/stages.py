"""The three stages, by the kind of duplicate that each finds."""

from collections.abc import Iterable

from silkline.dedup.exact import add_digest
from silkline.dedup.fingerprints import fingerprint_of
from silkline.dedup.near import add_bands
from silkline.dedup.tree import add_tree
from silkline.duplicates import Fingerprint, Kind
from silkline.readings import Reading

STAGES = {Kind.EXACT: add_digest, Kind.NEAR: add_bands, Kind.PARTIAL: add_tree}


def fingerprinted(reading: Reading, stages: Iterable[Kind], begun: Fingerprint | None = None) -> Fingerprint:
    fingerprint = begun or fingerprint_of(reading)
    for kind in stages:
        STAGES[kind](fingerprint, reading)
    return fingerprint
