"""HITS: the hubs and authorities around the pages that match a query."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from silkline.model.link_graph import Integers, Matrix, Scores, degrees

ROOT_SET = 200
MAX_IN_LINKS = 50

_HALF_WEIGHT_RANK = 5  # the match at this rank has half the weight of the best
_MIN_MENU_IN_LINKS = 10
_TOLERANCE, _MAX_ITERATIONS = 1e-12, 2000
_NEGLIGIBLE = 1e-9  # the residue of a score that converges to 0


def hits(links: Matrix) -> tuple[Scores, Scores]:
    """Return the hub and authority scores. Each vector sums to 1, unless there are no links."""
    hubs = authorities = np.zeros(links.shape[0])
    if links.nnz:
        hubs, inward = hubs + 1, links.T
        for _ in range(_MAX_ITERATIONS):
            previous, authorities = hubs, _normalise(inward @ hubs)
            hubs = _normalise(links @ authorities)
            if np.abs(hubs - previous).sum() < _TOLERANCE:
                break
    return np.where(hubs > _NEGLIGIBLE, hubs, 0.0), np.where(authorities > _NEGLIGIBLE, authorities, 0.0)


def hits_around(links: Matrix, roots: Integers) -> tuple[Scores, Scores]:
    """Run HITS on the base set of `roots`, which are ordered best match first.

    Returns hub and authority scores for every page, with 0 outside the base set. Links are weighted by match rank and
    out-degree. Otherwise one table of contents among the roots would pull in its whole site, and every query would get
    the same answer.
    """
    base, (hubs, authorities) = base_set(links, roots), np.zeros((2, links.shape[0]))
    match_weights = np.full(links.shape[0], 1 / (1 + 2 * ROOT_SET / _HALF_WEIGHT_RANK))
    match_weights[roots] = 1 / (1 + np.arange(len(roots)) / _HALF_WEIGHT_RANK)
    by_source, by_target = np.sqrt(match_weights / np.maximum(degrees(links), 1))[base], np.sqrt(match_weights)[base]
    hubs[base], authorities[base] = hits(diags_array(by_source) @ links[base][:, base] @ diags_array(by_target))
    return hubs, authorities


def base_set(links: Matrix, roots: Integers) -> Integers:
    """Return the roots, every page that they link to, and an evenly spaced sample of each root's parents."""
    inward, members = links[:, roots].T.tocsr(), [roots, links[roots].indices]
    for parents in np.split(inward.indices, inward.indptr[1:-1]):
        members.append(parents[np.linspace(0, len(parents) - 1, min(len(parents), MAX_IN_LINKS), dtype=int)])
    return np.unique(np.concatenate(members))


def without_menus(links: Matrix, sites: Integers) -> Matrix:
    """Drop navigation links: internal links to a page that more than half of its site links to.

    Such pages would win every query. The usual remedy, dropping all internal links, would leave no links in a crawl of
    one site.
    """
    is_internal = np.repeat(sites, degrees(links)) == sites[links.indices]
    from_own_site = np.bincount(links.indices[is_internal], minlength=len(sites))
    is_in_menu = (from_own_site >= _MIN_MENU_IN_LINKS) & (from_own_site > np.bincount(sites)[sites] / 2)
    weights = np.where(is_internal & is_in_menu[links.indices], 0.0, 1.0)
    kept = csr_array((weights, links.indices.copy(), links.indptr.copy()), shape=links.shape)
    kept.eliminate_zeros()
    return kept


def _normalise(scores: Scores) -> Scores:
    return scores / float(scores.sum())
