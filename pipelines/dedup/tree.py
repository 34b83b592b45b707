"""The third stage: a text as a tree, and the long sentences that stand for each of its layers.

The headline is the root. A heading hangs under the nearest heading before it that is of a higher rank, and a paragraph
under the last heading. A layer is all the nodes of one depth.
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

_LONGEST_HEADING = 80
_NUMBER = re.compile(
    r"(?P<decimal>\d{1,2}(?:\.\d{1,2})*)(?:[.)]?\s|[、．])|(?:[IVX]+\.\s|(?:Chapter|Part|Section)\s\w+)"
    r"|[一二三四五六七八九十]+、|第.{1,3}[章节節条條部]|(?P<minor>[(（][一二三四五六七八九十]+[)）])"
)
_ENDS_LIKE_A_SENTENCE = tuple(".,;。，；")
_BELOW_REAL_HEADINGS = 7
_RANK_OF_BOLD = 20


def add_tree(fingerprint: Fingerprint, reading: Reading) -> None:
    if fingerprint.is_index:
        return
    open_ranks: list[int] = []
    layers = []
    for number, block in enumerate(body_of(reading)):
        if rank := block.level or (len(block.text) <= _LONGEST_HEADING and _rank_as_heading(block)):
            while open_ranks and open_ranks[-1] >= rank:
                open_ranks.pop()
            layers.append(len(open_ranks))
            open_ranks.append(rank)
            fingerprint.headings.append((number, block.text[:_LONGEST_HEADING]))
        else:
            layers.append(len(open_ranks))
    fingerprint.layers = np.array(layers, np.uint8)


def sentences_to_draw(size: int) -> int:
    """7 from a text of 300 words, 40 from one of 10,000."""
    return ceil(0.4 * sqrt(size))


def draw_sentences(fingerprint: Fingerprint, eligible: NDArray[Any]) -> list[int]:
    """The numbers of the sentences that stand for the text in the index.

    Each layer gets a share by its size. It is cut into that many stretches, and each gives its longest sentence.
    So any branch that is longer than a stretch or two has one, however its paragraphs are merged or split.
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
    reached = lengths.cumsum()
    total = int(reached[-1])
    # A new layer begins a new stretch.
    stretches = (reached - lengths) * sentences_to_draw(total) // total + layers.take(by_layer)
    longest_last = np.lexsort((lengths, stretches))
    return list(dict(zip(stretches.tolist(), numbers[longest_last].tolist(), strict=True)).values())


def _rank_as_heading(block: Block) -> int:
    """Many pages set their headings as short paragraphs that are numbered or bold."""
    if block.text.endswith(_ENDS_LIKE_A_SENTENCE):
        return 0
    if number := _NUMBER.match(block.text):
        depth = 2 + number["decimal"].count(".") if number["decimal"] else bool(number["minor"])
        return _BELOW_REAL_HEADINGS + depth
    return _RANK_OF_BOLD if block.bold else 0
