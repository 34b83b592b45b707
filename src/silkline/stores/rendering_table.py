"""What rendering has added to the pages of each URL pattern."""

from typing import Any

from sqlalchemy import Connection, bindparam, select, update

from silkline.model.links import ReasonCode
from silkline.stores.statements import upsert
from silkline.stores.tables import checks, queues, renderings

_UNRENDERED = 0  # the id of the one row that is about the run, and not about a pattern
_BY_ID = select(renderings.c.history).where(
    renderings.c.crawl_id == bindparam("crawl"), renderings.c.id == bindparam("id")
)
_SAVE = upsert(renderings)


class RenderingTable:
    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl

    def history(self, id: int) -> dict[str, Any]:
        return self._connection.execute(_BY_ID, {"crawl": self._crawl, "id": id}).scalar() or {}

    def save(self, id: int, history: dict[str, Any]) -> None:
        """Callers open the pattern's site before they read what they will change."""
        self._connection.execute(_SAVE(self._connection), {"crawl_id": self._crawl, "id": id, "history": history})

    def unrendered(self, run: float) -> tuple[int, str]:
        """How many pages lacked a browser in the run that began then, and what would give them one."""
        row = self.history(_UNRENDERED)
        return (row["pages"], row["remedy"]) if row.get("run") == run else (0, "")

    def take_unrendered(self) -> None:
        """Make the pages due that were stored unrendered because there was no browser."""
        lacking = (checks.c.crawl_id == self._crawl, checks.c.reason_code == ReasonCode.NO_BROWSER)
        self._connection.execute(update(checks).where(*lacking).values(due_at=0.0))
        sites = select(checks.c.site).where(*lacking)
        of_sites = (queues.c.crawl_id == self._crawl, queues.c.site.in_(sites))
        self._connection.execute(update(queues).where(*of_sites).values(check_at=0.0))
        self.save(_UNRENDERED, {})

    def any_unrendered(self) -> bool:
        return bool(self.history(_UNRENDERED))

    def count_unrendered(self, run: float, remedy: str) -> None:
        self._connection.execute(_BY_ID.with_for_update(), {"crawl": self._crawl, "id": _UNRENDERED})
        self.save(_UNRENDERED, {"run": run, "pages": self.unrendered(run)[0] + 1, "remedy": remedy})
