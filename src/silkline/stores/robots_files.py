"""Each origin's robots.txt, kept raw so that every crawl can read it with its own token."""

from dataclasses import asdict

from sqlalchemy import Connection, bindparam, delete, select

from silkline.fetches import RobotsFile
from silkline.stores.schema import robots_files
from silkline.stores.statements import upsert

_GET = select(robots_files).where(robots_files.c.origin == bindparam("origin"))
_SAVE = upsert(robots_files)


class RobotsTable:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def get(self, origin: str) -> RobotsFile:
        row = self._connection.execute(_GET, {"origin": origin}).first()
        return RobotsFile(**row._asdict()) if row else RobotsFile(origin, expires_at=0.0)

    def save(self, file: RobotsFile) -> None:
        self._connection.execute(_SAVE(self._connection), asdict(file))

    def forget_unread(self) -> None:
        self._connection.execute(delete(robots_files).where(robots_files.c.body.is_(None)))
