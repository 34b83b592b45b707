"""`silkline serve`: runs the dashboard's web server."""

import asyncio
import errno
import os
import signal
import socket
from contextlib import suppress
from pathlib import Path

from aiohttp import web

from silkline.cli.output import err
from silkline.errors import SilklineError
from silkline.text import printable
from silkline.web.application import build_runner
from silkline.web.guard import TOKEN_VARIABLE, token_for
from silkline.web.watched import WatchedCrawl


def serve_dashboard(path: Path, *, host: str, port: int) -> None:
    token = token_for(host, os.environ.get(TOKEN_VARIABLE))
    crawl = WatchedCrawl(path)
    with suppress(KeyboardInterrupt):
        asyncio.run(_serve(crawl, host.strip("[]"), port, token))


async def _serve(crawl: WatchedCrawl, host: str, port: int, token: str | None) -> None:
    runner, stopped = build_runner(crawl, token), asyncio.Event()
    with suppress(NotImplementedError):  # on Windows
        for stop in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(stop, stopped.set)
    await runner.setup()
    try:
        await _listen(runner, host, port)
        address = f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}/"
        err.print(printable(f'The dashboard of "{crawl.name}" is at {address} until Ctrl-C.'))
        if token:
            err.print(f"A browser will ask for a login: give any name, and {TOKEN_VARIABLE} as the password.")
        await stopped.wait()
    finally:
        await runner.cleanup()


async def _listen(runner: web.AppRunner, host: str, port: int) -> None:
    try:
        await web.TCPSite(runner, host, port).start()
    except (socket.gaierror, UnicodeError):
        raise SilklineError(f'--host "{host}" is neither an address nor a known name.') from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise SilklineError(f"Port {port} is in use. Give another with --port; 0 takes any free one.") from None
        cause = os.strerror(error.errno) if error.errno else "this machine has no such address"
        raise SilklineError(f"The dashboard cannot listen on {host}, port {port}: {cause}.") from None
