"""Runs a query against the search file."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from silkline.search.query import Query, Term
from silkline.search.ranking import FIELD_WEIGHTS, MAX_PROXIMITY_GAP, MAX_RANKED, PageFacts, SearchMatch, idf, nearness
from silkline.stores.search.index_file import IN_LIST, IndexTables
from silkline.stores.statements import pack

_FACTS = ", ".join(PageFacts._fields)


class FileSearch:
    """One query against the search file.

    Each field is a separate table, so a page can match with one word in its title and another in an anchor.
    """

    def __init__(self, tables: IndexTables, query: Query) -> None:
        self._tables = tables
        self._query = query
        self._docs_by_term: dict[tuple[str, Term], set[int]] = {}
        self._scores: dict[str, dict[int, float]] = {}
        self._docs: dict[int, int] = {}  # by link id

    def matches(self) -> tuple[int, list[SearchMatch]]:
        """Return the number of matching pages, and the best of them by BM25."""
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
        """Return each field's score for pages that `matches` has returned."""
        return [
            {name: self._scores[name].get(self._docs[page.link_id], 0.0) for name in FIELD_WEIGHTS} for page in pages
        ]

    def docs_with(self, name: str, term: Term) -> set[int]:
        """Return the documents that have the term in the field `name`, including dead documents."""
        if (name, term) not in self._docs_by_term:
            self._docs_by_term[name, term] = self._fts_match(name, _expression(term))
        return self._docs_by_term[name, term]

    def scores(self, name: str, docs: set[int]) -> dict[int, float]:
        """Return the weighted BM25 score of one field for each document, computed as a search server does."""
        scores: dict[int, float] = defaultdict(float)
        for term in self._query.terms:
            with_term = self.docs_with(name, term)
            if not (wanted := with_term & docs):
                continue
            # FTS5's IDF is about zero for a word in half of the pages. A huge column weight saturates the term
            # frequency and leaves only that IDF factor, which is then divided out and replaced with ours.
            from_clause = f"FROM {name} WHERE {name} MATCH ?"
            fts_factor = self._tables.value(f"SELECT bm25({name}, 1e15) {from_clause} LIMIT 1", _expression(term))
            doc_count = self._tables.value(f"SELECT count(*) FROM {name}_docsize")
            scale = FIELD_WEIGHTS[name] * idf(len(with_term), doc_count) / fts_factor
            statement = f"SELECT rowid, bm25({name}) * ? {from_clause} AND +rowid {IN_LIST}"
            for doc, score in self._tables.rows(statement, scale, _expression(term), pack(sorted(wanted))):
                scores[doc] += score
        return scores

    def facts_by(self, column: str, values: Iterable[int]) -> dict[int, PageFacts]:
        """Look pages up by `column`, which is "doc" or "key"."""
        rows = self._tables.rows(f"SELECT {column}, {_FACTS} FROM documents WHERE {column} {IN_LIST}", pack(values))
        return {row[0]: PageFacts._make((*row[1:6], row[6].split(), *row[7:])) for row in rows}

    def keys(self, docs: Iterable[int]) -> dict[int, int]:
        """Return the URL key of each document that passes the query's filters."""
        conditions, values = self._filters()
        statement = f"SELECT doc, key FROM documents WHERE doc {IN_LIST} AND {conditions}"
        return dict(self._tables.rows(statement, pack(docs), *values))

    def _matching(self) -> set[int]:
        conditions, values = self._filters()
        if self._query.required:
            choices = (set().union(*map(self._docs_in_any_field, choice)) for choice in self._query.required)
            conditions, values = f"doc {IN_LIST} AND {conditions}", [pack(sorted(set.intersection(*choices))), *values]
        docs = set(self._tables.json(f"SELECT json_group_array(doc) FROM documents WHERE {conditions}", *values))
        return docs.difference(
            *(set.intersection(*map(self._docs_in_any_field, terms)) for terms in self._query.excluded)
        )

    def _docs_in_any_field(self, term: Term) -> set[int]:
        return set().union(*(self.docs_with(name, term) for name in FIELD_WEIGHTS))

    def _filters(self) -> tuple[str, list[str]]:
        query, conditions, values = self._query, ["true"], []
        on_site = "EXISTS (SELECT 1 FROM json_each(?) WHERE instr(site || '.', value || '.') = 1)"
        for condition, value in [
            (on_site, query.only.sites),
            (f"NOT {on_site}", query.without.sites),
            (f"language {IN_LIST}", query.only.languages),
            (f"coalesce(language, '') NOT {IN_LIST}", query.without.languages),
            ("date >= ?", query.after),
            ("date < ?", query.before),
        ]:
            if value:
                conditions.append(condition)
                values.append(value if isinstance(value, str) else pack(value))
        return " AND ".join(conditions), values

    def _nearness(self, docs: Collection[int]) -> dict[int, float]:
        def docs_matching(expression: str) -> set[int]:
            return self._fts_match("title", expression) | self._fts_match("body", expression) if docs else set()

        pairs, phrase = self._query.pairs, self._query.as_phrase
        near = Counter(
            doc
            for a, b in pairs
            for doc in docs_matching(f"NEAR({_expression(a)} {_expression(b)}, {MAX_PROXIMITY_GAP})")
        )
        with_phrase = docs_matching(_expression(phrase)) if phrase else set()
        return {doc: nearness(near_pairs=near[doc], pairs=len(pairs), has_phrase=doc in with_phrase) for doc in docs}

    def _fts_match(self, name: str, expression: str) -> set[int]:
        return set(self._tables.json(f"SELECT json_group_array(rowid) FROM {name} WHERE {name} MATCH ?", expression))


def _expression(term: Term) -> str:
    """Return a term as an FTS5 phrase. Tokens are only letters and digits, so none needs escaping within quotes."""
    return f'"{" ".join(term.tokens)}"{"*" * term.is_prefix}'
