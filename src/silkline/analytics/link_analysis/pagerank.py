"""PageRank, plain and topic-sensitive, and the standings that the rest of a crawl goes by."""

from typing import NamedTuple

import numpy as np

from silkline.model.link_graph import LinkGraph, Matrix, Scores, degrees, shares
from silkline.model.pages import ON_TOPIC

DAMPING = 0.85

_TOLERANCE = 1e-10  # summed over all pages
_MOST_ROUNDS = 200  # every round shrinks the error by DAMPING at least, so these are never all needed


class Ranking(NamedTuple):
    pagerank: Scores
    topical: Scores | None  # None while no page is on topic
    standing: Scores  # the median page's is 1
    waiting_standing: Scores  # the median waiting link's is 1; 0 for one that no page links to


def pagerank(links: Matrix, preference: Scores | None = None) -> Scores:
    """A reader who stops following links, or finds none, jumps to a page by its `preference`, or else to any."""
    jump = np.ones(links.shape[0]) if preference is None else preference
    jump = jump / jump.sum()
    rank: Scores = jump
    passed_on, inward = DAMPING * shares(degrees(links)), links.T
    for _ in range(_MOST_ROUNDS):
        before, rank = rank, inward @ (rank * passed_on)
        rank += (1 - rank.sum()) * jump
        if np.abs(rank - before).sum() < _TOLERANCE:
            break
    return rank


def rank_graph(graph: LinkGraph) -> Ranking:
    """It must have a page."""
    plain, preference = pagerank(graph.links), np.where(graph.relevance >= ON_TOPIC, graph.relevance, 0.0)
    topical = pagerank(graph.links, preference) if preference.any() else None
    blend = plain if topical is None else (plain + topical) / 2  # topical alone is 0 for all that it does not reach
    return Ranking(plain, topical, blend / np.median(blend), _waiting_standing(graph, blend))


def _waiting_standing(graph: LinkGraph, scores: Scores) -> Scores:
    """What each link would score once fetched: the least that any page has, and its share of its parents' scores.

    Waiting links are measured against each other. Most have fewer parents than a page, and against pages they
    would all fall behind whatever is found after the ranking.
    """
    given = graph.outlook.T @ (DAMPING * scores * shares(degrees(graph.links) + degrees(graph.outlook)))
    expected = np.where(given > 0, given + scores.min(), 0.0)
    return expected / np.median(expected[given > 0]) if given.any() else expected
