"""Reading a crawl's whole link graph into arrays. No edge ever becomes a Python object."""

from array import array
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
from sqlalchemy import BigInteger, Connection, Row, Select, Text, cast, func, select

from silkline.model.link_graph import Integers, LinkGraph, Scores, TargetResolver
from silkline.model.links import Relation, State
from silkline.stores.statements import among, listed, pack
from silkline.stores.store import Store
from silkline.stores.tables import edges, links, pages

_ROWS_AT_ONCE = 20_000
_SOURCES_AT_ONCE = 1000

# Nofollow disowns a link. Media, sitemaps and feeds are parts and lists of a site, and recommend nothing.
_LEAVING = (
    select(edges.c.source_id, func.count(), func.aggregate_strings(cast(edges.c.target_id, Text), " "))
    .where(among(edges.c.source_id, listed(BigInteger)), edges.c.relation == Relation.ANCHOR)
    .group_by(edges.c.source_id)
)
_moved_to = select(edges.c.target_id).where(edges.c.source_id == links.c.id, edges.c.relation == Relation.REDIRECT)
_MOVED = select(links.c.id, func.coalesce(_moved_to.limit(1).scalar_subquery(), 0))
_MOVED = _MOVED.where(links.c.state == State.REDIRECTED)
_WAITING = select(links.c.id).where(links.c.state.in_([State.QUEUED, State.FETCHING]))
_PAGES = select(links.c.id, links.c.site, pages.c.relevance, cast(pages.c.labels, Text) != "[]")
_PAGES = _PAGES.join_from(links, pages, pages.c.link_id == links.c.id).where(links.c.state == State.STORED)
_PAGES = _PAGES.where(pages.c.details["sha256"].as_string().is_(None))  # media files would be most of the nodes


def read_graph(store: Store) -> LinkGraph:
    """As of one moment. It holds no writer back."""
    of_crawl = links.c.crawl_id == store.crawl
    with store.database.read() as connection:
        page_ids, sites, relevance = _pages(connection, _PAGES.where(of_crawl))
        waiting_ids = np.sort(np.fromiter((id for (id,) in _rows(connection, _WAITING.where(of_crawl))), np.int64))
        moved = np.fromiter(chain.from_iterable(_rows(connection, _MOVED.where(of_crawl))), np.int64).reshape(-1, 2)
        targets = TargetResolver(page_ids, waiting_ids, moved[:, 0], moved[:, 1])
        to_pages, to_waiting = targets.matrices(_edges(connection, page_ids))
    return LinkGraph(page_ids, waiting_ids, to_pages, to_waiting, relevance, sites)


def _pages(connection: Connection, statement: Select[*tuple[Any, ...]]) -> tuple[Integers, Integers, Scores]:
    ids, sites, relevances = array("q"), array("i"), array("d")
    site_numbers: dict[str, int] = {}
    for id, site, relevance, is_junk in _rows(connection, statement):
        ids.append(id)
        sites.append(site_numbers.setdefault(site, len(site_numbers)))
        relevances.append(0.0 if is_junk or relevance is None else relevance)
    order = np.argsort(ids)
    return np.array(ids)[order], np.array(sites)[order], np.array(relevances)[order]


def _edges(connection: Connection, page_ids: Integers) -> Iterator[tuple[range, Integers, Integers]]:
    for start in range(0, len(page_ids), _SOURCES_AT_ONCE):
        some = page_ids[start : start + _SOURCES_AT_ONCE]
        rows = connection.execute(_LEAVING, {"batch": pack(some.tolist())}).all()
        sources = start + np.searchsorted(some, [source for source, _, _ in rows])
        target_ids = np.fromstring(" ".join(targets for _, _, targets in rows), np.int64, sep=" ")
        yield range(start, start + len(some)), np.repeat(sources, [count for _, count, _ in rows]), target_ids


def _rows(connection: Connection, statement: Select[*tuple[Any, ...]]) -> Iterator[Row[*tuple[Any, ...]]]:
    return iter(connection.execute(statement, execution_options={"yield_per": _ROWS_AT_ONCE}))
