"""PostgreSQL's clock, which all workers share."""

import time
from math import inf

from sqlalchemy import Connection, text

from silkline.stores.pipelining import is_pipelined

_NOW = text("SELECT extract(epoch FROM clock_timestamp())::float8")
_FRESH_SECONDS = 2.0  # two clocks drift apart by no more than a millisecond in this time


class ServerClock:
    """Reads the server's clock. A pipelined transaction saves that round trip if there is a fresh reading."""

    def __init__(self) -> None:
        self._stale_at = -inf
        self._lead = -inf  # of the server's clock over time.monotonic()

    def now(self, connection: Connection) -> float:
        """Return the server's time, to within a round trip."""
        if (asked_at := time.monotonic()) < self._stale_at and is_pipelined(connection):
            return asked_at + self._lead
        now = float(connection.execute(_NOW).scalar_one())
        # The lead changes only as far as this reading proves. A late reply would otherwise shorten the sites' delays.
        self._lead = min(max(self._lead, now - time.monotonic()), now - asked_at)
        self._stale_at = asked_at + _FRESH_SECONDS
        return now
