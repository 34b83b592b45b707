"""Link analysis scores, and the crawl's progress in applying them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import BigInteger, Connection, Double, Integer, bindparam, delete, insert, select, update

from silkline.stores.statements import among, batch, listed, pack
from silkline.stores.tables import audiences, crawls, links, pages, ranks


class Rank(NamedTuple):
    """One link's scores from the latest ranking."""

    link_id: int
    pagerank: float  # 0 for a link that was still waiting
    topical: float | None
    standing: float


class RankingProgress(NamedTuple):
    """When the crawl was last ranked, and how far that ranking has been applied to its links."""

    ranked_at: float | None  # None for a crawl that was never ranked
    taken_up_to: int | None  # the last link id whose grade or next visit reflects the ranking; None when all do


_HAS_ID = among(ranks.c.link_id, listed(BigInteger))
_STANDINGS = select(ranks.c.link_id, ranks.c.standing).where(_HAS_ID)
_BY_ID = select(*(ranks.c[name] for name in Rank._fields)).where(_HAS_ID)
_RANKS_AFTER = (ranks.c.crawl_id == bindparam("crawl"), ranks.c.link_id > bindparam("after"))
_NEXT_RANKED = select(ranks.c.link_id).where(*_RANKS_AFTER).order_by(ranks.c.link_id).limit(bindparam("count"))
_AUDIENCES_AFTER = (audiences.c.crawl_id == bindparam("crawl"), audiences.c.link_id > bindparam("after"))
_NEXT_VISITED = (
    select(audiences.c.link_id).where(*_AUDIENCES_AFTER).order_by(audiences.c.link_id).limit(bindparam("count"))
)
_DEMANDS = select(audiences.c.link_id, audiences.c.demand).where(among(audiences.c.link_id, listed(BigInteger)))
_FACTORS = _STANDINGS.union_all(_DEMANDS)
_rows = batch(link_id=BigInteger, pagerank=Double, topical=Double, standing=Double)
_ADD = insert(ranks).from_select(["crawl_id", *Rank._fields], select(bindparam("crawl", type_=Integer), _rows))
_NAMES = select(links.c.id, links.c.url, pages.c.title).join_from(links, pages, pages.c.link_id == links.c.id)
_NAMES = _NAMES.where(among(links.c.id, listed(BigInteger)))


class RankTable:
    """Reads and writes the `ranks` table, and the ranking's progress in the crawl's row."""

    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl

    def standings(self, link_ids: Iterable[int]) -> dict[int, float]:
        """Return the standing of each link that the latest ranking covered. An ordinary page has a standing of 1."""
        return dict(self._connection.execute(_STANDINGS, {"batch": pack(link_ids)}).all())

    def standings_with_demand(self, link_ids: Iterable[int]) -> dict[int, float]:
        """Return each link's standing, multiplied by its page's reader demand."""
        products: dict[int, float] = {}
        for link_id, factor in self._connection.execute(_FACTORS, {"batch": pack(link_ids)}):
            products[link_id] = products.get(link_id, 1.0) * factor
        return products

    def of(self, link_id: int) -> Rank | None:
        row = self._connection.execute(_BY_ID, {"batch": pack([link_id])}).first()
        return Rank._make(row) if row else None

    def names(self, link_ids: Iterable[int]) -> dict[int, tuple[str, str]]:
        """Return the URL and title of each page, for reports."""
        return {id: (url, title) for id, url, title in self._connection.execute(_NAMES, {"batch": pack(link_ids)})}

    def replace(self, rows: Sequence[Rank], *, after: int, is_last: bool) -> None:
        """Replace the ranks of the link ids above `after`, up to the last of `rows`, or to the end if `is_last`.

        The transaction must be exclusive.
        """
        covered = delete(ranks).where(*_RANKS_AFTER, *([] if is_last else [ranks.c.link_id <= rows[-1].link_id]))
        self._connection.execute(covered, {"crawl": self._crawl, "after": after})
        self._connection.execute(_ADD, {"crawl": self._crawl, "batch": pack(rows)})

    def publish(self, now: float) -> None:
        """Mark a ranking as complete, so that current and future workers apply it."""
        self._connection.execute(update(crawls).where(crawls.c.id == self._crawl).values(ranked_at=now, taken_up_to=0))

    def republish(self) -> None:
        """Make the workers apply the latest ranking again, if there is one."""
        if ranked_at := self.progress().ranked_at:
            self.publish(ranked_at)

    def progress(self) -> RankingProgress:
        statement = select(crawls.c.ranked_at, crawls.c.taken_up_to).where(crawls.c.id == self._crawl)
        return RankingProgress._make(self._connection.execute(statement).one())

    def ids_after(self, link_id: int, count: int) -> list[int]:
        """Return the next `count` link ids above `link_id` that have a rank or a reader demand."""
        params = {"crawl": self._crawl, "after": link_id, "count": count}
        return sorted(
            {id for each in (_NEXT_RANKED, _NEXT_VISITED) for (id,) in self._connection.execute(each, params)}
        )[:count]

    def advance(self, expected: RankingProgress, link_id: int | None) -> None:
        """Record that the ranking is applied up to `link_id`, or in full if that is None.

        Do nothing if the progress differs from `expected`, because another worker or ranking has changed it.
        """
        unchanged = (crawls.c.ranked_at == expected.ranked_at, crawls.c.taken_up_to == expected.taken_up_to)
        self._connection.execute(
            update(crawls).where(crawls.c.id == self._crawl, *unchanged).values(taken_up_to=link_id)
        )
