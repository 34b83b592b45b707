"""Loads a crawl's link graph into NumPy arrays, without creating a Python object for each edge."""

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

_ROWS_PER_BATCH = 20_000
_SOURCES_PER_BATCH = 1000

# Only ordinary anchors endorse their target. Nofollow links, media, sitemaps and feeds do not.
_OUTGOING = (
    select(edges.c.source_id, func.count(), func.aggregate_strings(cast(edges.c.target_id, Text), " "))
    .where(among(edges.c.source_id, listed(BigInteger)), edges.c.relation == Relation.ANCHOR)
    .group_by(edges.c.source_id)
)
_redirect_target = select(edges.c.target_id).where(
    edges.c.source_id == links.c.id, edges.c.relation == Relation.REDIRECT
)
_REDIRECTS = select(links.c.id, func.coalesce(_redirect_target.limit(1).scalar_subquery(), 0))
_REDIRECTS = _REDIRECTS.where(links.c.state == State.REDIRECTED)
_WAITING = select(links.c.id).where(links.c.state.in_([State.QUEUED, State.FETCHING]))
_PAGES = select(links.c.id, links.c.site, pages.c.relevance, cast(pages.c.labels, Text) != "[]")
_PAGES = _PAGES.join_from(links, pages, pages.c.link_id == links.c.id).where(links.c.state == State.STORED)
_PAGES = _PAGES.where(pages.c.details["sha256"].as_string().is_(None))  # media files would be most of the nodes


def read_graph(store: Store) -> LinkGraph:
    """Read the link graph from one snapshot, without blocking writers."""
    of_crawl = links.c.crawl_id == store.crawl
    with store.database.read() as connection:
        page_ids, sites, relevance = _pages(connection, _PAGES.where(of_crawl))
        waiting_ids = np.sort(np.fromiter((id for (id,) in _rows(connection, _WAITING.where(of_crawl))), np.int64))
        redirects = np.fromiter(chain.from_iterable(_rows(connection, _REDIRECTS.where(of_crawl))), np.int64).reshape(
            -1, 2
        )
        targets = TargetResolver(page_ids, waiting_ids, redirects[:, 0], redirects[:, 1])
        to_pages, to_waiting = targets.matrices(_edges(connection, page_ids))
    return LinkGraph(page_ids, waiting_ids, to_pages, to_waiting, relevance, sites)


def _pages(connection: Connection, statement: Select[*tuple[Any, ...]]) -> tuple[Integers, Integers, Scores]:
    """Return the link ids, site numbers and relevances of the pages, sorted by link id."""
    ids, sites, relevances = array("q"), array("i"), array("d")
    site_numbers: dict[str, int] = {}
    for id, site, relevance, is_junk in _rows(connection, statement):
        ids.append(id)
        sites.append(site_numbers.setdefault(site, len(site_numbers)))
        relevances.append(0.0 if is_junk or relevance is None else relevance)
    order = np.argsort(ids)
    return np.array(ids)[order], np.array(sites)[order], np.array(relevances)[order]


def _edges(connection: Connection, page_ids: Integers) -> Iterator[tuple[range, Integers, Integers]]:
    """Yield batches of edges as (range of page numbers, source page numbers, target link ids)."""
    for start in range(0, len(page_ids), _SOURCES_PER_BATCH):
        chunk = page_ids[start : start + _SOURCES_PER_BATCH]
        rows = connection.execute(_OUTGOING, {"batch": pack(chunk.tolist())}).all()
        sources = start + np.searchsorted(chunk, [source for source, _, _ in rows])
        target_ids = np.fromstring(" ".join(targets for _, _, targets in rows), np.int64, sep=" ")
        yield range(start, start + len(chunk)), np.repeat(sources, [count for _, count, _ in rows]), target_ids


def _rows(connection: Connection, statement: Select[*tuple[Any, ...]]) -> Iterator[Row[*tuple[Any, ...]]]:
    return iter(connection.execute(statement, execution_options={"yield_per": _ROWS_PER_BATCH}))
