"""The recommendation methods' training data and common interface. Pages and visitors are numbered from 0."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from silkline.model.link_graph import Integers, Scores, best_first, degrees

MAX_PREFERENCE_PAGES = 100


class Preferences(NamedTuple):
    """How much someone likes each of a few pages, from -1 to 1."""

    pages: Integers
    values: Scores

    @classmethod
    def liking(cls, pages: Iterable[int]) -> "Preferences":
        """Return preferences that give each of `pages` the value 1."""
        distinct = np.unique(np.fromiter(pages, np.int64))
        return cls(distinct, np.ones(len(distinct)))

    def liked(self) -> "Preferences":
        """Return only the pages with a positive value, normalised to sum to 1."""
        values = self.values[self.values > 0]
        return Preferences(self.pages[self.values > 0], values / (values.sum() or 1))


class Method(Protocol):
    """A recommendation method. Its constructor takes `TrainingData` and fits the model."""

    def scores(self, preferences: Preferences) -> Scores:
        """Return a score for every page. Only pages that score above 0 may be suggested."""


class Clickstream(NamedTuple):
    """All sessions' page views, concatenated with the oldest session first."""

    pages: Integers  # of each view
    sessions: Integers  # of each view
    visitors: Integers  # of each session

    def only(self, wanted: Integers) -> "Clickstream":
        """Return the views of the `wanted` sessions."""
        kept = np.isin(self.sessions, wanted)
        return Clickstream(self.pages[kept], self.sessions[kept], self.visitors)

    def next_clicks(self, pages: int) -> csr_array:
        """Count the sessions in which each page was followed by each other: `NextClicks.counts` as a matrix."""
        is_click = (np.diff(self.sessions) == 0) & (np.diff(self.pages) != 0)
        steps = np.unique(np.stack([self.sessions[1:], self.pages[:-1], self.pages[1:]])[:, is_click], axis=1)
        return csr_array((np.ones(steps.shape[1]), (steps[1], steps[2])), shape=(pages, pages))


@dataclass(frozen=True)
class UtilityMatrix:
    """The utility matrix of visitors by pages. A visit is a 1, and ratings are scaled from -1 to 1.

    An unvisited page counts as 0. An unrated page is unknown, so a stored 0 differs from a missing entry.
    """

    matrix: csr_array
    scale: tuple[float, float] | None = None  # the ends of the ratings' scale; None for visits

    @classmethod
    def from_visits(cls, clickstream: Clickstream, pages: int) -> "UtilityMatrix":
        shape = int(clickstream.visitors.max(initial=-1)) + 1, pages
        cells = clickstream.visitors[clickstream.sessions], clickstream.pages
        return cls(csr_array((np.ones(len(clickstream.pages), bool), cells), shape=shape).astype(np.float64))

    @classmethod
    def from_ratings(cls, visitors: Integers, rated: Integers, values: Scores, pages: int) -> "UtilityMatrix":
        """Build the matrix from ratings. If all are equal they are a list of likes, and are treated as visits."""
        shape = int(visitors.max(initial=-1)) + 1, pages
        matrix = csr_array((values, (visitors, rated)), shape=shape)
        matrix.data /= csr_array(
            (np.ones(len(values)), (visitors, rated)), shape=shape
        ).data  # average repeated ratings
        if not matrix.nnz or not np.ptp(values):
            return cls(with_entries(matrix, np.ones(matrix.nnz)))
        low, high = min(float(values.min()), 1.0), float(values.max())  # among fours and fives, four is no dislike
        return cls(with_entries(matrix, 2 * (matrix.data - low) / (high - low) - 1), (low, high))

    @property
    def is_rated(self) -> bool:
        return self.scale is not None

    @cached_property
    def by_page(self) -> csr_array:
        return self.matrix.T.tocsr()

    @cached_property
    def likes(self) -> csr_array:
        return self.matrix.maximum(0)

    @cached_property
    def popularity(self) -> Scores:
        return np.asarray(self.likes.sum(axis=0))

    def as_rating(self, value: float) -> float:
        """Convert a value from -1 to 1 back to the ratings' own scale."""
        low, high = self.scale or (-1, 1)
        return min(max(low + (value + 1) / 2 * (high - low), low), high)

    def seen_by(self, visitor: int) -> Integers:
        return np.asarray(self.matrix[[visitor]].indices)

    def preferences_of(self, visitor: int) -> Preferences:
        """Return a visitor's preferences, cut to the most informative pages: strongest ratings, then rarest."""
        row = self.matrix[[visitor]]
        kept = np.lexsort((degrees(self.by_page)[row.indices], -np.abs(row.data)))[:MAX_PREFERENCE_PAGES]
        return Preferences(row.indices[kept], row.data[kept])


@dataclass(frozen=True)
class TrainingData:
    """Everything that a recommendation method is fitted to."""

    utility: UtilityMatrix
    next_clicks: csr_array  # pages x pages
    links: csr_array  # pages x pages
    terms: Callable[[], csr_array]  # pages x terms; lazy, because reading every page is slow
    is_eligible: NDArray[np.bool_]  # whether each page may be suggested

    @property
    def pages(self) -> int:
        return int(self.links.shape[0])


def with_entries(matrix: csr_array, entries: Scores) -> csr_array:
    """Return a matrix with the same sparsity structure, and `entries` as its values."""
    return csr_array((entries, matrix.indices, matrix.indptr), shape=matrix.shape)


def weighted_row_sum(matrix: csr_array, preferences: Preferences) -> Scores:
    """Sum the rows of the pages in `preferences`, weighted by their values."""
    return np.asarray(matrix[preferences.pages].T @ preferences.values, np.float64)


def best_pages(scores: Scores, seen: Integers, count: int) -> Integers:
    """Return the `count` best pages that score above 0 and are not in `seen`."""
    unseen = scores.copy()
    unseen[seen] = 0
    return best_first(unseen, count)
