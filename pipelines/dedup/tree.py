"""The partial stage: models a text as a tree, and samples long sentences from each of its layers.

The headline is the root. A heading's parent is the nearest preceding heading of a higher rank, and a paragraph's parent
is the last heading. A layer is all the nodes at one depth.
"""

import re
from math import ceil, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from silkline.model.fingerprints import Fingerprint
from silkline.model.readings import Block, Reading
from silkline.pipelines.dedup.fingerprinting import body_of
from silkline.pipelines.dedup.hashing import lengths_of

_MAX_HEADING_LENGTH = 80
_NUMBER = re.compile(
    r"(?P<decimal>\d{1,2}(?:\.\d{1,2})*)(?:[.)]?\s|[、．])|(?:[IVX]+\.\s|(?:Chapter|Part|Section)\s\w+)"
    r"|[一二三四五六七八九十]+、|第.{1,3}[章节節条條部]|(?P<minor>[(（][一二三四五六七八九十]+[)）])"
)
_SENTENCE_ENDINGS = tuple(".,;。，；")
_RANK_OF_NUMBERED = 7
_RANK_OF_BOLD = 20


def add_tree(fingerprint: Fingerprint, reading: Reading) -> None:
    """Run the partial stage: record each paragraph's depth in the tree, and the headings."""
    if fingerprint.is_index:
        return
    open_ranks: list[int] = []
    layers = []
    for number, block in enumerate(body_of(reading)):
        if rank := block.level or (len(block.text) <= _MAX_HEADING_LENGTH and _rank_as_heading(block)):
            while open_ranks and open_ranks[-1] >= rank:
                open_ranks.pop()
            layers.append(len(open_ranks))
            open_ranks.append(rank)
            fingerprint.headings.append((number, block.text[:_MAX_HEADING_LENGTH]))
        else:
            layers.append(len(open_ranks))
    fingerprint.layers = np.array(layers, np.uint8)


def sentences_to_draw(size: int) -> int:
    """Return how many sentences to index for a text of `size` words: 7 for 300 words, 40 for 10,000."""
    return ceil(0.4 * sqrt(size))


def draw_sentences(fingerprint: Fingerprint, eligible: NDArray[Any]) -> list[int]:
    """Choose the sentences that represent a text in the index, and return their numbers.

    Each layer gets a quota in proportion to its size. The layer is cut into that many segments, and the longest
    sentence of each is chosen. Any branch longer than a segment or two is therefore represented, however its paragraphs
    are merged or split.
    """
    assert fingerprint.layers is not None
    numbers = eligible.nonzero()[0]
    if not len(numbers):
        return []
    ends = fingerprint.sentence_ends
    layers = fingerprint.layers.take(fingerprint.paragraph_ends.searchsorted(ends.take(numbers)))
    by_layer = layers.argsort(kind="stable")
    numbers = numbers.take(by_layer)
    lengths = lengths_of(ends).take(numbers)
    cumulative = lengths.cumsum()
    total = int(cumulative[-1])
    # A new layer begins a new segment.
    segments = (cumulative - lengths) * sentences_to_draw(total) // total + layers.take(by_layer)
    longest_last = np.lexsort((lengths, segments))
    return list(dict(zip(segments.tolist(), numbers[longest_last].tolist(), strict=True)).values())


def _rank_as_heading(block: Block) -> int:
    """Return the heading rank of a short paragraph that is numbered or bold, or 0. Many pages use these as headings."""
    if block.text.endswith(_SENTENCE_ENDINGS):
        return 0
    if number := _NUMBER.match(block.text):
        depth = 2 + number["decimal"].count(".") if number["decimal"] else bool(number["minor"])
        return _RANK_OF_NUMBERED + depth
    return _RANK_OF_BOLD if block.bold else 0
