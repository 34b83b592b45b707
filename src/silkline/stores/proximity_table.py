"""Connection latency from each machine to each site."""

from sqlalchemy import Connection, bindparam, select

from silkline.stores.statements import upsert
from silkline.stores.tables import proximities

_OF_SITE = select(proximities.c.machine, proximities.c.seconds).where(proximities.c.site == bindparam("site"))
_SAVE = upsert(proximities)


class ProximityTable:
    """Reads and writes the `proximities` table, which all crawls in the database share."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def of(self, site: str) -> dict[str, float]:
        """Return each machine's time to connect to a site, in seconds."""
        return dict(self._connection.execute(_OF_SITE, {"site": site}).all())

    def save(self, site: str, machine: str, seconds: float) -> None:
        self._connection.execute(_SAVE(self._connection), {"site": site, "machine": machine, "seconds": seconds})
