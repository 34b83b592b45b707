"""A TCP relay on loopback that makes a server seem a network away."""

import asyncio
import multiprocessing
import selectors
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def behind_latency(port: int, round_trip: float) -> Iterator[int]:
    """Yield a port that leads to `port`, with half of `round_trip` seconds added in each direction."""
    if not round_trip:
        yield port
        return
    with socket.create_server(("127.0.0.1", 0), backlog=200) as listener:
        relay = multiprocessing.get_context("spawn").Process(target=_run, args=(listener, port, round_trip / 2))
        relay.start()
        try:
            yield listener.getsockname()[1]
        finally:
            relay.kill()
            relay.join()


def _run(listener: socket.socket, port: int, delay: float) -> None:
    async def carry(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        loop = asyncio.get_running_loop()
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError):
            while data := await reader.read(1 << 18):
                loop.call_later(delay, writer.write, data)
        loop.call_later(delay, writer.close)

    async def connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        their_reader, their_writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(carry(reader, their_writer), carry(their_reader, writer))

    async def serve() -> None:
        await (await asyncio.start_server(connect, sock=listener)).serve_forever()

    # The default loop rounds every wait up to a millisecond.
    with asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(selectors.SelectSelector())) as runner:
        runner.run(serve())
