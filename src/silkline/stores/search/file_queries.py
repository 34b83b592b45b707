"""Answering a query from the search file."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from silkline.search.query import Query, Term
from silkline.search.ranking import FIELD_WEIGHTS, MAX_PROXIMITY_GAP, MAX_RANKED, PageFacts, SearchMatch, idf, nearness
from silkline.stores.search.index_file import LISTED, Tables
from silkline.stores.statements import pack

_FACTS = ", ".join(PageFacts._fields)


class FileSearch:
    """One query. Each field is a table, so a page can have one word in its title and the next in an anchor."""

    def __init__(self, tables: Tables, query: Query) -> None:
        self._tables = tables
        self._query = query
        self._holders: dict[tuple[str, Term], set[int]] = {}
        self._scores: dict[str, dict[int, float]] = {}
        self._docs: dict[int, int] = {}  # by link id

    def matches(self) -> tuple[int, list[SearchMatch]]:
        """How many pages match, and the best of them by BM25."""
        docs = self._matching()
        totals = dict.fromkeys(sorted(docs), 0.0)
        for name in FIELD_WEIGHTS:
            self._scores[name] = self.scores(name, docs)
            for doc, score in self._scores[name].items():
                totals[doc] += score
        best = heapq.nlargest(MAX_RANKED, totals, key=totals.__getitem__)
        near, pages = self._nearness(best), self.facts_by("doc", best)
        self._docs = {page.link_id: doc for doc, page in pages.items()}
        return len(docs), [SearchMatch(pages[doc], totals[doc], near[doc]) for doc in best]

    def field_scores(self, pages: Sequence[PageFacts]) -> list[dict[str, float]]:
        """Of pages that `matches` has given."""
        return [
            {name: self._scores[name].get(self._docs[page.link_id], 0.0) for name in FIELD_WEIGHTS} for page in pages
        ]

    def holders(self, name: str, term: Term) -> set[int]:
        """The documents that have the term in this field, dead ones too."""
        if (name, term) not in self._holders:
            self._holders[name, term] = self._found(name, _expression(term))
        return self._holders[name, term]

    def scores(self, name: str, docs: set[int]) -> dict[int, float]:
        """Weighted BM25 of one field, as a search server has it."""
        scores: dict[int, float] = defaultdict(float)
        for term in self._query.terms:
            holders = self.holders(name, term)
            if not (wanted := holders & docs):
                continue
            # To FTS5 a word in half of the pages is worth nothing. Its factor for rarity is what remains of a
            # score when the count is all but endless: that is divided out, and another put in its place.
            found = f"FROM {name} WHERE {name} MATCH ?"
            theirs = self._tables.value(f"SELECT bm25({name}, 1e15) {found} LIMIT 1", _expression(term))
            ours = FIELD_WEIGHTS[name] * idf(len(holders), self._tables.value(f"SELECT count(*) FROM {name}_docsize"))
            statement = f"SELECT rowid, bm25({name}) * ? {found} AND +rowid {LISTED}"
            for doc, score in self._tables.rows(statement, ours / theirs, _expression(term), pack(sorted(wanted))):
                scores[doc] += score
        return scores

    def facts_by(self, column: str, values: Iterable[int]) -> dict[int, PageFacts]:
        """By `doc` or by `key`."""
        rows = self._tables.rows(f"SELECT {column}, {_FACTS} FROM documents WHERE {column} {LISTED}", pack(values))
        return {row[0]: PageFacts._make((*row[1:6], row[6].split(), *row[7:])) for row in rows}

    def keys(self, docs: Iterable[int]) -> dict[int, int]:
        """The URL's key of each document that passes the filters."""
        conditions, values = self._filters()
        statement = f"SELECT doc, key FROM documents WHERE doc {LISTED} AND {conditions}"
        return dict(self._tables.rows(statement, pack(docs), *values))

    def _matching(self) -> set[int]:
        conditions, values = self._filters()
        if self._query.required:
            choices = (set().union(*map(self._anywhere, choice)) for choice in self._query.required)
            conditions, values = f"doc {LISTED} AND {conditions}", [pack(sorted(set.intersection(*choices))), *values]
        docs = set(self._tables.json(f"SELECT json_group_array(doc) FROM documents WHERE {conditions}", *values))
        return docs.difference(*(set.intersection(*map(self._anywhere, terms)) for terms in self._query.excluded))

    def _anywhere(self, term: Term) -> set[int]:
        return set().union(*(self.holders(name, term) for name in FIELD_WEIGHTS))

    def _filters(self) -> tuple[str, list[str]]:
        query, conditions, values = self._query, ["true"], []
        on_site = "EXISTS (SELECT 1 FROM json_each(?) WHERE instr(site || '.', value || '.') = 1)"
        for condition, value in [
            (on_site, query.only.sites),
            (f"NOT {on_site}", query.without.sites),
            (f"language {LISTED}", query.only.languages),
            (f"coalesce(language, '') NOT {LISTED}", query.without.languages),
            ("date >= ?", query.after),
            ("date < ?", query.before),
        ]:
            if value:
                conditions.append(condition)
                values.append(value if isinstance(value, str) else pack(value))
        return " AND ".join(conditions), values

    def _nearness(self, docs: Collection[int]) -> dict[int, float]:
        def having(expression: str) -> set[int]:
            return self._found("title", expression) | self._found("body", expression) if docs else set()

        pairs, phrase = self._query.pairs, self._query.as_phrase
        near = Counter(
            doc for a, b in pairs for doc in having(f"NEAR({_expression(a)} {_expression(b)}, {MAX_PROXIMITY_GAP})")
        )
        whole = having(_expression(phrase)) if phrase else set()
        return {doc: nearness(near_pairs=near[doc], pairs=len(pairs), has_phrase=doc in whole) for doc in docs}

    def _found(self, name: str, expression: str) -> set[int]:
        return set(self._tables.json(f"SELECT json_group_array(rowid) FROM {name} WHERE {name} MATCH ?", expression))


def _expression(term: Term) -> str:
    """Tokens are letters and digits alone, so within quotes none can be read as syntax."""
    return f'"{" ".join(term.tokens)}"{"*" * term.is_prefix}'
