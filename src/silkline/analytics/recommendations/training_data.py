"""What the methods learn from, and the interface that they share. Pages and visitors are numbered from 0."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from silkline.model.link_graph import Integers, Scores, best_first, degrees

MOST_TASTE = 100  # pages


class Taste(NamedTuple):
    """How much someone likes each of a few pages, from -1 to 1."""

    pages: Integers
    values: Scores

    @classmethod
    def liking(cls, pages: Iterable[int]) -> "Taste":
        distinct = np.unique(np.fromiter(pages, np.int64))
        return cls(distinct, np.ones(len(distinct)))

    def liked(self) -> "Taste":
        """Only the pages above 0, with values that add up to 1."""
        values = self.values[self.values > 0]
        return Taste(self.pages[self.values > 0], values / (values.sum() or 1))


class Method(Protocol):
    """It is made from `Evidence`, and does its fitting then."""

    def scores(self, taste: Taste) -> Scores:
        """One for each page. Only a page above 0 is worth suggesting."""


class Trails(NamedTuple):
    """Sessions, oldest first and end to end: each view's page and session, and each session's visitor."""

    pages: Integers
    sessions: Integers
    visitors: Integers

    def only(self, wanted: Integers) -> "Trails":
        kept = np.isin(self.sessions, wanted)
        return Trails(self.pages[kept], self.sessions[kept], self.visitors)

    def next_clicks(self, pages: int) -> csr_array:
        """In how many sessions each page was followed by each other: the counts of `markov`, as a matrix."""
        is_click = (np.diff(self.sessions) == 0) & (np.diff(self.pages) != 0)
        steps = np.unique(np.stack([self.sessions[1:], self.pages[:-1], self.pages[1:]])[:, is_click], axis=1)
        return csr_array((np.ones(steps.shape[1]), (steps[1], steps[2])), shape=(pages, pages))


@dataclass(frozen=True)
class Utility:
    """The visitor x page matrix. A visit is a 1, and a rating is scaled to run from -1 to 1.

    A page without a visit counts as a 0. A page without a rating is unknown, so a stored 0 differs from no entry.
    """

    matrix: csr_array
    scale: tuple[float, float] | None = None  # the ends of the ratings' scale; None for visits

    @classmethod
    def of_visits(cls, trails: Trails, pages: int) -> "Utility":
        shape = int(trails.visitors.max(initial=-1)) + 1, pages
        cells = trails.visitors[trails.sessions], trails.pages
        return cls(csr_array((np.ones(len(trails.pages), bool), cells), shape=shape).astype(np.float64))

    @classmethod
    def of_ratings(cls, visitors: Integers, rated: Integers, values: Scores, pages: int) -> "Utility":
        """Ratings that are all alike are a list of likes, and are treated as visits are."""
        shape = int(visitors.max(initial=-1)) + 1, pages
        matrix = csr_array((values, (visitors, rated)), shape=shape)
        matrix.data /= csr_array((np.ones(len(values)), (visitors, rated)), shape=shape).data  # the mean of repeats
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
        low, high = self.scale or (-1, 1)
        return min(max(low + (value + 1) / 2 * (high - low), low), high)

    def seen_by(self, visitor: int) -> Integers:
        return np.asarray(self.matrix[[visitor]].indices)

    def taste_of(self, visitor: int) -> Taste:
        """Of many pages, those with the strongest ratings, and then the rarest, which say most."""
        row = self.matrix[[visitor]]
        kept = np.lexsort((degrees(self.by_page)[row.indices], -np.abs(row.data)))[:MOST_TASTE]
        return Taste(row.indices[kept], row.data[kept])


@dataclass(frozen=True)
class Evidence:
    utility: Utility
    next_clicks: csr_array  # pages x pages
    links: csr_array  # pages x pages
    terms: Callable[[], csr_array]  # pages x terms; a function, because reading every page takes long
    is_fit: NDArray[np.bool_]  # whether each page may be suggested

    @property
    def pages(self) -> int:
        return int(self.links.shape[0])


def with_entries(matrix: csr_array, entries: Scores) -> csr_array:
    """Other values in the same places."""
    return csr_array((entries, matrix.indices, matrix.indptr), shape=matrix.shape)


def rows_summed(matrix: csr_array, taste: Taste) -> Scores:
    """The rows of its pages, each times its value."""
    return np.asarray(matrix[taste.pages].T @ taste.values, np.float64)


def best_pages(scores: Scores, seen: Integers, count: int) -> Integers:
    unseen = scores.copy()
    unseen[seen] = 0
    return best_first(unseen, count)
