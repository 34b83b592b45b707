"""The link graph, with anchor text."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import BigInteger, Connection, Double, Integer, Text, delete, insert, select

from silkline.model.links import SITE_RELATIONS, Edge, Relation
from silkline.model.urls import split
from silkline.stores.statements import among, batch, pack
from silkline.stores.tables import edges, links

_sources = batch(id=BigInteger)
_rows = batch(source_id=BigInteger, position=Integer, target_id=BigInteger, relation=Text, anchor=Text, modified=Double)
_OF_SOURCES = among(edges.c.source_id, select(_sources.c.id))
_DELETE = delete(edges).where(_OF_SOURCES)
_ADD = insert(edges).from_select(_rows.c.keys(), select(_rows))
_OUTGOING = (
    select(edges.c.source_id, links.c.url, edges.c.anchor, edges.c.relation, edges.c.modified)
    .join_from(edges, links, links.c.id == edges.c.target_id)
    .where(_OF_SOURCES)
    .order_by(edges.c.source_id, edges.c.position)
)


class EdgeTable:
    """Reads and writes the `edges` table. Sources are given by link id."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def replace(self, by_source: Mapping[int, Sequence[Edge]], ids: Mapping[int, int]) -> None:
        """Replace the outgoing edges of each source. `ids` maps each target's URL key to its link id."""
        if not by_source:
            return
        self._connection.execute(_DELETE, {"batch": pack([source] for source in by_source)})
        rows = [
            (source, position, ids[url.key], relation, text, modified)
            for source, outgoing in by_source.items()
            for position, (url, text, relation, modified) in enumerate(outgoing)
        ]
        if rows:
            self._connection.execute(_ADD, {"batch": pack(rows)})

    def outgoing(self, sources: Iterable[int]) -> dict[int, list[Edge]]:
        """Return the outgoing edges of each source, in their stored order."""
        found = defaultdict(list)
        for source, href, anchor, relation, modified in self._rows(sources):
            found[source].append(Edge(split(href), anchor, Relation(relation), modified))
        return found

    def anchors(self, sources: Iterable[int]) -> dict[int, dict[str, str]]:
        """Return {target URL: anchor text} for each source, omitting media, sitemaps and feeds."""
        found: dict[int, dict[str, str]] = defaultdict(dict)
        for source, href, anchor, relation, _ in self._rows(sources):
            if relation not in SITE_RELATIONS and relation != Relation.MEDIA:
                found[source][href] = anchor
        return found

    def between(self, source: int, target: int) -> dict[str, str]:
        """Return the anchor text of each edge from `source` to `target`, by relation."""
        statement = select(edges.c.relation, edges.c.anchor).where(
            edges.c.source_id == source, edges.c.target_id == target
        )
        return dict(self._connection.execute(statement).all())

    def _rows(self, sources: Iterable[int]) -> Sequence[tuple[int, str, str, str, float | None]]:
        return self._connection.execute(_OUTGOING, {"batch": pack([source] for source in sources)}).all()
