"""The outbox: pages that are committed to the link store and not yet acknowledged by the search server."""

from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import BigInteger, Connection, bindparam, delete, exists, func, insert, literal, null, select, update

from silkline.stores.statements import among, listed, pack, upsert
from silkline.stores.stored_pages import compress
from silkline.stores.tables import links, outbox, pages, workers

_ADD = upsert(outbox)
_OF_CRAWL = outbox.c.crawl_id == bindparam("crawl")
_UNSENT = (_OF_CRAWL, outbox.c.refused.is_(None))
_REFUSED = (_OF_CRAWL, outbox.c.refused.is_not(None))
_HAS_ID = among(outbox.c.link_id, listed(BigInteger))
_CLAIMABLE = (
    select(outbox.c.link_id)
    .where(*_UNSENT, ~exists().where(workers.c.id == outbox.c.claimed_by))  # a claim ends with its worker
    .order_by(outbox.c.cursor)
    .limit(bindparam("count"))
    .with_for_update(of=outbox, skip_locked=True)
)
_CLAIM = update(outbox).where(_HAS_ID).values(claimed_by=bindparam("worker"))
_REFUSE = update(outbox).where(_HAS_ID).values(refused=bindparam("reason"))
# An answer applies only to the version that was sent: the page may have been stored again meanwhile.
_AS_SENT = (outbox.c.link_id == bindparam("link"), outbox.c.cursor == bindparam("sent"))
_CLEAR_CONTENT = (
    update(pages)
    .where(pages.c.link_id == bindparam("link"), pages.c.cursor == bindparam("sent"))
    .values(text=null(), body=null(), headings=null(), headers=null(), packed_text=bindparam("packed"))
)


class Outbox:
    """Reads and writes the `outbox` table.

    A page's content stays in its row of `pages`, and is cleared from there once the server has acknowledged it.
    """

    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl

    def add(self, cursors: Mapping[int, int]) -> None:
        """Queue pages for sending. `cursors` maps each link id to the page's cursor."""
        unclaimed = {"crawl_id": self._crawl, "claimed_by": None, "refused": None}
        rows = [{"link_id": link, "cursor": cursor, **unclaimed} for link, cursor in cursors.items()]
        self._connection.execute(_ADD(self._connection), rows)

    def add_all_pages(self) -> None:
        stored = select(pages.c.link_id, literal(self._crawl), pages.c.cursor).where(pages.c.crawl_id == self._crawl)
        stored = stored.where(~exists().where(outbox.c.link_id == pages.c.link_id))
        self._connection.execute(insert(outbox).from_select(["link_id", "crawl_id", "cursor"], stored))

    def claim(self, worker: int, count: int) -> list[int]:
        """Claim up to `count` of the oldest unsent pages for a worker, and return their link ids."""
        ids = list(self._connection.execute(_CLAIMABLE, {"crawl": self._crawl, "count": count}).scalars())
        if ids:
            self._connection.execute(_CLAIM, {"worker": worker, "batch": pack(ids)})
        return ids

    def release(self, worker: int) -> None:
        """Release a worker's claims on unsent pages."""
        claimed = update(outbox).where(*_UNSENT, outbox.c.claimed_by == worker).values(claimed_by=None)
        self._connection.execute(claimed, {"crawl": self._crawl})

    def acknowledge(self, accepted: Iterable[tuple[int, int, str]], refused: Iterable[tuple[int, int, str]]) -> None:
        """Record the server's answers, and clear the content of the pages that it accepted.

        `accepted` holds (link id, cursor sent, page text), and `refused` holds (link id, cursor sent, reason).
        """
        if sent := [
            {"link": link, "sent": cursor, "packed": compress(text.encode())} for link, cursor, text in accepted
        ]:
            self._connection.execute(_CLEAR_CONTENT, sent)
            self._connection.execute(delete(outbox).where(*_AS_SENT), sent)
        if refusals := [
            {"link": link, "sent": cursor, "refused": reason, "claimed_by": None} for link, cursor, reason in refused
        ]:
            self._connection.execute(update(outbox).where(*_AS_SENT), refusals)

    def refuse(self, link_ids: Iterable[int], reason: str) -> None:
        """Mark pages as refused, so that they are not sent until `retry_refused` is called."""
        self._connection.execute(_REFUSE, {"reason": reason, "batch": pack(link_ids)})

    def count_unsent(self, limit: int | None = None) -> int:
        """Count the unsent pages, up to `limit`."""
        counted = select(func.count()).select_from(select(outbox.c.link_id).where(*_UNSENT).limit(limit).subquery())
        return self._connection.execute(counted, {"crawl": self._crawl}).scalar_one()

    def count_refused(self) -> int:
        counted = select(func.count()).where(*_REFUSED)
        return self._connection.execute(counted, {"crawl": self._crawl}).scalar_one()

    def refusals(self) -> Sequence[tuple[str, int, str]]:
        """Return (reason, number of pages, example URL) for each reason of refusal, commonest first."""
        statement = (
            select(outbox.c.refused, func.count(), func.min(links.c.url))
            .join_from(outbox, links, links.c.id == outbox.c.link_id)
            .where(*_REFUSED)
            .group_by(outbox.c.refused)
        )
        return self._connection.execute(statement.order_by(func.count().desc()), {"crawl": self._crawl}).all()

    def refused_by_site(self) -> dict[str, int]:
        statement = select(links.c.site, func.count()).join_from(outbox, links, links.c.id == outbox.c.link_id)
        statement = statement.where(*_REFUSED).group_by(links.c.site)
        return dict(self._connection.execute(statement, {"crawl": self._crawl}).all())

    def retry_refused(self) -> None:
        """Queue the refused pages for sending again."""
        self._connection.execute(update(outbox).where(*_REFUSED).values(refused=None), {"crawl": self._crawl})
