"""The robots.txt cache. Files are stored unparsed, so that each crawl can apply its own user-agent token."""

from dataclasses import asdict

from sqlalchemy import Connection, bindparam, delete, select

from silkline.model.fetches import RobotsFile
from silkline.stores.statements import upsert
from silkline.stores.tables import robots_files

_GET = select(robots_files).where(robots_files.c.origin == bindparam("origin"))
_SAVE = upsert(robots_files)


class RobotsTable:
    """Reads and writes the `robots_files` table, which all crawls in the database share."""

    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl

    def get(self, origin: str) -> RobotsFile:
        """Return an origin's cached robots.txt, or an expired placeholder if this crawl must fetch it."""
        if row := self._connection.execute(_GET, {"origin": origin}).first():
            columns = row._asdict()
            # Another crawl may have failed for reasons of its own, such as its proxy.
            if columns.pop("crawl_id") == self._crawl or not row.problem or row.body is not None or row.attempts:
                return RobotsFile(**columns)
        return RobotsFile(origin, expires_at=0.0)

    def save(self, file: RobotsFile) -> None:
        self._connection.execute(_SAVE(self._connection), {"crawl_id": self._crawl, **asdict(file)})

    def delete_unread(self) -> None:
        """Delete this crawl's cache entries that have no body, so that those files are fetched again."""
        unread = (robots_files.c.crawl_id == self._crawl, robots_files.c.body.is_(None))
        self._connection.execute(delete(robots_files).where(*unread))
