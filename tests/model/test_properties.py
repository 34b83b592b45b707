"""What must hold for any URL, text or query. The examples are drawn the same way in every run."""

import contextlib
import sqlite3
from urllib.parse import urlsplit

import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st

from silkline.model.readings import Block, Reading
from silkline.model.urls import Resolver, parse, split
from silkline.pipelines.dedup.fingerprinting import decode, encode, fingerprint_of
from silkline.pipelines.dedup.hashing import lengths_of
from silkline.pipelines.dedup.tree import add_tree, draw_sentences, sentences_to_draw
from silkline.search.query import MAX_QUERY_LENGTH, MAX_TERMS, parse_query
from silkline.search.words import STOP_WORDS, indexable
from tests.support.hypothesis_settings import seeded
from tests.support.local_web import words


def joined(pieces, most=12):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


HREFS = st.builds(
    str.__add__,
    st.sampled_from(
        ["", "/", "../", "//b.test", "http://a.test", "HTTPS://WWW.A.test:443/", "http:", "http://0x7f.1/"]
    ),
    joined(
        [*"/./..?#&=;:@\\ \ta~é中|^[%", "../", "//", "%2e", "%2F", "%7e", "%c3%a9", "%41", "utm_a", ":80", "b.html"]
    ),
)
BASES = st.sampled_from(["http://a.test/", "http://a.test/x/y/z?q=/1/", "https://[::1]:8/x//", "http://a.test/%7e/"])
NAMES = st.text("abc~-", min_size=1, max_size=3)
PATHS, QUERIES = st.lists(NAMES, max_size=3), st.dictionaries(NAMES, NAMES, max_size=3)


def spelt(path, pairs, origin="http://a.test"):
    return f"{origin}/{'/'.join(path)}?{'&'.join(f'{name}={value}' for name, value in pairs)}"


class TestUrlIdentity:
    @seeded(400)
    @given(HREFS, BASES)
    def test_the_quick_way_to_resolve_a_link_agrees_with_the_standard(self, href, base):
        assert Resolver(parse(base)).resolve(href) == parse(href, base)

    @seeded(200)
    @given(HREFS, BASES)
    def test_a_stored_url_reads_back_as_itself(self, href, base):
        assume(url := parse(href, base))
        assert parse(url.href) == split(url.href) == url
        assert url.href.isascii()
        assert url.href.isprintable()
        assert (urlsplit(url.href).fragment, urlsplit(url.href).username) == ("", None)

    @seeded(100)
    @given(PATHS, QUERIES, st.randoms(use_true_random=True))
    def test_every_spelling_has_one_key(self, path, query, random):
        def escaped(text):
            return "".join(random.choice([each, f"%{ord(each):x}", f"%{ord(each):X}"]) for each in text)

        pairs = [(escaped(name), escaped(value)) for name, value in query.items()] + [("utm_source", "x")]
        random.shuffle(pairs)
        other = spelt([".", "up", "..", *map(escaped, path or [""])], pairs, "HTTP://me@A.Test:80") + "#part"
        assert parse(other).key == parse(spelt(path, query.items())).key

    @seeded(100)
    @given(PATHS, QUERIES, NAMES)
    def test_other_pages_have_other_keys(self, path, query, name):
        pairs, path = list(query.items()), ["top", *path]
        hrefs = [spelt(path, pairs, origin) for origin in ("http://a.test", "https://a.test", "http://www.a.test")]
        hrefs += [spelt(other, pairs) for other in ([*path, ""], [*path, name], ["TOP", *path[1:]])]
        hrefs += [spelt([*path[:-1], f"{path[-1]}%2F{name}"], pairs)]
        hrefs += [spelt(path, [*pairs, (name, first), (name, second)]) for first, second in ("12", "21")]
        assert len({parse(href).key for href in hrefs}) == len(hrefs)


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


SYNTAX = [
    *' "-*():^“\0候鸟的第3é\u0301',
    " OR ",
    " AND ",
    "NEAR",
    " the ",
    "silk",
    " site:",
    "a.test",
    " after:",
    "2024",
]
TYPED = joined(SYNTAX, 20) | st.text(max_size=30)
PLAIN_WORDS = st.text("bcdeo", min_size=2, max_size=5).filter(lambda word: word not in STOP_WORDS)


def spelling(lists):
    return [[" ".join(term.tokens) for term in terms] for terms in lists]


class TestQueries:
    @seeded(150)
    @given(TYPED, st.sampled_from([1, 1, 200]))
    def test_anything_typed_is_a_bounded_query_of_plain_tokens(self, typed, times):
        query = parse_query(typed * times)
        assert query == parse_query((typed * times)[:MAX_QUERY_LENGTH])
        for lists in (query.required, query.excluded):
            assert sum(map(len, lists)) <= MAX_TERMS
            assert all(lists)
            for term in (term for terms in lists for term in terms):
                assert 0 < len(term.tokens) <= MAX_TERMS
                assert all(token and set(token).isdisjoint(' "*():^-\0') for token in term.tokens)

    @seeded(100)
    @given(st.lists(PLAIN_WORDS, min_size=6, max_size=6, unique=True), st.permutations(range(6)))
    def test_the_parts_of_a_query_mean_the_same_in_any_order(self, chosen, order):
        a, b, c, d, e, f = chosen
        parts = [a.upper(), f"{b} OR {c}", f'"{d} {e}"', f"-{f}", "site:www.a.test", "after:2024-05"]
        query = parse_query("  ".join(parts[n] for n in order))
        assert sorted(spelling(query.required)) == sorted([[a], [b, c], [f"{d} {e}"]])
        assert (spelling(query.excluded), query.only.sites, query.after) == ([[f]], ["test.a"], "2024-05-01")

    @seeded(150)
    @given(joined([*"候鸟的迁徙がすéß3 _.", "silk", "ＳＱＬ"], 10))
    def test_a_text_is_found_by_its_own_words(self, text):
        with contextlib.closing(sqlite3.connect(":memory:")) as index:
            index.execute("CREATE VIRTUAL TABLE pages USING fts5(text)")
            index.execute("INSERT INTO pages VALUES (?)", [indexable(text)])

            def is_found(term):
                phrase = f'"{" ".join(term.tokens)}"{"*" * term.is_prefix}'
                return index.execute("SELECT 1 FROM pages(?)", [phrase]).fetchone()

            for typed in (text, f'"{text}"'):
                assert all(any(map(is_found, choice)) for choice in parse_query(typed).required)
