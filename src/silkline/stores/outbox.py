"""Pages that are committed to the link store, and not yet taken by the search server."""

from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import BigInteger, Connection, bindparam, delete, exists, func, insert, literal, null, select, update

from silkline.stores.packing import packed
from silkline.stores.statements import among, listed, pack, upsert
from silkline.stores.tables import links, outbox, pages, workers

_ADD = upsert(outbox)
_OF_CRAWL = outbox.c.crawl_id == bindparam("crawl")
_UNSENT = (_OF_CRAWL, outbox.c.refused.is_(None))
_REFUSED = (_OF_CRAWL, outbox.c.refused.is_not(None))
_NAMED = among(outbox.c.link_id, listed(BigInteger))
_CLAIMABLE = (
    select(outbox.c.link_id)
    .where(*_UNSENT, ~exists().where(workers.c.id == outbox.c.claimed_by))  # a claim ends with its worker
    .order_by(outbox.c.cursor)
    .limit(bindparam("count"))
    .with_for_update(of=outbox, skip_locked=True)
)
_CLAIM = update(outbox).where(_NAMED).values(claimed_by=bindparam("worker"))
_REFUSE = update(outbox).where(_NAMED).values(refused=bindparam("reason"))
# A row is settled only for the version that was sent: the page may have been stored again meanwhile.
_AS_SENT = (outbox.c.link_id == bindparam("link"), outbox.c.cursor == bindparam("sent"))
_HAND_OVER = (
    update(pages)
    .where(pages.c.link_id == bindparam("link"), pages.c.cursor == bindparam("sent"))
    .values(text=null(), body=null(), headings=null(), headers=null(), packed_text=bindparam("packed"))
)


class Outbox:
    """The page itself stays in its row of `pages`, which is emptied when the server has acknowledged it."""

    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl

    def add(self, cursors: Mapping[int, int]) -> None:
        fresh = {"crawl_id": self._crawl, "claimed_by": None, "refused": None}
        rows = [{"link_id": link, "cursor": cursor, **fresh} for link, cursor in cursors.items()]
        self._connection.execute(_ADD(self._connection), rows)

    def add_every_page(self) -> None:
        stored = select(pages.c.link_id, literal(self._crawl), pages.c.cursor).where(pages.c.crawl_id == self._crawl)
        self._connection.execute(insert(outbox).from_select(["link_id", "crawl_id", "cursor"], stored))

    def claim(self, worker: int, count: int) -> list[int]:
        ids = list(self._connection.execute(_CLAIMABLE, {"crawl": self._crawl, "count": count}).scalars())
        if ids:
            self._connection.execute(_CLAIM, {"worker": worker, "batch": pack(ids)})
        return ids

    def release(self, worker: int) -> None:
        claimed = update(outbox).where(*_UNSENT, outbox.c.claimed_by == worker).values(claimed_by=None)
        self._connection.execute(claimed, {"crawl": self._crawl})

    def settle(self, taken: Iterable[tuple[int, int, str]], refused: Iterable[tuple[int, int, str]]) -> None:
        """Each is a link's id and the cursor that was sent, and then the page's text or the reason for the refusal."""
        if sent := [{"link": link, "sent": cursor, "packed": packed(text.encode())} for link, cursor, text in taken]:
            self._connection.execute(_HAND_OVER, sent)
            self._connection.execute(delete(outbox).where(*_AS_SENT), sent)
        if refusals := [
            {"link": link, "sent": cursor, "refused": why, "claimed_by": None} for link, cursor, why in refused
        ]:
            self._connection.execute(update(outbox).where(*_AS_SENT), refusals)

    def refuse(self, link_ids: Iterable[int], reason: str) -> None:
        self._connection.execute(_REFUSE, {"reason": reason, "batch": pack(link_ids)})

    def unsent(self, most: int | None = None) -> int:
        counted = select(func.count()).select_from(select(outbox.c.link_id).where(*_UNSENT).limit(most).subquery())
        return self._connection.execute(counted, {"crawl": self._crawl}).scalar_one()

    def refused(self) -> int:
        counted = select(func.count()).where(*_REFUSED)
        return self._connection.execute(counted, {"crawl": self._crawl}).scalar_one()

    def refusals(self) -> Sequence[tuple[str, int, str]]:
        """Each reason, how many pages have it, and one of them."""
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

    def forgive(self) -> None:
        """Make the refused pages unsent again."""
        self._connection.execute(update(outbox).where(*_REFUSED).values(refused=None), {"crawl": self._crawl})
