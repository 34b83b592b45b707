"""Property tests of text trees."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from silkline.model.readings import Block, Reading
from silkline.pipelines.dedup.fingerprinting import decode, encode, fingerprint_of
from silkline.pipelines.dedup.hashing import lengths_of
from silkline.pipelines.dedup.tree import add_tree, draw_sentences, sentences_to_draw
from tests.support.hypothesis_settings import joined, seeded
from tests.support.local_web import words

# A heading's level, or the lengths of a paragraph's sentences.
OUTLINES = st.lists(st.integers(2, 6) | st.lists(st.integers(3, 40), min_size=1, max_size=5), min_size=1, max_size=25)


def blocks_of(outline):
    return [
        Block(words(n, 2), part)
        if isinstance(part, int)
        else Block(" ".join(f"{words(f'{n} {k}', length).capitalize()}." for k, length in enumerate(part)))
        for n, part in enumerate(outline)
    ]


def tree_of(blocks):
    fingerprint = fingerprint_of(reading := Reading(blocks=blocks))
    add_tree(fingerprint, reading)
    return fingerprint


class TestTextTree:
    @seeded(100)
    @given(OUTLINES)
    def test_a_block_hangs_under_the_nearest_heading_that_outranks_it(self, outline):
        blocks = blocks_of(outline)

        def depth(n):
            parents = [m for m in range(n) if 0 < blocks[m].level < (blocks[n].level or 7)]
            return 1 + depth(parents[-1]) if parents else 0

        assert tree_of(blocks).layers.tolist() == list(map(depth, range(len(blocks))))

    @seeded(100)
    @given(OUTLINES, st.randoms(use_true_random=True))
    def test_a_few_eligible_sentences_stand_for_every_layer(self, outline, random):
        tree = tree_of(blocks_of(outline))
        eligible = np.array([random.random() < 0.8 for _ in tree.sentence_ends])
        drawn, lengths = draw_sentences(tree, eligible), lengths_of(tree.sentence_ends)
        layers = tree.layers[tree.paragraph_ends.searchsorted(tree.sentence_ends)]
        assert len(set(drawn)) == len(drawn) <= sentences_to_draw(lengths[eligible].sum()) + layers.max()
        assert eligible[drawn].all()
        for layer in set(layers[eligible]):
            assert max(lengths[n] for n in drawn if layers[n] == layer) == lengths[eligible & (layers == layer)].max()

    @seeded(50)
    @given(OUTLINES)
    def test_a_new_headline_changes_nothing(self, outline):
        first, second = (tree_of([Block(headline, 1), *blocks_of(outline)]) for headline in ("Owls", "Night birds"))
        everything = np.ones(len(first.sentence_ends), bool)
        assert draw_sentences(first, everything) == draw_sentences(second, everything)
        assert (first.words.tolist(), first.headings) == (second.words.tolist(), second.headings)

    @seeded(200)
    @given(
        st.lists(
            st.builds(Block, joined([*"1.) a。中、!-\nß", "1.1.", "IV. ", "第一章"]), st.integers(0, 6)), max_size=9
        )
    )
    def test_any_text_has_a_tree_that_survives_the_store(self, blocks):
        tree = tree_of(blocks)
        stored, everything = decode(encode(tree)), lengths_of(tree.sentence_ends) > 0
        assert len(stored.layers) == len(stored.paragraph_ends)
        assert draw_sentences(stored, everything) == draw_sentences(tree, everything)
