"""HITS: the hubs and authorities around the pages that match a query."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from silkline.model.link_graph import Integers, Matrix, Scores, degrees

ROOT_SET = 200
MOST_IN_LINKS = 50

_HALVING_PLACE = 5  # the match in this place counts half as much as the best
_LEAST_MENU = 10  # pages
_TOLERANCE, _MOST_ROUNDS = 1e-12, 2000
_NEGLIGIBLE = 1e-9  # what is left of a score that tends to 0


def hits(links: Matrix) -> tuple[Scores, Scores]:
    """Hub and authority scores. Each kind adds up to 1, unless there is no link."""
    hubs = authorities = np.zeros(links.shape[0])
    if links.nnz:
        hubs, inward = hubs + 1, links.T
        for _ in range(_MOST_ROUNDS):
            before, authorities = hubs, _summing_to_one(inward @ hubs)
            hubs = _summing_to_one(links @ authorities)
            if np.abs(hubs - before).sum() < _TOLERANCE:
                break
    return np.where(hubs > _NEGLIGIBLE, hubs, 0.0), np.where(authorities > _NEGLIGIBLE, authorities, 0.0)


def hits_around(links: Matrix, roots: Integers) -> tuple[Scores, Scores]:
    """For every page, and 0 outside the base set. The best match comes first in `roots`.

    Unweighted, one table of contents among the roots draws in its whole site, and every query gets the same answer.
    """
    base, (hubs, authorities) = base_set(links, roots), np.zeros((2, links.shape[0]))
    closeness = np.full(links.shape[0], 1 / (1 + 2 * ROOT_SET / _HALVING_PLACE))
    closeness[roots] = 1 / (1 + np.arange(len(roots)) / _HALVING_PLACE)
    of_source, of_target = np.sqrt(closeness / np.maximum(degrees(links), 1))[base], np.sqrt(closeness)[base]
    hubs[base], authorities[base] = hits(diags_array(of_source) @ links[base][:, base] @ diags_array(of_target))
    return hubs, authorities


def base_set(links: Matrix, roots: Integers) -> Integers:
    """The roots, all that they link to, and for each an even spread of the pages that link to it."""
    inward, members = links[:, roots].T.tocsr(), [roots, links[roots].indices]
    for parents in np.split(inward.indices, inward.indptr[1:-1]):
        members.append(parents[np.linspace(0, len(parents) - 1, min(len(parents), MOST_IN_LINKS), dtype=int)])
    return np.unique(np.concatenate(members))


def without_menus(links: Matrix, sites: Integers) -> Matrix:
    """Drops a site's own links to what more than half of its pages link to. Those would win every query.

    The usual cure, to drop all links within a site, leaves nothing of a crawl of one site.
    """
    is_internal = np.repeat(sites, degrees(links)) == sites[links.indices]
    from_own_site = np.bincount(links.indices[is_internal], minlength=len(sites))
    is_in_menu = (from_own_site >= _LEAST_MENU) & (from_own_site > np.bincount(sites)[sites] / 2)
    weights = np.where(is_internal & is_in_menu[links.indices], 0.0, 1.0)
    kept = csr_array((weights, links.indices.copy(), links.indptr.copy()), shape=links.shape)
    kept.eliminate_zeros()
    return kept


def _summing_to_one(scores: Scores) -> Scores:
    return scores / float(scores.sum())
