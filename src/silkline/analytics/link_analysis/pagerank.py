"""Plain and topic-sensitive PageRank, and the standings derived from them for the rest of the crawl."""

from typing import NamedTuple

import numpy as np

from silkline.model.link_graph import LinkGraph, Matrix, Scores, degrees, reciprocals
from silkline.model.pages import ON_TOPIC

DAMPING = 0.85

_TOLERANCE = 1e-10  # summed over all pages
_MAX_ITERATIONS = 200  # never reached: each iteration multiplies the error by at most DAMPING


class Ranking(NamedTuple):
    """The scores of a LinkGraph's pages and waiting links. A standing is a score relative to the median."""

    pagerank: Scores
    topical: Scores | None  # None while no page is on topic
    standing: Scores  # the median page's is 1
    waiting_standing: Scores  # the median waiting link's is 1; 0 for one that no page links to


def pagerank(links: Matrix, preference: Scores | None = None) -> Scores:
    """Compute PageRank by power iteration.

    `preference` is the teleport vector, uniform by default. Pages without links teleport by it too.
    """
    teleport = np.ones(links.shape[0]) if preference is None else preference
    teleport = teleport / teleport.sum()
    rank: Scores = teleport
    link_weights, inward = DAMPING * reciprocals(degrees(links)), links.T
    for _ in range(_MAX_ITERATIONS):
        previous, rank = rank, inward @ (rank * link_weights)
        rank += (1 - rank.sum()) * teleport
        if np.abs(rank - previous).sum() < _TOLERANCE:
            break
    return rank


def rank_graph(graph: LinkGraph) -> Ranking:
    """Compute the PageRanks and standings of a graph, which must have at least one page."""
    plain, preference = pagerank(graph.links), np.where(graph.relevance >= ON_TOPIC, graph.relevance, 0.0)
    topical = pagerank(graph.links, preference) if preference.any() else None
    blend = plain if topical is None else (plain + topical) / 2  # topical is 0 for pages that it cannot reach
    return Ranking(plain, topical, blend / np.median(blend), _waiting_standing(graph, blend))


def _waiting_standing(graph: LinkGraph, scores: Scores) -> Scores:
    """Estimate each waiting link's score once fetched, relative to the median waiting link.

    The estimate is the lowest page score plus the link's share of its parents' scores. Most waiting links have fewer
    parents than a page has, so measured against pages they would all fall behind links found after the ranking.
    """
    inflow = graph.waiting_links.T @ (
        DAMPING * scores * reciprocals(degrees(graph.links) + degrees(graph.waiting_links))
    )
    expected = np.where(inflow > 0, inflow + scores.min(), 0.0)
    return expected / np.median(expected[inflow > 0]) if inflow.any() else expected
