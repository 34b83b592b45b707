"""A psycopg pipeline that sends its statements together, when it syncs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from psycopg import Connection, Pipeline
from psycopg.abc import PQGen
from psycopg.generators import send


class _BufferedPipeline(Pipeline):
    """Keeps statements in libpq's buffer until the next sync.

    psycopg flushes each statement, and each row of an `executemany`, and every such packet wakes the server.
    It has no option for that, so a private method is overridden. Were it renamed, only the saving would be lost.
    """

    def _communicate_gen(self) -> PQGen[None]:
        is_syncing = self.pgconn.pipeline_sync in self.command_queue
        while self.command_queue:
            self.command_queue.popleft()()  # into libpq's buffer
        if is_syncing:
            yield from send(self.pgconn)  # older versions flush only once, which leaves a large batch half sent
            yield from super()._communicate_gen()


@contextmanager
def buffered_pipeline(connection: Connection[Any]) -> Iterator[Pipeline]:
    """Like `connection.pipeline()`, but send nothing before a sync unless libpq's buffer fills."""
    connection._pipeline = _BufferedPipeline(connection)
    with connection.pipeline() as pipeline:
        yield pipeline
