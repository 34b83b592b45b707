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
        self._reading = (-inf, 0.0)  # when it goes stale, and the server's lead over time.monotonic()

    def now(self, connection: Connection) -> float:
        """Return the server's time, which is behind by as long as the reply took to arrive, and never ahead."""
        stale_at, lead = self._reading
        if (asked_at := time.monotonic()) < stale_at and is_pipelined(connection):
            return asked_at + lead
        now = float(connection.execute(_NOW).scalar_one())
        self._reading = (asked_at + _FRESH_SECONDS, now - time.monotonic())
        return now
