"""The log of new, changed and removed pages."""

from collections.abc import Iterable, Iterator

from sqlalchemy import Connection, bindparam, func, insert, select

from silkline.model.checks import Change, ChangeKind
from silkline.model.links import Link
from silkline.stores.tables import changes, links

_ADD = insert(changes)
_SINCE = (changes.c.crawl_id == bindparam("crawl"), changes.c.at >= bindparam("since"))


class ChangeLog:
    """Reads and appends to the `changes` table."""

    def __init__(self, connection: Connection, crawl: int, now: float) -> None:
        self._connection = connection
        self._crawl = crawl
        self._now = now

    def add(self, entries: Iterable[tuple[int, ChangeKind, str | None]]) -> None:
        """Log changes, each given as (link id, kind of change, diff)."""
        common: dict[str, object] = {"crawl_id": self._crawl, "at": self._now}
        if rows := [common | {"link_id": link_id, "change": change, "diff": diff} for link_id, change, diff in entries]:
            self._connection.execute(_ADD, rows)

    def since(self, start: float) -> Iterator[Change]:
        """Iterate over the changes from the time `start` on, oldest first."""
        statement = (
            select(links.c.url, changes.c.change, changes.c.at, changes.c.diff)
            .join_from(changes, links, links.c.id == changes.c.link_id)
            .where(*_SINCE)
            .order_by(changes.c.at)
            .execution_options(yield_per=1000)
        )
        for url, change, at, diff in self._connection.execute(statement, {"crawl": self._crawl, "since": start}):
            yield Change(url, ChangeKind(change), at, diff)

    def of_link(self, link: Link, count: int) -> list[Change]:
        """Return the latest `count` changes of one page, newest first."""
        statement = select(changes.c.change, changes.c.at, changes.c.diff).where(changes.c.link_id == link.id)
        rows = self._connection.execute(statement.order_by(changes.c.at.desc()).limit(count))
        return [Change(link.url.href, ChangeKind(change), at, diff) for change, at, diff in rows]

    def counts(self, start: float) -> dict[ChangeKind, int]:
        """Count the changes of each kind from the time `start` on."""
        statement = select(changes.c.change, func.count()).where(*_SINCE).group_by(changes.c.change)
        counts = dict(self._connection.execute(statement, {"crawl": self._crawl, "since": start}).all())
        return {change: counts.get(change, 0) for change in ChangeKind}
