"""Tokens, text trees and MinHash signatures."""

import random

import numpy as np
import pytest

from silkline.content.plain_text import read_plain_text
from silkline.model.fingerprints import Kind
from silkline.pipelines.dedup.stages import build_fingerprint, minhash
from silkline.pipelines.dedup.tokenizing import words_of


def lines(parts):
    return "\n".join(parts)


def test_numbered_and_bold_paragraphs_are_headings_of_the_tree():
    text = [
        "# Root",
        "Lead.",
        "## Real",
        "1. First",
        "Text.",
        "1.1 Inner",
        "Text.",
        "**Bold**",
        "Text.",
        "二、第二",
        "Text.",
    ]
    fingerprint = build_fingerprint(read_plain_text(lines(text)), [Kind.PARTIAL])
    assert [heading for _, heading in fingerprint.headings] == ["Real", "1. First", "1.1 Inner", "Bold", "二、第二"]
    assert fingerprint.layers.tolist() == [0, 0, 1, 2, 2, 3, 3, 4, 1, 2]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [("Café’s co\u00adop, No.1!", "cafe s coop no 1"), ("新闻ABC。", "新 闻 abc"), ("हिन्दी भाषा।", "हिन्दी भाषा")],
)
def test_text_is_split_into_normalised_words(text, wanted):
    assert words_of(text) == wanted.encode().split()


def test_fingerprints_do_not_drift():
    """If this fails, stored fingerprints no longer match new ones: raise FINGERPRINT_VERSION."""
    fingerprint = build_fingerprint(read_plain_text(" ".join(f"word{n}" for n in range(300))), Kind)
    assert (fingerprint.digest, fingerprint.bands[0]) == (101488280807189, 72279520847038)


@pytest.mark.parametrize(
    ("length", "bands"),
    [
        (60, [58061323945639, 92057134198343, 39101008190044, 23665406921790,
              114645329749891, 16554029622344, 6840206147631, 131817748326984]),
        (3000, [13571049904458, 92015794306501, 119213255342560, 18539760257901,
                68745286421291, 33342421558299, 106757454555041, 131883311393039]),
    ],
)  # fmt: skip
def test_bands_equal_those_in_existing_stores(length, bands):
    assert build_fingerprint(read_plain_text(" ".join(f"word{n}" for n in range(length))), Kind).bands == bands


def test_signatures_equal_those_of_datasketch():
    from datasketch import MinHash

    rng = random.Random(0)
    for hashes in [0], [2**32 - 1], *([rng.getrandbits(32) for _ in range(count)] for count in range(1, 200)):
        reference = MinHash(num_perm=32, seed=1, scheme="affine32", hashfunc=int)
        reference.update_batch(hashes)
        assert minhash(np.array(hashes, np.uint32)).tolist() == reference.hashvalues.tolist()
