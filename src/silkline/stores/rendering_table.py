"""The history of browser rendering for each URL pattern, and the count of pages that lacked a browser."""

from typing import Any

from sqlalchemy import Connection, bindparam, select, update

from silkline.model.links import ReasonCode
from silkline.stores.statements import upsert
from silkline.stores.tables import checks, queues, renderings

_UNRENDERED_ID = 0  # a special row, which counts a run's unrendered pages
_BY_ID = select(renderings.c.history).where(
    renderings.c.crawl_id == bindparam("crawl"), renderings.c.id == bindparam("id")
)
_SAVE = upsert(renderings)


class RenderingTable:
    """Reads and writes the `renderings` table, by the id of a URL pattern."""

    def __init__(self, connection: Connection, crawl: int) -> None:
        self._connection = connection
        self._crawl = crawl

    def history(self, id: int) -> dict[str, Any]:
        return self._connection.execute(_BY_ID, {"crawl": self._crawl, "id": id}).scalar() or {}

    def save(self, id: int, history: dict[str, Any]) -> None:
        """Save a pattern's history.

        Open the pattern's site before reading the history to be changed: see the lock order in `Transaction`.
        """
        self._connection.execute(_SAVE(self._connection), {"crawl_id": self._crawl, "id": id, "history": history})

    def unrendered(self, run: float) -> tuple[int, str]:
        """Return how many pages lacked a browser in the run that began at `run`, and the remedy to suggest."""
        row = self.history(_UNRENDERED_ID)
        return (row["pages"], row["remedy"]) if row.get("run") == run else (0, "")

    def schedule_unrendered(self) -> None:
        """Schedule an immediate check of every page that was stored unrendered for lack of a browser."""
        no_browser = (checks.c.crawl_id == self._crawl, checks.c.reason_code == ReasonCode.NO_BROWSER)
        self._connection.execute(update(checks).where(*no_browser).values(due_at=0.0))
        sites = select(checks.c.site).where(*no_browser)
        of_sites = (queues.c.crawl_id == self._crawl, queues.c.site.in_(sites))
        self._connection.execute(update(queues).where(*of_sites).values(check_at=0.0))
        self.save(_UNRENDERED_ID, {})

    def any_unrendered(self) -> bool:
        return bool(self.history(_UNRENDERED_ID))

    def add_unrendered(self, run: float, remedy: str) -> None:
        """Count one more page that lacked a browser in the run that began at `run`."""
        self._connection.execute(_BY_ID.with_for_update(), {"crawl": self._crawl, "id": _UNRENDERED_ID})
        self.save(_UNRENDERED_ID, {"run": run, "pages": self.unrendered(run)[0] + 1, "remedy": remedy})
