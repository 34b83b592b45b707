"""Loads a crawl's pages, links, visits and ratings as the numbered matrices that the methods use."""

from array import array
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from silkline.analytics.link_analysis.hits import without_menus
from silkline.analytics.recommendations.content_based import term_weights
from silkline.analytics.recommendations.training_data import Clickstream, TrainingData, UtilityMatrix
from silkline.model.link_graph import Integers
from silkline.model.links import MAX_REDIRECTS
from silkline.model.urls import split
from silkline.stores.graph_reading import read_graph
from silkline.stores.store import Store

MAX_VIEWS = 2_000_000

_TEXTS_PER_BATCH = 200


class VisitorMatrix(NamedTuple):
    """A utility matrix, and the visitor that each of its rows belongs to."""

    utility: UtilityMatrix
    visitors: Integers  # the id of each row, ascending


class NumberedPages:
    """Numbers the stored pages from 0, and loads the data about them lazily.

    A duplicate shares its original's number.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        with store.read() as transaction:
            entries, self._aliases = list(transaction.catalogue.entries()), transaction.catalogue.redirects()
        stored = {entry.key for entry in entries}
        originals = {entry.key: split(entry.duplicate_of).key for entry in entries if entry.duplicate_of}
        self._aliases |= {key: original for key, original in originals.items() if original in stored}
        distinct = [entry for entry in entries if entry.key not in self._aliases]
        self.link_ids = np.array([entry.link_id for entry in distinct], np.int64)
        self.is_eligible = np.array([entry.is_recommendable for entry in distinct], bool)
        self._by_key = {entry.key: number for number, entry in enumerate(distinct)}
        self._by_id = {entry.link_id: n for entry in entries if (n := self.number(entry.key)) is not None}
        self._terms = cache(lambda: term_weights(self._texts(), len(distinct)))

    def number(self, key: int) -> int | None:
        """Return the page number for a URL key, following redirects and duplicates, or None if there is none."""
        for _ in range(MAX_REDIRECTS + 1):
            key = self._aliases.get(key, key)
        return self._by_key.get(key)

    def training_data(self, utility: UtilityMatrix) -> TrainingData:
        return TrainingData(utility, self._next_clicks, self._links, self._terms, self.is_eligible)

    @property
    def clickstream(self) -> Clickstream:
        return self._views_and_visitors[0]

    @cached_property
    def visits(self) -> VisitorMatrix:
        return VisitorMatrix(
            UtilityMatrix.from_visits(self.clickstream, len(self.link_ids)), self._views_and_visitors[1]
        )

    @cached_property
    def ratings(self) -> VisitorMatrix:
        ids, pages, values = array("q"), array("i"), array("d")
        with self._store.read() as transaction:
            for visitor, key, value in transaction.ratings.all():
                if (number := self.number(key)) is not None:
                    ids.append(visitor)
                    pages.append(number)
                    values.append(value)
        visitors, rows = np.unique(ids, return_inverse=True)
        return VisitorMatrix(
            UtilityMatrix.from_ratings(rows, np.array(pages), np.array(values), len(self.link_ids)), visitors
        )

    @cached_property
    def _views_and_visitors(self) -> tuple[Clickstream, Integers]:
        """Load the latest MAX_VIEWS page views, and the ids of their visitors."""
        ids, pages, sessions = array("q"), array("i"), array("i")
        with self._store.read() as transaction:
            for session in transaction.usage.sessions():
                numbers = self._numbers(session.pages)
                pages.extend(numbers)
                sessions.extend([len(ids)] * len(numbers))
                ids.append(session.visitor)
                if len(pages) > 2 * MAX_VIEWS:
                    del pages[:-MAX_VIEWS], sessions[:-MAX_VIEWS]
        kept, view_sessions = np.unique(sessions[-MAX_VIEWS:], return_inverse=True)
        visitors, session_visitors = np.unique(np.array(ids)[kept], return_inverse=True)
        return Clickstream(np.array(pages[-MAX_VIEWS:]), view_sessions, session_visitors), visitors

    @cached_property
    def _next_clicks(self) -> csr_array:
        return self.clickstream.next_clicks(len(self.link_ids))

    @cached_property
    def _links(self) -> csr_array:
        """Load the link matrix, without navigation links. A link to or from a duplicate counts for its original."""
        graph = read_graph(self._store)
        numbers = np.array([self._by_id.get(id, -1) for id in graph.page_ids.tolist()], np.int32)
        sources, targets = (numbers[ends] for ends in without_menus(graph.links, graph.sites).nonzero())
        kept = (sources >= 0) & (targets >= 0) & (sources != targets)
        cells, shape = (sources[kept], targets[kept]), (len(self.link_ids),) * 2
        return csr_array((np.ones(kept.sum(), bool), cells), shape=shape).astype(np.float64)

    def _numbers(self, link_ids: Iterable[int]) -> list[int]:
        return [self._by_id[id] for id in link_ids if id in self._by_id]

    def _texts(self) -> Iterator[str]:
        return chain.from_iterable(map(self._texts_from, range(0, len(self.link_ids), _TEXTS_PER_BATCH)))

    def _texts_from(self, start: int) -> list[str]:
        ids = self.link_ids[start : start + _TEXTS_PER_BATCH].tolist()
        with self._store.read() as transaction:
            names, texts = transaction.ranks.names(ids), transaction.pages.texts(ids)
        return [f"{names[id][1]}\n{texts.get(id, '')}" if id in names else "" for id in ids]
