"""Answering a query from a search server."""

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

MOST_BY_ANCHOR = 10_000
"""For each term, the most pages that the server is told have it in an anchor."""


class ServerSearch:
    """One query. Anchor text comes from the search file, or a page would be sent again for each new link to it."""

    def __init__(self, server: SearchServer, in_file: FileSearch, query: Query) -> None:
        self._server = server
        self._in_file = in_file
        self._query = query
        terms = {term for terms in (*query.required, *query.excluded) for term in terms}
        holders = {term: in_file.holders("anchors", term) for term in terms}
        keys = in_file.keys(set().union(*holders.values()))
        scores = in_file.scores("anchors", set(keys))
        self._anchor_scores = {keys[doc]: score for doc, score in scores.items()}
        self._by_anchor = {
            term: [keys[doc] for doc in heapq.nlargest(MOST_BY_ANCHOR, docs & keys.keys(), key=scores.__getitem__)]
            for term, docs in holders.items()
        }

    def matches(self) -> tuple[int, list[SearchMatch]]:
        """How many pages match, and the best of them by BM25."""
        scored = [clause for name in FIELDS for clause in self._scored(name)]
        selections = [self._selection()]
        if anchored := heapq.nlargest(MAX_RANKED, self._anchor_scores, key=self._anchor_scores.__getitem__):
            selections.append([*selections[0], _among(anchored)])  # their own words may not put them among the best
        answers = self._ask({"filter": selection, "should": scored} for selection in selections)
        found = {key: score + self._anchor_scores.get(key, 0.0) for _, hits in answers for key, score in hits.items()}
        pages = self._in_file.facts_by("key", found)  # an index may hold pages of a crawl that was begun afresh
        best = heapq.nlargest(MAX_RANKED, pages, key=found.__getitem__)
        near = self._nearness(best)
        return answers[0][0] - len(found) + len(pages), [SearchMatch(pages[key], found[key], near[key]) for key in best]

    def field_scores(self, pages: Sequence[PageFacts]) -> list[dict[str, float]]:
        if not pages:
            return []
        keys = [split(page.url).key for page in pages]
        answers = self._ask({"filter": [_among(keys)], "should": self._scored(name)} for name in FIELDS)
        scores: dict[str, Mapping[int, float]] = {name: hits for name, (_, hits) in zip(FIELDS, answers, strict=True)}
        scores["anchors"] = self._anchor_scores
        return [{name: scores[name].get(key, 0.0) for name in FIELD_WEIGHTS} for key in keys]

    def _selection(self) -> list[Clause]:
        query = self._query
        days = {name: day for name, day in (("gte", query.after), ("lt", query.before)) if day}
        unwanted = [{"bool": {"filter": [*map(self._anywhere, terms)]}} for terms in query.excluded]
        return [
            *(_any(map(self._anywhere, choice)) for choice in query.required),
            *_passing(query.only),
            *([{"range": {"published_at.as_written": days}}] if days else []),
            {"bool": {"must_not": [{"terms": {"labels": EXCLUDED_LABELS}}, *unwanted, *_passing(query.without)]}},
        ]

    def _anywhere(self, term: Term) -> Clause:
        return _any([*(_holding(name, term) for name in FIELDS), _among(self._by_anchor[term])])

    def _scored(self, name: str) -> list[Clause]:
        boost = FIELD_WEIGHTS[name] / self._server.bm25_factor
        return [_holding(name, term, boost) for term in self._query.terms]

    def _nearness(self, keys: list[int]) -> dict[int, float]:
        pairs, phrase = self._query.pairs, self._query.as_phrase
        if not (keys and (pairs or phrase)):
            return dict.fromkeys(keys, 0.0)
        tests = [_any(_near(name, pair) for name in ("title", "body")) for pair in pairs]
        whole = [_any(_holding(name, phrase) for name in ("title", "body"))] if phrase else []
        (_, near), (_, exact) = self._ask(
            {"filter": [_among(keys)], "should": [{"constant_score": {"filter": each}} for each in clauses]}
            for clauses in (tests, whole)
        )
        return {
            key: nearness(near_pairs=round(near.get(key, 0)), pairs=len(pairs), has_phrase=bool(exact.get(key)))
            for key in keys
        }

    def _ask(self, queries: Iterable[Clause]) -> list[tuple[int, dict[int, float]]]:
        """For each `bool` query, the number of matches and the best scores by the URL's key."""
        options = {"size": MAX_RANKED, "track_total_hits": True, "stored_fields": "_none_", "docvalue_fields": ["id"]}
        answers = self._server.search([{"query": {"bool": query}, **options} for query in queries])
        return [
            (each["total"]["value"], {_key(hit["fields"]["id"][0]): hit["_score"] for hit in each["hits"]})
            for each in answers
        ]


def _holding(name: str, term: Term, boost: float = 1.0) -> Clause:
    if term.is_prefix:
        return {"prefix": {FIELDS[name]: {"value": term.tokens[0], "boost": boost}}}
    return {"match_phrase": {FIELDS[name]: {**_tokens(term), "boost": boost}}}


def _near(name: str, pair: tuple[Term, Term]) -> Clause:
    both = [{"match": {**_tokens(term), "ordered": True, "max_gaps": 0}} for term in pair]
    return {"intervals": {FIELDS[name]: {"all_of": {"intervals": both, "max_gaps": MAX_PROXIMITY_GAP}}}}


def _tokens(term: Term) -> Clause:
    return {"query": " ".join(term.tokens), "analyzer": TERMS_ANALYZER}


def _passing(filters: Filter) -> list[Clause]:
    clauses = []
    if names := [site_name(key) for key in filters.sites]:
        under = ({"wildcard": {"site": "*." + name.replace("*", r"\*")}} for name in names)
        clauses.append(_any([{"terms": {"site": names}}, *under]))
    if filters.languages:
        clauses.append({"terms": {"language": filters.languages}})
    return clauses


def _any(clauses: Iterable[Clause]) -> Clause:
    return {"bool": {"should": list(clauses), "minimum_should_match": 1}}


def _among(keys: Iterable[int]) -> Clause:
    return {"terms": {"id": [key.to_bytes(8, signed=True).hex() for key in keys]}}


def _key(page_id: str) -> int:
    return int.from_bytes(bytes.fromhex(page_id), signed=True)
