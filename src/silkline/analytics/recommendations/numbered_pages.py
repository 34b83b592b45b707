"""A crawl's pages, links, visits and ratings, read into the numbered form that the methods take."""

from array import array
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from silkline.analytics.link_analysis.hits import without_menus
from silkline.analytics.recommendations.content_based import term_weights
from silkline.analytics.recommendations.training_data import Evidence, Trails, Utility
from silkline.model.link_graph import Integers
from silkline.model.links import MAX_REDIRECTS
from silkline.model.urls import split
from silkline.stores.graph_reading import read_graph
from silkline.stores.store import Store

MOST_VIEWS = 2_000_000

_TEXTS_AT_ONCE = 200


class Audience(NamedTuple):
    utility: Utility
    visitors: Integers  # the id of each row, ascending


class NumberedPages:
    """Each stored page has a number, except that a duplicate shares its original's. Each part is read when needed."""

    def __init__(self, store: Store) -> None:
        self._store = store
        with store.read() as transaction:
            entries, self._leads_to = list(transaction.catalogue.entries()), transaction.catalogue.redirects()
        stored = {entry.key for entry in entries}
        originals = {entry.key: split(entry.duplicate_of).key for entry in entries if entry.duplicate_of}
        self._leads_to |= {key: original for key, original in originals.items() if original in stored}
        own = [entry for entry in entries if entry.key not in self._leads_to]
        self.link_ids = np.array([entry.link_id for entry in own], np.int64)
        self.is_fit = np.array([entry.is_fit for entry in own], bool)
        self._by_key = {entry.key: number for number, entry in enumerate(own)}
        self._by_id = {entry.link_id: n for entry in entries if (n := self.number(entry.key)) is not None}
        self._terms = cache(lambda: term_weights(self._texts(), len(own)))

    def number(self, key: int) -> int | None:
        """Of the page that a URL stands for."""
        for _ in range(MAX_REDIRECTS + 1):
            key = self._leads_to.get(key, key)
        return self._by_key.get(key)

    def evidence(self, utility: Utility) -> Evidence:
        return Evidence(utility, self._next_clicks, self._links, self._terms, self.is_fit)

    @property
    def trails(self) -> Trails:
        return self._logged[0]

    @cached_property
    def visits(self) -> Audience:
        return Audience(Utility.of_visits(self.trails, len(self.link_ids)), self._logged[1])

    @cached_property
    def ratings(self) -> Audience:
        ids, pages, values = array("q"), array("i"), array("d")
        with self._store.read() as transaction:
            for visitor, key, value in transaction.ratings.all():
                if (number := self.number(key)) is not None:
                    ids.append(visitor)
                    pages.append(number)
                    values.append(value)
        visitors, rows = np.unique(ids, return_inverse=True)
        return Audience(Utility.of_ratings(rows, np.array(pages), np.array(values), len(self.link_ids)), visitors)

    @cached_property
    def _logged(self) -> tuple[Trails, Integers]:
        """The latest views."""
        ids, pages, sessions = array("q"), array("i"), array("i")
        with self._store.read() as transaction:
            for session in transaction.usage.sessions():
                numbers = self._numbers(session.pages)
                pages.extend(numbers)
                sessions.extend([len(ids)] * len(numbers))
                ids.append(session.visitor)
                if len(pages) > 2 * MOST_VIEWS:
                    del pages[:-MOST_VIEWS], sessions[:-MOST_VIEWS]
        kept, of_views = np.unique(sessions[-MOST_VIEWS:], return_inverse=True)
        visitors, of_sessions = np.unique(np.array(ids)[kept], return_inverse=True)
        return Trails(np.array(pages[-MOST_VIEWS:]), of_views, of_sessions), visitors

    @cached_property
    def _next_clicks(self) -> csr_array:
        return self.trails.next_clicks(len(self.link_ids))

    @cached_property
    def _links(self) -> csr_array:
        """A link to or from a duplicate counts for its original."""
        graph = read_graph(self._store)
        numbers = np.array([self._by_id.get(id, -1) for id in graph.page_ids.tolist()], np.int32)
        sources, targets = (numbers[ends] for ends in without_menus(graph.links, graph.sites).nonzero())
        kept = (sources >= 0) & (targets >= 0) & (sources != targets)
        cells, shape = (sources[kept], targets[kept]), (len(self.link_ids),) * 2
        return csr_array((np.ones(kept.sum(), bool), cells), shape=shape).astype(np.float64)

    def _numbers(self, link_ids: Iterable[int]) -> list[int]:
        return [self._by_id[id] for id in link_ids if id in self._by_id]

    def _texts(self) -> Iterator[str]:
        return chain.from_iterable(map(self._texts_from, range(0, len(self.link_ids), _TEXTS_AT_ONCE)))

    def _texts_from(self, start: int) -> list[str]:
        ids = self.link_ids[start : start + _TEXTS_AT_ONCE].tolist()
        with self._store.read() as transaction:
            names, texts = transaction.ranks.names(ids), transaction.pages.texts(ids)
        return [f"{names[id][1]}\n{texts.get(id, '')}" if id in names else "" for id in ids]
