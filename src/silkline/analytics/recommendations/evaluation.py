"""Hold-out evaluation: how often each method suggests a page that was hidden from it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from silkline.analytics.recommendations.training_data import (
    MAX_PREFERENCE_PAGES,
    Clickstream,
    Method,
    Preferences,
    TrainingData,
    UtilityMatrix,
    best_pages,
)
from silkline.model.link_graph import Integers, degrees

MAX_TRIALS = 1000

_HELD_OUT_SHARE = 0.2


class Trial(NamedTuple):
    """One test case: the preferences that a method is given, and the held-out page that it should suggest."""

    preferences: Preferences
    target: int


class Experiment(NamedTuple):
    """Training data, and the trials for the two tasks."""

    data: TrainingData  # without the held-out part
    related: list[Trial]  # from one page
    recommend: list[Trial]  # from several, where there are several


def hold_out_sessions(data: TrainingData, clickstream: Clickstream, max_trials: int = MAX_TRIALS) -> Experiment:
    """Hold out the latest fifth of the sessions.

    The `related` trials predict each click. The `recommend` trials predict a session's last new page from the others.
    """
    sessions = np.unique(clickstream.sessions)
    train, test = map(clickstream.only, np.split(sessions, [len(sessions) - int(_HELD_OUT_SHARE * len(sessions))]))
    clicks = np.flatnonzero((np.diff(test.sessions) == 0) & (np.diff(test.pages) != 0))
    related = [Trial(Preferences.liking([test.pages[n]]), test.pages[n + 1]) for n in _sample(clicks, max_trials)]
    paths = [
        list(dict.fromkeys(path.tolist())) for path in np.split(test.pages, np.diff(test.sessions).nonzero()[0] + 1)
    ]
    long_enough = _sample(np.flatnonzero([len(path) > 1 for path in paths]), max_trials)
    recommend = [Trial(Preferences.liking(paths[n][-MAX_PREFERENCE_PAGES - 1 : -1]), paths[n][-1]) for n in long_enough]
    utility, next_clicks = UtilityMatrix.from_visits(train, data.pages), train.next_clicks(data.pages)
    return Experiment(replace(data, utility=utility, next_clicks=next_clicks), related, recommend)


def hold_out_ratings(data: TrainingData, max_trials: int = MAX_TRIALS) -> Experiment:
    """Hold out one liked page of each visitor who likes several. Clicks are dropped, as they could leak it."""
    matrix, random = data.utility.matrix, np.random.default_rng(0)
    visitors = _sample(np.flatnonzero(degrees(data.utility.likes) > 1), max_trials)
    starts, ends = matrix.indptr[visitors], matrix.indptr[visitors + 1]
    hidden = [a + random.choice(np.flatnonzero(matrix.data[a:b] > 0)) for a, b in zip(starts, ends, strict=True)]
    entries, kept = matrix.tocoo(), np.delete(np.arange(matrix.nnz), hidden)
    remaining = csr_array((entries.data[kept], (entries.row[kept], entries.col[kept])), shape=matrix.shape)
    utility = replace(data.utility, matrix=remaining)
    recommend = [
        Trial(utility.preferences_of(each), matrix.indices[n]) for each, n in zip(visitors, hidden, strict=True)
    ]
    related = [
        Trial(Preferences.liking([random.choice(preferences.liked().pages)]), page)
        for preferences, page in _with_liked_pages(recommend)
    ]
    return Experiment(replace(data, utility=utility, next_clicks=csr_array(data.links.shape)), related, recommend)


def hit_rate(method: Method, trials: Sequence[Trial], is_eligible: NDArray[np.bool_], count: int) -> float | None:
    """Return the share of trials with the held-out page among the top `count`, or None if there are no trials."""
    hits = sum(
        target in best_pages(method.scores(preferences) * is_eligible, preferences.pages, count)
        for preferences, target in trials
    )
    return hits / len(trials) if trials else None


def _with_liked_pages(trials: Sequence[Trial]) -> Iterator[Trial]:
    return (trial for trial in trials if trial.preferences.values.max() > 0)


def _sample(numbers: Integers, max_trials: int) -> Integers:
    return np.random.default_rng(0).permutation(numbers)[:max_trials]
