"""The scores of link analysis, and how far the crawl has taken them up."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import BigInteger, Connection, Double, Integer, bindparam, delete, insert, select, update

from silkline.stores.statements import among, batch, listed, pack
from silkline.stores.tables import audiences, crawls, links, pages, ranks


class Rank(NamedTuple):
    link_id: int
    pagerank: float  # 0 for a link that was still waiting
    topical: float | None
    standing: float


class Progress(NamedTuple):
    ranked_at: float | None  # None for a crawl that was never ranked
    taken_up_to: int | None  # the last link id whose grade or next visit follows it; None when all do


_NAMED = among(ranks.c.link_id, listed(BigInteger))
_STANDINGS = select(ranks.c.link_id, ranks.c.standing).where(_NAMED)
_BY_ID = select(*(ranks.c[name] for name in Rank._fields)).where(_NAMED)
_LATER = (ranks.c.crawl_id == bindparam("crawl"), ranks.c.link_id > bindparam("after"))
_NEXT = select(ranks.c.link_id).where(*_LATER).order_by(ranks.c.link_id).limit(bindparam("count"))
_READ_LATER = (audiences.c.crawl_id == bindparam("crawl"), audiences.c.link_id > bindparam("after"))
_NEXT_READ = select(audiences.c.link_id).where(*_READ_LATER).order_by(audiences.c.link_id).limit(bindparam("count"))
_DEMANDS = select(audiences.c.link_id, audiences.c.demand).where(among(audiences.c.link_id, listed(BigInteger)))
_FACTORS = _STANDINGS.union_all(_DEMANDS)
_rows = batch(link_id=BigInteger, pagerank=Double, topical=Double, standing=Double)
_ADD = insert(ranks).from_select(["crawl_id", *Rank._fields], select(bindparam("crawl", type_=Integer), _rows))
_NAMES = select(links.c.id, links.c.url, pages.c.title).join_from(links, pages, pages.c.link_id == links.c.id)
_NAMES = _NAMES.where(among(links.c.id, listed(BigInteger)))


class RankTable:
    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl

    def standings(self, link_ids: Iterable[int]) -> dict[int, float]:
        """1 is an ordinary page's. Links that were not there at the last ranking are left out."""
        return dict(self._connection.execute(_STANDINGS, {"batch": pack(link_ids)}).all())

    def standings_with_demand(self, link_ids: Iterable[int]) -> dict[int, float]:
        """Each standing, multiplied by the page's demand among readers."""
        products: dict[int, float] = {}
        for link_id, factor in self._connection.execute(_FACTORS, {"batch": pack(link_ids)}):
            products[link_id] = products.get(link_id, 1.0) * factor
        return products

    def of(self, link_id: int) -> Rank | None:
        row = self._connection.execute(_BY_ID, {"batch": pack([link_id])}).first()
        return Rank._make(row) if row else None

    def names(self, link_ids: Iterable[int]) -> dict[int, tuple[str, str]]:
        """For reports: the URL and title of each page."""
        return {id: (url, title) for id, url, title in self._connection.execute(_NAMES, {"batch": pack(link_ids)})}

    def replace(self, rows: Sequence[Rank], *, after: int, is_last: bool) -> None:
        """All rows from one link id to the last of `rows`, or to the end. It needs an exclusive transaction."""
        covered = delete(ranks).where(*_LATER, *([] if is_last else [ranks.c.link_id <= rows[-1].link_id]))
        self._connection.execute(covered, {"crawl": self._crawl, "after": after})
        self._connection.execute(_ADD, {"crawl": self._crawl, "batch": pack(rows)})

    def announce(self, now: float) -> None:
        """Tell the workers, present and future, that a ranking is complete."""
        self._connection.execute(update(crawls).where(crawls.c.id == self._crawl).values(ranked_at=now, taken_up_to=0))

    def take_up_again(self) -> None:
        if ranked_at := self.progress().ranked_at:
            self.announce(ranked_at)

    def progress(self) -> Progress:
        statement = select(crawls.c.ranked_at, crawls.c.taken_up_to).where(crawls.c.id == self._crawl)
        return Progress._make(self._connection.execute(statement).one())

    def ids_after(self, link_id: int, count: int) -> list[int]:
        """Of links that are ranked, or read."""
        asked = {"crawl": self._crawl, "after": link_id, "count": count}
        return sorted({id for each in (_NEXT, _NEXT_READ) for (id,) in self._connection.execute(each, asked)})[:count]

    def advance(self, known: Progress, link_id: int | None) -> None:
        """Unless another worker or another ranking has moved it since it was `known`."""
        unmoved = (crawls.c.ranked_at == known.ranked_at, crawls.c.taken_up_to == known.taken_up_to)
        self._connection.execute(update(crawls).where(crawls.c.id == self._crawl, *unmoved).values(taken_up_to=link_id))
