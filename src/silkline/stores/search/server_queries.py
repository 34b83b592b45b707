"""Runs a query against a search server."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from silkline.model.urls import site_name, split
from silkline.search.query import Filter, Query, Term
from silkline.search.ranking import (
    EXCLUDED_LABELS,
    FIELD_WEIGHTS,
    MAX_PROXIMITY_GAP,
    MAX_RANKED,
    PageFacts,
    SearchMatch,
    nearness,
)
from silkline.stores.search.file_queries import FileSearch
from silkline.stores.search.mapping import FIELDS, TERMS_ANALYZER
from silkline.stores.search.server_index import SearchServer

Clause = dict[str, Any]

MAX_ANCHOR_MATCHES = 10_000
"""The maximum number of anchor text matches for one term that are passed to the server."""


class ServerSearch:
    """One query against a search server.

    Anchor text is matched in the search file, so that a page need not be sent again for each new link to it.
    """

    def __init__(self, server: SearchServer, file_search: FileSearch, query: Query) -> None:
        self._server = server
        self._file_search = file_search
        self._query = query
        terms = {term for terms in (*query.required, *query.excluded) for term in terms}
        docs_by_term = {term: file_search.docs_with("anchors", term) for term in terms}
        keys = file_search.keys(set().union(*docs_by_term.values()))
        scores = file_search.scores("anchors", set(keys))
        self._anchor_scores = {keys[doc]: score for doc, score in scores.items()}
        self._by_anchor = {
            term: [keys[doc] for doc in heapq.nlargest(MAX_ANCHOR_MATCHES, docs & keys.keys(), key=scores.__getitem__)]
            for term, docs in docs_by_term.items()
        }

    def matches(self) -> tuple[int, list[SearchMatch]]:
        """Return the number of matching pages, and the best of them by BM25."""
        scored = [clause for name in FIELDS for clause in self._scoring_clauses(name)]
        selections = [self._filter_clauses()]
        if anchored := heapq.nlargest(MAX_RANKED, self._anchor_scores, key=self._anchor_scores.__getitem__):
            selections.append([*selections[0], _id_clause(anchored)])  # their own text may not rank them among the best
        results = self._search({"filter": selection, "should": scored} for selection in selections)
        found = {key: score + self._anchor_scores.get(key, 0.0) for _, hits in results for key, score in hits.items()}
        pages = self._file_search.facts_by("key", found)  # the index may hold pages from before the store was recreated
        best = heapq.nlargest(MAX_RANKED, pages, key=found.__getitem__)
        near = self._nearness(best)
        return results[0][0] - len(found) + len(pages), [SearchMatch(pages[key], found[key], near[key]) for key in best]

    def field_scores(self, pages: Sequence[PageFacts]) -> list[dict[str, float]]:
        """Return each field's score for pages that `matches` has returned."""
        if not pages:
            return []
        keys = [split(page.url).key for page in pages]
        results = self._search({"filter": [_id_clause(keys)], "should": self._scoring_clauses(name)} for name in FIELDS)
        scores: dict[str, Mapping[int, float]] = {name: hits for name, (_, hits) in zip(FIELDS, results, strict=True)}
        scores["anchors"] = self._anchor_scores
        return [{name: scores[name].get(key, 0.0) for name in FIELD_WEIGHTS} for key in keys]

    def _filter_clauses(self) -> list[Clause]:
        query = self._query
        days = {name: day for name, day in (("gte", query.after), ("lt", query.before)) if day}
        unwanted = [{"bool": {"filter": [*map(self._in_any_field, terms)]}} for terms in query.excluded]
        unwanted += _site_and_language_clauses(query.without)
        return [
            *(_any(map(self._in_any_field, choice)) for choice in query.required),
            *_site_and_language_clauses(query.only),
            *([{"range": {"published_at.as_written": days}}] if days else []),
            {"bool": {"must_not": [{"terms": {"labels": EXCLUDED_LABELS}}, *unwanted]}},
        ]

    def _in_any_field(self, term: Term) -> Clause:
        return _any([*(_term_clause(name, term) for name in FIELDS), _id_clause(self._by_anchor[term])])

    def _scoring_clauses(self, name: str) -> list[Clause]:
        boost = FIELD_WEIGHTS[name] / self._server.bm25_factor
        return [_term_clause(name, term, boost) for term in self._query.terms]

    def _nearness(self, keys: list[int]) -> dict[int, float]:
        pairs, phrase = self._query.pairs, self._query.as_phrase
        if not (keys and (pairs or phrase)):
            return dict.fromkeys(keys, 0.0)
        pair_clauses = [_any(_near(name, pair) for name in ("title", "body")) for pair in pairs]
        phrase_clauses = [_any(_term_clause(name, phrase) for name in ("title", "body"))] if phrase else []
        (_, near), (_, exact) = self._search(
            {"filter": [_id_clause(keys)], "should": [{"constant_score": {"filter": each}} for each in clauses]}
            for clauses in (pair_clauses, phrase_clauses)
        )
        return {
            key: nearness(near_pairs=round(near.get(key, 0)), pairs=len(pairs), has_phrase=bool(exact.get(key)))
            for key in keys
        }

    def _search(self, queries: Iterable[Clause]) -> list[tuple[int, dict[int, float]]]:
        """Run `bool` queries, and return for each the number of matches and the best scores by URL key."""
        options = {"size": MAX_RANKED, "track_total_hits": True, "stored_fields": "_none_", "docvalue_fields": ["id"]}
        results = self._server.search([{"query": {"bool": query}, **options} for query in queries])
        return [
            (each["total"]["value"], {_key(hit["fields"]["id"][0]): hit["_score"] for hit in each["hits"]})
            for each in results
        ]


def _term_clause(name: str, term: Term, boost: float = 1.0) -> Clause:
    if term.is_prefix:
        return {"prefix": {FIELDS[name]: {"value": term.tokens[0], "boost": boost}}}
    return {"match_phrase": {FIELDS[name]: {**_tokens(term), "boost": boost}}}


def _near(name: str, pair: tuple[Term, Term]) -> Clause:
    both = [{"match": {**_tokens(term), "ordered": True, "max_gaps": 0}} for term in pair]
    return {"intervals": {FIELDS[name]: {"all_of": {"intervals": both, "max_gaps": MAX_PROXIMITY_GAP}}}}


def _tokens(term: Term) -> Clause:
    return {"query": " ".join(term.tokens), "analyzer": TERMS_ANALYZER}


def _site_and_language_clauses(filters: Filter) -> list[Clause]:
    clauses = []
    if names := [site_name(key) for key in filters.sites]:
        subdomains = ({"wildcard": {"site": "*." + name.replace("*", r"\*")}} for name in names)
        clauses.append(_any([{"terms": {"site": names}}, *subdomains]))
    if filters.languages:
        clauses.append({"terms": {"language": filters.languages}})
    return clauses


def _any(clauses: Iterable[Clause]) -> Clause:
    return {"bool": {"should": list(clauses), "minimum_should_match": 1}}


def _id_clause(keys: Iterable[int]) -> Clause:
    return {"terms": {"id": [key.to_bytes(8, signed=True).hex() for key in keys]}}


def _key(page_id: str) -> int:
    return int.from_bytes(bytes.fromhex(page_id), signed=True)
