"""The three stages, by the kind of duplicate that each finds."""

from collections.abc import Iterable

from silkline.model.fingerprints import Fingerprint, Kind
from silkline.model.readings import Reading
from silkline.pipelines.dedup.exact import add_digest
from silkline.pipelines.dedup.fingerprinting import fingerprint_of
from silkline.pipelines.dedup.near import add_bands
from silkline.pipelines.dedup.tree import add_tree

STAGES = {Kind.EXACT: add_digest, Kind.NEAR: add_bands, Kind.PARTIAL: add_tree}


def fingerprinted(reading: Reading, stages: Iterable[Kind], begun: Fingerprint | None = None) -> Fingerprint:
    fingerprint = begun or fingerprint_of(reading)
    for kind in stages:
        STAGES[kind](fingerprint, reading)
    return fingerprint
