"""SimRank: two pages are similar if the pages that link to them are similar.

Equivalently, it is the probability that two random walkers meet if they start at the two pages, follow links backwards,
and after each step both continue with probability DECAY. That form needs no table of all pairs, so it is used for large
graphs.
"""

import numpy as np
from scipy.sparse import diags_array

from silkline.model.link_graph import Integers, Matrix, Scores, degrees, reciprocals

DECAY = 0.8
MAX_EXACT_PAGES = 1000

_STEPS = 32  # longer walks add less than 0.001
_WALKER_PAIRS = 1_000_000


def simrank(links: Matrix, page: int) -> Scores:
    """Return every page's similarity to `page`, from 0 to 1."""
    inward = links.T.tocsr()
    return _by_iteration(inward, page) if links.shape[0] <= MAX_EXACT_PAGES else _by_walks(inward, page)


def _by_iteration(inward: Matrix, page: int) -> Scores:
    step, similarity = diags_array(reciprocals(degrees(inward))) @ inward, np.eye(inward.shape[0])
    for _ in range(_STEPS):
        similarity = DECAY * (step @ (step @ similarity).T)
        np.fill_diagonal(similarity, 1.0)
    return similarity[page, :]


def _by_walks(inward: Matrix, page: int) -> Scores:
    """Estimate SimRank by summing, over all steps and pages, the probability that the walkers last meet there."""
    count, share = inward.shape[0], reciprocals(degrees(inward))
    positions = np.zeros((_STEPS + 1, count), np.float32)  # of the walker from `page`, after each step
    positions[0, page] = 1
    influence = np.zeros(count)  # the weight of each page's `never_meet` probability in the result
    for step in range(1, _STEPS + 1):
        positions[step] = inward.T @ (positions[step - 1] * share)
        influence += DECAY**step * positions[step] ** 2
    never_meet, similarity = _never_meet_probabilities(inward, influence), np.zeros(count)
    for position in positions[::-1]:
        similarity = never_meet * position + DECAY * share * (inward @ similarity)
    similarity[page] = 1.0
    return similarity


def _never_meet_probabilities(inward: Matrix, influence: Scores) -> Scores:
    """Estimate, for each page, the probability that two walkers on that page never meet again.

    The first step is computed exactly. The rest is sampled, with more walkers for pages of greater `influence`.
    """
    parents = degrees(inward)
    influence = np.where(parents > 1, influence, 0.0)
    samples = np.floor(influence * _WALKER_PAIRS / (influence.sum() or 1)).astype(np.int64)
    starts = np.repeat(np.arange(len(influence)), samples)
    has_met = _meet_again(inward, starts)
    prior = has_met.sum() / max(len(starts), 1)  # a prior of one sample, for pages with few or none
    meet_later = (np.bincount(starts[has_met], minlength=len(influence)) + prior) / (samples + 1)
    meet_next = reciprocals(parents)
    return np.where(parents > 0, 1 - DECAY * (meet_next + (1 - meet_next) * meet_later), 1.0)


def _meet_again(inward: Matrix, starts: Integers) -> np.typing.NDArray[np.bool_]:
    """Simulate two walkers from different parents of each start page; return whether each pair meets."""
    random, parents = np.random.default_rng(0), degrees(inward)  # seeded, so that results are reproducible
    first = random.integers(parents[starts])
    second = (first + random.integers(1, parents[starts])) % parents[starts]
    walkers = inward.indices[inward.indptr[starts] + np.stack([first, second])]
    pairs, has_met = np.arange(len(starts)), np.zeros(len(starts), bool)
    while len(pairs):
        continues = (random.random(len(pairs)) < DECAY) & parents[walkers].all(axis=0)
        pairs, walkers = pairs[continues], walkers[:, continues]
        walkers = inward.indices[inward.indptr[walkers] + random.integers(parents[walkers])]
        meet = walkers[0] == walkers[1]
        has_met[pairs[meet]] = True
        pairs, walkers = pairs[~meet], walkers[:, ~meet]
    return has_met
