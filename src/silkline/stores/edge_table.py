"""The link graph, with anchor text."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import BigInteger, Connection, Double, Integer, Text, delete, insert, select

from silkline.model.links import OF_THE_SITE, Edge, Relation
from silkline.model.urls import split
from silkline.stores.statements import among, batch, pack
from silkline.stores.tables import edges, links

_sources = batch(id=BigInteger)
_rows = batch(source_id=BigInteger, position=Integer, target_id=BigInteger, relation=Text, anchor=Text, modified=Double)
_OF_SOURCES = among(edges.c.source_id, select(_sources.c.id))
_DELETE = delete(edges).where(_OF_SOURCES)
_ADD = insert(edges).from_select(_rows.c.keys(), select(_rows))
_LEAVING = (
    select(edges.c.source_id, links.c.url, edges.c.anchor, edges.c.relation, edges.c.modified)
    .join_from(edges, links, links.c.id == edges.c.target_id)
    .where(_OF_SOURCES)
    .order_by(edges.c.source_id, edges.c.position)
)


class EdgeTable:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def replace(self, by_source: Mapping[int, Sequence[Edge]], ids: Mapping[int, int]) -> None:
        """`ids` gives each target's link id, by its key."""
        if not by_source:
            return
        self._connection.execute(_DELETE, {"batch": pack([source] for source in by_source)})
        rows = [
            (source, position, ids[url.key], relation, text, modified)
            for source, leaving in by_source.items()
            for position, (url, text, relation, modified) in enumerate(leaving)
        ]
        if rows:
            self._connection.execute(_ADD, {"batch": pack(rows)})

    def leaving(self, sources: Iterable[int]) -> dict[int, list[Edge]]:
        found = defaultdict(list)
        for source, href, anchor, relation, modified in self._rows(sources):
            found[source].append(Edge(split(href), anchor, Relation(relation), modified))
        return found

    def anchors(self, sources: Iterable[int]) -> dict[int, dict[str, str]]:
        """For each source, its targets' URLs with their anchor texts."""
        found: dict[int, dict[str, str]] = defaultdict(dict)
        for source, href, anchor, relation, _ in self._rows(sources):
            if relation not in OF_THE_SITE and relation != Relation.MEDIA:
                found[source][href] = anchor
        return found

    def between(self, source: int, target: int) -> dict[str, str]:
        """The text of each edge from one link to another, by its relation."""
        statement = select(edges.c.relation, edges.c.anchor).where(
            edges.c.source_id == source, edges.c.target_id == target
        )
        return dict(self._connection.execute(statement).all())

    def _rows(self, sources: Iterable[int]) -> Sequence[tuple[int, str, str, str, float | None]]:
        return self._connection.execute(_LEAVING, {"batch": pack([source] for source in sources)}).all()
