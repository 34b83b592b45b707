"""How often each method suggests a page that was kept from it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from silkline.analytics.recommendations.training_data import (
    MOST_TASTE,
    Evidence,
    Method,
    Taste,
    Trails,
    Utility,
    best_pages,
)
from silkline.model.link_graph import Integers, degrees

MOST_TRIALS = 1000

_HELD_OUT = 0.2


class Trial(NamedTuple):
    taste: Taste
    wanted: int


class Experiment(NamedTuple):
    evidence: Evidence  # without what is held out
    related: list[Trial]  # from one page
    recommend: list[Trial]  # from several, where there are several


def holding_out_sessions(evidence: Evidence, trails: Trails, most: int = MOST_TRIALS) -> Experiment:
    """The latest fifth. `related` must guess each click, and `recommend` a session's last new page from the rest."""
    sessions = np.unique(trails.sessions)
    learnt, held = map(trails.only, np.split(sessions, [len(sessions) - int(_HELD_OUT * len(sessions))]))
    clicks = np.flatnonzero((np.diff(held.sessions) == 0) & (np.diff(held.pages) != 0))
    related = [Trial(Taste.liking([held.pages[n]]), held.pages[n + 1]) for n in _sample(clicks, most)]
    paths = [
        list(dict.fromkeys(path.tolist())) for path in np.split(held.pages, np.diff(held.sessions).nonzero()[0] + 1)
    ]
    long_enough = _sample(np.flatnonzero([len(path) > 1 for path in paths]), most)
    recommend = [Trial(Taste.liking(paths[n][-MOST_TASTE - 1 : -1]), paths[n][-1]) for n in long_enough]
    utility, next_clicks = Utility.of_visits(learnt, evidence.pages), learnt.next_clicks(evidence.pages)
    return Experiment(replace(evidence, utility=utility, next_clicks=next_clicks), related, recommend)


def holding_out_ratings(evidence: Evidence, most: int = MOST_TRIALS) -> Experiment:
    """One liked page of each visitor who likes several. Clicks are left out, as they could give it away."""
    matrix, random = evidence.utility.matrix, np.random.default_rng(0)
    visitors = _sample(np.flatnonzero(degrees(evidence.utility.likes) > 1), most)
    starts, ends = matrix.indptr[visitors], matrix.indptr[visitors + 1]
    hidden = [a + random.choice(np.flatnonzero(matrix.data[a:b] > 0)) for a, b in zip(starts, ends, strict=True)]
    entries, kept = matrix.tocoo(), np.delete(np.arange(matrix.nnz), hidden)
    rest = csr_array((entries.data[kept], (entries.row[kept], entries.col[kept])), shape=matrix.shape)
    utility = replace(evidence.utility, matrix=rest)
    recommend = [Trial(utility.taste_of(each), matrix.indices[n]) for each, n in zip(visitors, hidden, strict=True)]
    related = [Trial(Taste.liking([random.choice(taste.liked().pages)]), page) for taste, page in _liking(recommend)]
    return Experiment(
        replace(evidence, utility=utility, next_clicks=csr_array(evidence.links.shape)), related, recommend
    )


def hit_rate(method: Method, trials: Sequence[Trial], is_fit: NDArray[np.bool_], count: int) -> float | None:
    hits = sum(wanted in best_pages(method.scores(taste) * is_fit, taste.pages, count) for taste, wanted in trials)
    return hits / len(trials) if trials else None


def _liking(trials: Sequence[Trial]) -> Iterator[Trial]:
    return (trial for trial in trials if trial.taste.values.max() > 0)


def _sample(numbers: Integers, most: int) -> Integers:
    return np.random.default_rng(0).permutation(numbers)[:most]
