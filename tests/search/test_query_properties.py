"""Property tests of the query parser."""

import contextlib
import sqlite3

from hypothesis import given
from hypothesis import strategies as st

from silkline.search.query import MAX_QUERY_LENGTH, MAX_TERMS, parse_query
from silkline.search.words import STOP_WORDS, indexable
from tests.support.hypothesis_settings import joined, seeded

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
