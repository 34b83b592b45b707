"""The crawl's persistent cookies."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, Text, bindparam, delete, select

from silkline.model.stored_cookies import Cookie
from silkline.stores.statements import among, batch, pack, upsert
from silkline.stores.tables import cookies

_domains = batch(domain=Text)
_OF_CRAWL = cookies.c.crawl_id == bindparam("crawl_id")
_FOR_DOMAINS = select(*(cookies.c[name] for name in Cookie._fields)).where(
    _OF_CRAWL, among(cookies.c.domain, select(_domains.c.domain))
)
_REMOVE = delete(cookies).where(_OF_CRAWL, *(cookies.c[name] == bindparam(name) for name in ("domain", "path", "name")))
_SAVE = upsert(cookies)


class CookieTable:
    """Reads and writes the `cookies` table."""

    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl

    def for_domains(self, domains: Iterable[str]) -> list[Cookie]:
        params = {"crawl_id": self._crawl, "batch": pack([domain] for domain in domains)}
        return [Cookie(*row) for row in self._connection.execute(_FOR_DOMAINS, params).all()]

    def update(self, saved: Sequence[Cookie], removed: Sequence[Cookie]) -> None:
        for statement, changed in ((_REMOVE, removed), (_SAVE(self._connection), saved)):
            if changed:
                self._connection.execute(statement, [{"crawl_id": self._crawl, **each._asdict()} for each in changed])
