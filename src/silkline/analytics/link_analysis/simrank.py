"""SimRank: two pages are alike if the pages that link to them are alike.

It is also the chance that two walkers meet, who start at the two pages, go backwards along links, and after each
step both go on with the chance DECAY. That reading needs no table of all pairs, and serves for large graphs.
"""

import numpy as np
from scipy.sparse import diags_array

from silkline.model.link_graph import Integers, Matrix, Scores, degrees, shares

DECAY = 0.8
MOST_PAGES_EXACTLY = 1000

_STEPS = 32  # longer walks add less than 0.001
_PAIRS_OF_WALKERS = 1_000_000


def simrank(links: Matrix, page: int) -> Scores:
    """How like `page` each page is, from 0 to 1."""
    inward = links.T.tocsr()
    return _exactly(inward, page) if links.shape[0] <= MOST_PAGES_EXACTLY else _by_walks(inward, page)


def _exactly(inward: Matrix, page: int) -> Scores:
    step, alike = diags_array(shares(degrees(inward))) @ inward, np.eye(inward.shape[0])
    for _ in range(_STEPS):
        alike = DECAY * (step @ (step @ alike).T)
        np.fill_diagonal(alike, 1.0)
    return alike[page, :]


def _by_walks(inward: Matrix, page: int) -> Scores:
    """Adds up, over every step and every page, the chance that the walkers meet there for the last time."""
    count, share = inward.shape[0], shares(degrees(inward))
    whereabouts = np.zeros((_STEPS + 1, count), np.float32)  # of the walker from `page`, after each step
    whereabouts[0, page] = 1
    say = np.zeros(count)  # how much each page's chance of parting weighs in the result
    for step in range(1, _STEPS + 1):
        whereabouts[step] = inward.T @ (whereabouts[step - 1] * share)
        say += DECAY**step * whereabouts[step] ** 2
    parting, alike = _parting_for_good(inward, say), np.zeros(count)
    for there in whereabouts[::-1]:
        alike = parting * there + DECAY * share * (inward @ alike)
    alike[page] = 1.0
    return alike


def _parting_for_good(inward: Matrix, say: Scores) -> Scores:
    """For each page, the chance that two walkers who are on it never meet again.

    Their first step is worked out. The rest is sampled, with more walkers where the page has more `say`.
    """
    parents = degrees(inward)
    say = np.where(parents > 1, say, 0.0)
    tries = np.floor(say * _PAIRS_OF_WALKERS / (say.sum() or 1)).astype(np.int64)
    starts = np.repeat(np.arange(len(say)), tries)
    has_met = _meet_again(inward, starts)
    usual = has_met.sum() / max(len(starts), 1)  # counts as one more try, for the pages that got few or none
    later = (np.bincount(starts[has_met], minlength=len(say)) + usual) / (tries + 1)
    at_once = shares(parents)
    return np.where(parents > 0, 1 - DECAY * (at_once + (1 - at_once) * later), 1.0)


def _meet_again(inward: Matrix, starts: Integers) -> np.typing.NDArray[np.bool_]:
    """For each start, whether two walkers meet who set out from different parents of it."""
    random, parents = np.random.default_rng(0), degrees(inward)  # seeded, so that an answer can be repeated
    first = random.integers(parents[starts])
    second = (first + random.integers(1, parents[starts])) % parents[starts]
    walkers = inward.indices[inward.indptr[starts] + np.stack([first, second])]
    pairs, has_met = np.arange(len(starts)), np.zeros(len(starts), bool)
    while len(pairs):
        has_subrequests = (random.random(len(pairs)) < DECAY) & parents[walkers].all(axis=0)
        pairs, walkers = pairs[has_subrequests], walkers[:, has_subrequests]
        walkers = inward.indices[inward.indptr[walkers] + random.integers(parents[walkers])]
        meet = walkers[0] == walkers[1]
        has_met[pairs[meet]] = True
        pairs, walkers = pairs[~meet], walkers[:, ~meet]
    return has_met
