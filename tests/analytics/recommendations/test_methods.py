"""The recommendation methods and their evaluation."""

from functools import cache

import numpy as np
import pytest
from scipy.sparse import csr_array

from silkline.analytics.access_logs.paths import NextClicks
from silkline.analytics.recommendations.blend import METHODS
from silkline.analytics.recommendations.content_based import term_weights
from silkline.analytics.recommendations.evaluation import hit_rate, hold_out_ratings, hold_out_sessions
from silkline.analytics.recommendations.neighbours import Correlations
from silkline.analytics.recommendations.training_data import (
    Clickstream,
    Preferences,
    TrainingData,
    UtilityMatrix,
    best_pages,
)
from tests.support.local_web import words

PAGES, GROUP = 60, 15  # four groups, each with its own words, links and readers
PERSONAL = [name for name in METHODS if name != "popular"]


def clickstream_of(paths):
    sessions = np.repeat(np.arange(len(paths)), [len(path) for path in paths])
    return Clickstream(np.concatenate(paths), sessions, np.arange(len(paths)))


def training_data_of(utility, clicks=None, links=None, texts=None):
    pages = utility.matrix.shape[1]
    clicks, links = (csr_array((pages, pages)) if each is None else each for each in (clicks, links))
    return TrainingData(
        utility, clicks, links, cache(lambda: term_weights(texts or [""] * pages, pages)), np.ones(pages, bool)
    )


def rated(table):
    """From a dense table, with NaN for no rating."""
    visitors, pages = np.nonzero(~np.isnan(table))
    return UtilityMatrix.from_ratings(visitors, pages, table[visitors, pages], table.shape[1])


@pytest.fixture(scope="module")
def grouped():
    random, groups = np.random.default_rng(1), np.arange(PAGES) // GROUP
    clickstream = clickstream_of([n % 4 * GROUP + random.permutation(GROUP)[:5] for n in range(200)])
    links = csr_array((groups[:, None] == groups) & (random.random((PAGES, PAGES)) < 0.5), dtype=float)
    texts = [f"{words(f'group {group}', 20)} {words(n, 20)}" for n, group in enumerate(groups.tolist())]
    return training_data_of(
        UtilityMatrix.from_visits(clickstream, PAGES), clickstream.next_clicks(PAGES), links, texts
    ), clickstream


@pytest.fixture(scope="module")
def opinions(grouped):
    """Each visitor likes one group. Half of the ratings are known."""
    random = np.random.default_rng(2)
    truth = np.where(np.arange(120)[:, None] % 4 == np.arange(PAGES) // GROUP, 4, 1) + random.integers(
        2, size=(120, PAGES)
    )
    known = random.random(truth.shape) < 0.5
    utility = rated(np.where(known, truth, np.nan))
    return TrainingData(**vars(grouped[0]) | {"utility": utility}), truth, known


@pytest.mark.parametrize("name", PERSONAL)
def test_a_method_stays_in_the_group_of_the_visited_pages(grouped, name):
    method = METHODS[name](grouped[0])
    for preferences in (Preferences.liking([20]), Preferences.liking([46, 50, 59])):
        best = best_pages(method.scores(preferences), preferences.pages, 4)
        assert list(best // GROUP) == [preferences.pages[0] // GROUP] * 4


@pytest.mark.parametrize("name", PERSONAL)
def test_a_method_follows_high_ratings_and_not_low_ones(opinions, name):
    data = opinions[0]
    method = METHODS[name](data)
    for visitor in range(4):
        best = best_pages(method.scores(data.utility.preferences_of(visitor)), data.utility.seen_by(visitor), 3)
        assert list(best // GROUP) == [visitor] * 3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", METHODS)
def test_a_method_gives_finite_scores_on_very_little_data(name):
    nan = np.nan
    for table in (
        [[1.0]],
        [[5, nan], [nan, 1]],
        [[3, 3, nan]],
        [[1, 5, nan], [3, nan, nan]],
        np.where(np.eye(9), 1, nan),
    ):
        utility = rated(np.array(table))
        method, last = METHODS[name](training_data_of(utility)), utility.matrix.shape[1] - 1
        for preferences in (
            Preferences.liking([last]),
            utility.preferences_of(0),
            utility.preferences_of(len(table) - 1),
        ):
            assert np.isfinite(method.scores(preferences)).all()


def test_correlations_are_pearsons():
    table = np.array([[1, 2, 0], [2, 5, 4], [4, 3, 1], [0, 1, 2], [5, 0, 3], [0, 0, 0.0]])
    rows = np.flatnonzero(table[:, 0])
    for shared_only in (True, False):
        found = Correlations(csr_array(table), shared_only=shared_only).of(rows, table[rows, 0])
        for column in (1, 2):
            shared = (table[:, 0] > 0) & (table[:, column] > 0)
            pearson = np.corrcoef(table[shared if shared_only else ...][:, [0, column]].T)[0, 1]
            assert found[column] == pytest.approx(pearson * 3 / (3 + 5))


def test_factorisation_completes_the_matrix(opinions):
    data, truth, known = opinions
    method, utility = METHODS["factors"](data), data.utility
    guesses = np.vectorize(utility.as_rating)([method.scores(utility.preferences_of(n)) for n in range(len(truth))])
    assert (guesses - truth)[~known].std() < truth.std() / 2


def test_counted_clicks_are_those_of_the_markov_model_and_outweigh_links():
    paths = [[0, 1, 0, 1], [0, 2], *[[0, 3]] * 100, [2]]
    clickstream = clickstream_of(paths)
    clicks = clickstream.next_clicks(5)
    assert dict(clicks.todok()) == {(a, b): n for a, row in NextClicks(paths).counts.items() for b, n in row.items()}
    links = csr_array(([1.0], ([0], [4])), shape=(5, 5))
    scores = METHODS["blend"](training_data_of(UtilityMatrix.from_visits(clickstream, 5), clicks, links)).scores(
        Preferences.liking([0])
    )
    assert list(np.argsort(-scores)[:2]) == [3, 4]
    assert scores.sum() == pytest.approx(1)


def test_held_out_sessions_are_not_trained_on(grouped):
    data, _ = grouped
    test = hold_out_sessions(data, clickstream_of([[0, 1]] * 8 + [[30, 31, 32]] * 2))
    assert (len(test.related), [(list(preferences.pages), page) for preferences, page in test.recommend]) == (
        4,
        [([30, 31], 32)] * 2,
    )
    assert hit_rate(METHODS["clicks"](test.data), test.related, data.is_eligible, 10) == 0


def test_held_out_ratings_are_not_trained_on(grouped, opinions):
    data, _ = grouped
    test = hold_out_ratings(opinions[0])
    assert test.data.utility.matrix.nnz == opinions[0].utility.matrix.nnz - len(test.recommend)
    assert all(page not in preferences.pages for preferences, page in test.recommend)
    popular, factors = (
        hit_rate(METHODS[n](test.data), test.recommend, data.is_eligible, 10) for n in ("popular", "factors")
    )
    assert factors > popular + 0.3


def test_texts_without_spaces_have_terms_in_common():
    terms = term_weights(["固态电池的研究", "新型固态电池", "今天天气很好"], 3)
    assert list((terms @ terms.T).toarray()[0] > 0) == [True, True, False]
