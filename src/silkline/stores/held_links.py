"""The links that a trap holds back: rejected for now, and marked with the id of the trap's pattern."""

from sqlalchemy import Connection, bindparam, select, update

from silkline.model.links import Link, State
from silkline.model.url_patterns import PatternKey
from silkline.stores.link_table import LINK_COLUMNS, link_from
from silkline.stores.site_table import SiteTable
from silkline.stores.tables import HELD, links
from silkline.stores.transitions import state_columns

_HELD_BY = (links.c.crawl_id == bindparam("crawl"), links.c.trap == bindparam("held_by"), HELD)
_RELEASE = (
    update(links)
    .where(*_HELD_BY)
    .values(**state_columns(State.QUEUED, "its URL pattern has proved to be no trap"), trap=None, due_at=None)
)
_FIRST = select(links.c.id).where(*_HELD_BY).order_by(links.c.id).limit(bindparam("count"))
_NEWEST = select(*LINK_COLUMNS).where(*_HELD_BY).order_by(links.c.id.desc()).limit(bindparam("count"))
_SET_DUE = update(links).where(links.c.id == bindparam("link"))


class HeldLinks:
    def __init__(self, connection: Connection, crawl: int, now: float, sites: SiteTable) -> None:
        self._connection = connection
        self._crawl = crawl
        self._now = now
        self._sites = sites

    def release(self, trap: PatternKey) -> None:
        if count := self._connection.execute(_RELEASE, {"crawl": self._crawl, "held_by": trap.id}).rowcount:
            site = self._sites[trap.site]
            site.move(State.REJECTED, State.QUEUED, count)
            site.wake(self._now)

    def newest(self, trap: PatternKey, count: int) -> list[Link]:
        rows = self._connection.execute(_NEWEST, {"crawl": self._crawl, "held_by": trap.id, "count": count})
        return list(map(link_from, rows.all()))

    def try_some(self, trap: PatternKey, count: int, when: float) -> bool:
        """Gives whether the trap holds any."""
        first = self._connection.execute(_FIRST, {"crawl": self._crawl, "held_by": trap.id, "count": count})
        if rows := [{"link": id, "due_at": when} for id in first.scalars()]:
            self._connection.execute(_SET_DUE, rows)
        return bool(rows)
