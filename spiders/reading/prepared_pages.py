"""Reads a page in a reader process, prepares it for storing, and carries the outcome back to the worker.

Pickling a named tuple takes several times as long as a plain one, and a page has hundreds. So they travel as rows.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from silkline.model.checks import digest_of
from silkline.model.fetches import Outcome
from silkline.model.fingerprints import Fingerprint
from silkline.model.links import Edge
from silkline.model.readings import Block, Reading
from silkline.model.urls import Url
from silkline.stores.stored_pages import compress

Fingerprinter = Callable[[Reading], Fingerprint]

_ARRAYS = ("words", "sentence_ends", "paragraph_ends", "layers")


class PackedOutcome(NamedTuple):
    """An outcome with its bulky parts taken out, and laid beside it in plain values."""

    rest: Outcome
    urls: list[tuple[Any, ...]]  # of the edges
    edge_columns: list[tuple[Any, ...]]  # their other fields
    blocks: list[tuple[Any, ...]]
    link_count: int  # a reading's links are its outcome's first edges
    arrays: dict[str, tuple[str, bytearray]]  # the fingerprint's, each with its type

    def unpack(self, body: bytes) -> Outcome:
        """Restore the outcome. `body` is its page's, which the worker already has."""
        outcome, urls = self.rest, _named(Url, self.urls)
        outcome.edges = _named(Edge, zip(urls, *self.edge_columns, strict=True))
        if outcome.page:
            outcome.page.body = body
        if outcome.reading:
            outcome.reading.blocks, outcome.reading.links = _named(Block, self.blocks), urls[: self.link_count]
        for name, (dtype, data) in self.arrays.items():
            import numpy as np

            setattr(outcome.fingerprint, name, np.frombuffer(data, dtype))
        return outcome


def read_and_prepare(
    read: Callable[[], Outcome | None], fingerprinter: Fingerprinter | None, stored_digest: int | None
) -> PackedOutcome | None:
    """Call `read`, and add the compressed body and the fingerprint, unless the page still has `stored_digest`."""
    if (outcome := read()) is None:
        return None
    page, reading = outcome.page, outcome.reading
    if page and reading and (stored_digest is None or digest_of(page, reading) != stored_digest):
        outcome.packed_body = compress(page.body)
        outcome.fingerprint = fingerprinter(reading) if fingerprinter and not page.labels else None
    return _pack(outcome)


def _pack(outcome: Outcome) -> PackedOutcome:
    page, reading, fingerprint = outcome.page, outcome.reading, outcome.fingerprint
    urls, *edge_columns = zip(*outcome.edges, strict=True) if outcome.edges else [()]
    arrays = {}
    for name in _ARRAYS:
        if (array := getattr(fingerprint, name, None)) is not None:
            arrays[name] = array.dtype.str, bytearray(array.tobytes())
            setattr(fingerprint, name, None)
    outcome.edges = []
    outcome.page, outcome.reading = page and replace(page, body=b""), reading and replace(reading, blocks=(), links=())
    blocks, links = (reading.blocks, reading.links) if reading else ((), ())
    return PackedOutcome(outcome, [*map(tuple, urls)], edge_columns, [*map(tuple, blocks)], len(links), arrays)


def _named(named_tuple: type[Any], rows: Iterable[tuple[Any, ...]]) -> list[Any]:
    return list(map(partial(tuple.__new__, named_tuple), rows))
