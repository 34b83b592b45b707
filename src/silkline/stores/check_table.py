"""The revisit schedule: one check for each page that is to be fetched again."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Any

from sqlalchemy import BigInteger, Connection, Row, bindparam, case, func, select, update

from silkline.model.checks import Check
from silkline.model.links import Traffic
from silkline.stores.statements import among, listed, pack, upsert
from silkline.stores.tables import NOT_A_HUB, checks, queues

_COLUMNS = [field.name for field in fields(Check)]
_OF_CRAWL = checks.c.crawl_id == bindparam("crawl")
_ALL = select(*(checks.c[name] for name in _COLUMNS))
_HAS_ID = among(checks.c.link_id, listed(BigInteger))
_BY_ID = _ALL.where(_HAS_ID)
_EARLIEST = _ALL.where(_OF_CRAWL, checks.c.due_at.is_not(None)).order_by(checks.c.due_at).limit(bindparam("count"))
_NEXT_ON_SITE = _EARLIEST.where(checks.c.site == bindparam("site"), checks.c.traffic == bindparam("traffic"))
_UPCOMING = _EARLIEST.where(NOT_A_HUB, checks.c.due_at > bindparam("now"))
_SET_DUE = update(checks).where(_HAS_ID).values(due_at=bindparam("when"))
_UPDATE = update(checks).where(checks.c.link_id == bindparam("link"))
_RESCHEDULE = _UPDATE.where(checks.c.due_at.is_not(None))
_SAVE = upsert(checks)


class CheckTable:
    """Reads and writes the `checks` table.

    Writers open the page's site first: see the lock order in `Transaction`.
    """

    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl

    def by_id(self, link_ids: Iterable[int]) -> dict[int, Check]:
        rows = self._connection.execute(_BY_ID, {"batch": pack(link_ids)}).all()
        return {row.link_id: _check_from(row) for row in rows}

    def next_on_site(self, site: str, traffic: Traffic, count: int) -> list[Check]:
        """Return a site's earliest scheduled checks of one traffic type, whether or not they are due."""
        params = {"crawl": self._crawl, "site": site, "traffic": traffic, "count": count}
        return list(map(_check_from, self._connection.execute(_NEXT_ON_SITE, params).all()))

    def upcoming(self, now: float, count: int) -> list[Check]:
        """Return the earliest checks that are not due yet, excluding those of hubs."""
        params = {"crawl": self._crawl, "now": now, "count": count}
        return list(map(_check_from, self._connection.execute(_UPCOMING, params).all()))

    def set_due(self, link_ids: Sequence[int], when: float | None) -> None:
        if link_ids:
            self._connection.execute(_SET_DUE, {"batch": pack(link_ids), "when": when})

    def set_digests(self, digests: dict[int, int]) -> None:
        """Set the digests of checks, given by link id."""
        if digests:
            self._connection.execute(_UPDATE, [{"link": id, "digest": digest} for id, digest in digests.items()])

    def save(self, page_checks: Iterable[Check]) -> None:
        if rows := [
            {"crawl_id": self._crawl, **{name: getattr(each, name) for name in _COLUMNS}} for each in page_checks
        ]:
            self._connection.execute(_SAVE(self._connection), rows)

    def reschedule(self, page_checks: Iterable[Check]) -> None:
        """Write the due times and histories of checks, unless they have been leased since they were read."""
        if rows := [{"link": each.link_id, "due_at": each.due_at, "history": each.history} for each in page_checks]:
            self._connection.execute(_RESCHEDULE, rows)

    def clamp_intervals(self, min_interval: float, max_interval: float) -> None:
        """Clamp every page's revisit interval to new bounds, and schedule the pages that have no next visit.

        No check may be leased during this call.
        """
        interval = func.coalesce(checks.c.due_at - checks.c.visited_at, 0.0)
        clamped = case((interval < min_interval, min_interval), (interval > max_interval, max_interval), else_=interval)
        params = {"crawl": self._crawl}
        self._connection.execute(update(checks).where(_OF_CRAWL).values(due_at=checks.c.visited_at + clamped), params)
        first = select(func.min(checks.c.due_at)).where(_OF_CRAWL, checks.c.site == queues.c.site).scalar_subquery()
        self._connection.execute(update(queues).where(queues.c.crawl_id == self._crawl).values(check_at=first), params)

    def clear_validators(self) -> None:
        """Clear every ETag and Last-Modified value, so that each page is downloaded in full at its next visit."""
        statement = update(checks).where(_OF_CRAWL).values(etag=None, last_modified=None)
        self._connection.execute(statement, {"crawl": self._crawl})

    def count_due(self, now: float) -> int:
        """Count the checks that are due, for reports."""
        statement = select(func.count()).where(_OF_CRAWL, checks.c.due_at <= now)
        return self._connection.execute(statement, {"crawl": self._crawl}).scalar_one()


def _check_from(row: Row[*tuple[Any, ...]]) -> Check:
    columns = row._asdict()
    columns["traffic"] = Traffic(row.traffic)
    return Check(**columns)
